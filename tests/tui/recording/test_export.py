import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pyte
import pytest
from markdown_it import MarkdownIt

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError
from greenroom.core.session.session import Session
from greenroom.core.session.store import SessionStore
from greenroom.tui.recording.export import export_session
from greenroom.tui.recording.playback import Recording
from tests.support.terminal import Terminal

KEY = "sk-ant-" + "k3Y" * 10


@pytest.fixture
def exported(tmp_path):
    def run(session, name, **options):
        export_session(session, tmp_path / name, root=tmp_path, **options)
        return (tmp_path / name).read_text(encoding="utf-8")

    return run


def screens(cast):
    """What a terminal shows after each frame."""
    header, *frames = map(json.loads, cast.splitlines())
    screen = pyte.Screen(header["width"], header["height"])
    stream = pyte.Stream(screen)
    for _, _, output in frames:
        stream.feed(output)
        yield "\n".join(screen.display)


def words_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_cast_tells_the_whole_story_in_order(recorded, exported):
    cast = exported(recorded(), "a.cast", size=(100, 30))
    header, *frames = map(json.loads, cast.splitlines())
    assert (header["version"], header["width"], header["height"]) == (2, 100, 30)
    assert [frame[0] for frame in frames] == sorted(frame[0] for frame in frames)
    shown = list(screens(cast))
    wanted = ["Fix the", "count each item", "y  Approve  ", "y  Approved with network", "3 passed", "adds up"]
    first = [next(index for index, screen in enumerate(shown) if words in screen) for words in wanted]
    assert first == sorted(first)
    assert "Approve " not in shown[-1]


def test_the_last_frame_of_a_cast_is_the_picture(recorded, exported):
    session = recorded(e.Notice("wide 中文 text"))
    *_, last = screens(exported(session, "a.cast"))
    drawn = "".join(words_of(exported(session, "a.svg")))
    assert [c for c in last if c.isalnum()] == [c for c in drawn if c.isalnum()]


@pytest.mark.skipif(not shutil.which("asciinema"), reason="asciinema is not installed")
def test_asciinema_plays_a_cast(recorded, exported, tmp_path):
    exported(recorded(), "a.cast", size=(80, 24))
    command = ["asciinema", "play", "--speed", "50", tmp_path / "a.cast"]
    with Terminal(command, env={"ASCIINEMA_CONFIG_HOME": str(tmp_path)}, size=(80, 24)) as terminal:
        assert terminal.wait_exit() == 0
        assert "The cart adds up." in terminal.text


def test_a_picture_needs_nothing_else_and_can_show_any_moment(recorded, exported):
    session = recorded(e.Notice("<script>&\x1b[2J"))
    end, dialog = exported(session, "a.svg", theme="light"), exported(session, "b.SVG", at=4)
    assert "<script>&" in words_of(end)
    assert "#fbfaf6" in end
    assert "Approve" in words_of(dialog)
    assert end.count("http") == 1  # The namespace.
    assert not any(fetch in end for fetch in ("url(", "@import", "href"))


def test_the_events_read_back_as_they_were(recorded, exported, story):
    rows = [json.loads(line) for line in exported(recorded(), "a.jsonl").splitlines()]
    assert [msgspec.convert(row, type(event)) for row, event in zip(rows, story, strict=True)] == story
    assert (rows[-1]["type"], rows[-1]["seq"]) == ("final_result", len(story))


def test_a_transcript_has_the_script_the_decision_the_diff_and_the_output(recorded, exported):
    text = exported(recorded(), "a.md")
    wanted = ["> Fix the cart", "```python\nresult =", "**Approved**, with network.", "+++ b/shop/cart.py"]
    places = [text.index(words) for words in (*wanted, "$ pytest -q tests\n3 passed", "The cart adds up.")]
    assert places == sorted(places)


def test_text_in_a_transcript_cannot_break_out(recorded, exported):
    events = [
        e.UserMessage("<b>x</b> *y* __init__ a_b\n# z \x1b[2J"),
        e.ReplyFinished(2, "", "<img src=x> ![a](http://localhost/a) `<ok>`\n```py\nopen"),
        e.ScriptStarted(2, 'text = """\n```\n# heading\n"""'),
    ]
    html = MarkdownIt().render(exported(recorded(*events), "a.md"))
    assert "&lt;b&gt;x&lt;/b&gt; *y* __init__ a_b<br />\n# z ␛[2J" in html
    assert "<code>&lt;ok&gt;</code>" in html
    assert "<img" not in html
    assert html.count("<h1>") == 1
    assert "<h3>Answer</h3>" in html


@pytest.mark.parametrize("name", ["a.cast", "a.svg", "a.md", "a.jsonl"])
def test_no_format_holds_a_secret_or_the_home_path(exported, name, monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/zoe"))
    said = f"{'x' * 40} /home/zoe/app {KEY}"
    session = Session()
    chunks = [e.ReplyChunk("prose", said[start : start + 7]) for start in range(0, len(said), 7)]
    session.record(e.UserMessage(said), e.TurnStarted(1), *chunks, e.ReplyFinished(1, said, said))
    text = exported(session, name)
    assert "masked:API_KEY" in text
    assert not any(part in text for part in ("zoe", "k3Y", "sk-ant"))


@pytest.mark.parametrize("name", ["a.cast", "a.svg", "a.md", "a.jsonl"])
def test_what_went_with_a_message_is_only_among_the_events_and_is_masked(exported, name, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/zoe"))
    session = Session()
    session.record(e.UserMessage("See @notes", context=f"<context>\n/home/zoe/app {KEY}\n</context>"))
    text = exported(session, name)
    assert not any(part in text for part in ("zoe", "k3Y"))
    assert ("~/app [masked:API_KEY]" in text) == (name == "a.jsonl")


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("a.mp4", {}, "End it in .cast, .gif, .svg, .md, .jsonl"),
        ("missing/a.md", {}, "there is no folder"),
        ("a.cast", {"size": (5, 5)}, "The size must be"),
        ("a.svg", {"at": 9999}, "from 0 to"),
        ("a.md", {"at": 1}, "only for a .svg"),
        ("a.svg", {"theme": "lihgt"}, "Did you mean 'light'"),
    ],
)
def test_a_wrong_request_is_refused_and_writes_nothing(recorded, exported, tmp_path, name, options, said):
    with pytest.raises(GreenroomError, match=said):
        exported(recorded(), name, **options)
    assert list(tmp_path.iterdir()) == []


def test_an_empty_session_and_a_folder_in_the_way_are_named(recorded, exported, tmp_path):
    with pytest.raises(GreenroomError, match="is empty"):
        exported(Session(), "a.md")
    (tmp_path / "a.md").mkdir()
    with pytest.raises(GreenroomError, match="Is a directory"):
        exported(recorded(), "a.md")
    assert [path.name for path in tmp_path.iterdir()] == ["a.md"]


JOB = [e.CallRunning("c2", "bash", {"command": "serve"}), e.JobStarted(1, "c2", "serve")]


def test_a_job_is_shown_running_only_while_its_session_is_open(exported, story, tmp_path):
    store = SessionStore(tmp_path / "sessions")
    with store.create() as writer:
        writer.record(*story, *JOB, sync=True)
        with store.read(writer.id) as session:
            assert "job 1 · running" in " ".join(words_of(exported(session, "a.svg")))
    with store.read(writer.id) as session:
        assert "job 1 · ended" in " ".join(words_of(exported(session, "a.svg")))
        assert "job_ended" not in exported(session, "a.jsonl")


def test_a_lost_job_ends_at_the_crash_and_closes_no_dialog(story, tmp_path):
    started, waiting = story[1], story[9:11]
    session = Session()
    session.record(started, *JOB, started, e.JobStarted(2, "c3", "watch"), *waiting)
    cues = Recording(session, tmp_path).cues
    shown = [cue.entry.event for cue in cues if cue.entry]
    assert shown[3:5] == [e.JobEnded(1, "c2", None), started]
    assert shown[-1] == e.JobEnded(2, "c3", None) and cues[-1].request
