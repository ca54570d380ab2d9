import random
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image, ImageSequence
from rich.segment import Segment
from rich.style import Style

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError
from greenroom.core.session.session import Session
from greenroom.tui.recording.export import export_session
from greenroom.tui.recording.gif import GifWriter
from greenroom.tui.recording.glyphs import CELL_HEIGHT, CELL_WIDTH
from greenroom.tui.recording.playback import Recording
from greenroom.tui.theming import DEFAULT_THEME, load_theme

THEME = load_theme(DEFAULT_THEME)
PLAIN = Style.parse("#ffffff on #000000")
WHITE = (255, 255, 255)


def frames_of(data):
    """Each frame as a viewer shows it, with its milliseconds."""
    frames = []
    for frame in ImageSequence.Iterator(Image.open(BytesIO(data))):
        shown = frame.convert("RGB")
        shown.info.clear()  # Images are compared by it too.
        frames.append((shown, frame.info["duration"]))
    return frames


def animation(*screens):
    writer = GifWriter((Segment.get_line_length(screens[0][0]), len(screens[0])), THEME)
    for second, rows in enumerate(screens):
        writer.frame(second, rows)
    return frames_of(writer.finish(len(screens)))


def picture(*lines, style=PLAIN):
    [(frame, _)] = animation([[Segment(line, style)] for line in lines])
    return frame


def colors_of(image):
    return {color for _, color in image.getcolors(100_000)}


def test_a_gif_loops_through_the_whole_replay_and_holds_the_dialog(recorded, tmp_path):
    session = recorded()
    export_session(session, tmp_path / "a.gif", root=tmp_path, size=(60, 16), theme="light")
    data = (tmp_path / "a.gif").read_bytes()
    frames = frames_of(data)
    durations = [duration for _, duration in frames]
    assert Image.open(BytesIO(data)).info["loop"] == 0
    assert frames[0][0].size == (60 * CELL_WIDTH, 16 * CELL_HEIGHT)
    assert sum(durations) / 1000 == pytest.approx(Recording(session, tmp_path).length + 3, abs=0.05)
    assert min(durations) >= 20
    assert max(durations[:-1]) == pytest.approx(3000, abs=20)
    assert max(frames[-1][0].getcolors())[1] == (0xFB, 0xFA, 0xF6)


def test_a_gif_shows_nothing_of_a_secret_or_the_home_path(tmp_path, monkeypatch):
    def exported(user, key, word):
        monkeypatch.setattr(Path, "home", lambda: Path(f"/home/{user}"))
        session = Session()
        session.record(e.Notice(f"{word} /home/{user}/app sk-ant-{key * 10}"))
        export_session(session, tmp_path / "a.gif", root=tmp_path, size=(80, 24))
        return [frame for frame, _ in frames_of((tmp_path / "a.gif").read_bytes())]

    first = exported("zoe", "k3Y", "See")
    assert first == exported("max", "p7Q", "See")
    assert first != exported("zoe", "k3Y", "Try")


@pytest.mark.parametrize("seed", range(5))
def test_each_frame_looks_as_if_it_were_drawn_whole(seed):
    chance = random.Random(seed)
    pieces = ["ab", "  ", "中", "a ", "──", "e\u0301x", "🎉", "✓█"]
    styles = [PLAIN, Style.parse("bold #ff0000 on #102030"), Style.parse("reverse underline"), None]
    cells = ["  "] * 12
    screens = []
    for step in range(8):
        for index in chance.sample(range(12), 2):
            cells[index] = chance.choice(pieces)
        row = [Segment(text, styles[pieces.index(text) % 4]) for text in cells]
        shifted = [*row[:6], Segment(" ")]
        if step % 2:
            shifted = [Segment(" "), *row[:6]]
        screens.append([shifted, [*row[6:], Segment(str(step))]])
    assert animation(*screens) == [animation(screen)[0] for screen in screens]


def test_a_screen_that_stays_is_one_long_frame():
    a, b = [[Segment("a")]], [[Segment("b")]]
    assert [duration for _, duration in animation(a, a, a, b)] == [3000, 1000]


def test_backgrounds_stay_exact_among_more_colours_than_a_gif_has():
    row = [Segment("@", Style.parse(f"rgb({n * 2},{255 - n},{n * 37 % 256}) on #102030")) for n in range(120)]
    [(frame, _)] = animation([row])
    assert max(frame.getcolors())[1] == (0x10, 0x20, 0x30)


@pytest.mark.parametrize("style", [PLAIN, PLAIN + Style(bold=True, italic=True)])
def test_lines_and_blocks_join_without_gaps(style):
    assert colors_of(picture("██", "██", style=style)) == {WHITE}
    for lines in (["╭─┬─╮", "│ │ │", "├─┼─┤", "╰─┴─╯"], ["┏━┓", "┃ ┃", "┗━┛"], ["▄▄", "▀▀"], ["▎", "▎"]):
        image = picture(*lines, style=style)
        ink = {(x, y) for x in range(image.width) for y in range(image.height) if any(image.getpixel((x, y)))}
        reached = [ink.pop()]
        for x, y in reached:
            neighbours = ink & {(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
            ink -= neighbours
            reached += neighbours
        assert not ink, lines


@pytest.mark.parametrize("text", ["中", "🎉", "👩\u200d💻", "❤\ufe0f", "e\u0301\u200b ", "\U0010fffd ", "⟹ "])
def test_wide_and_missing_characters_keep_to_their_cells(text):
    image = picture(f" {text} x")
    assert len(colors_of(image)) > 1
    image.paste("black", (CELL_WIDTH, 0, 3 * CELL_WIDTH, CELL_HEIGHT))
    assert image == picture("    x")


def test_an_accent_is_drawn_on_its_letter():
    assert picture("e\u0301") == picture("é")
    assert picture("q\u0303") != picture("q")


def test_every_sign_of_the_workbench_has_a_glyph():
    sources = (Path(__file__).parents[3] / "tui").rglob("*.py")
    signs = {sign for path in sources for sign in path.read_text(encoding="utf-8") if not sign.isascii()}
    missing = picture("\U0010fffd")
    assert "✓" in signs
    assert [
        sign
        for sign in signs
        if sign.isprintable() and picture(sign + " ").crop((0, 0, *missing.size)) == missing
    ] == []


def test_a_gif_stops_at_its_limit():
    writer = GifWriter((40, 1), THEME, most_megabytes=0.01)
    with pytest.raises(GreenroomError, match=r"limit of 0\.01 MB, \d+ seconds into"):
        for second in range(100):
            writer.frame(second, [[Segment(f"{second:02}" * 20)]])
