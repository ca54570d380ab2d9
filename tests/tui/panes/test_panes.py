import json
import re

from textual.events import Paste

from greenroom.core import events as e
from greenroom.core.approval import FileChange
from greenroom.tui.panes.bash import SCROLLBACK
from greenroom.tui.widgets.rows import Memo, plain
from tests.support import story
from tests.support.workbench import Listed, workbench

TURN = [story.RUN, e.UserMessage("go"), e.TurnStarted(1)]


def command(call_id, text, output, code=0):
    return [
        e.CallRunning(call_id, "bash", {"command": text}),
        e.CallProgress(call_id, output),
        e.CallFinished(call_id, "bash", {"exit_code": code}, duration=1.25),
    ]


async def test_the_script_marks_the_line_that_waits_and_counts_calls():
    async with workbench(Listed(story.WAITING, story.FILES)) as screen:
        screen.snapshot("script-waiting", screen.main_screen.script)
        screen.snapshot("files-staged", screen.main_screen.files)


async def test_the_script_shows_its_failing_line_far_down():
    code = "x = 1\n" * 60 + "x['key']\n" + "y = 2\n" * 20
    end = e.ScriptFinished(1, "error", error="Traceback:\n  line 61\nTypeError: not subscriptable", line=61)
    async with workbench(Listed([*TURN, e.ScriptStarted(1, code), end])) as screen:
        screen.snapshot("script-failed", screen.main_screen.script)
        assert "line 61" in screen.text_of(screen.main_screen.observation)


async def test_stepping_back_moves_the_script_and_its_observation_together():
    async with workbench(Listed(story.DONE)) as screen:
        await screen.press("f4", "left")
        assert "Script · turn 1 (earlier)" in screen.text
        screen.snapshot("observation-tree", screen.main_screen.observation)
        await screen.press("f5", "down", "down", "enter")
        screen.snapshot("observation-unfolded", screen.main_screen.observation)
        await screen.press("m")
        assert "Two files hold it." in screen.text
        await screen.press("m", "right")
        assert "Script · turn 2" in screen.text and "Observation · turn 2" in screen.text


async def test_a_retry_voids_what_was_streamed():
    chunks = [e.ReplyChunk("prose", "void words"), e.ReplyChunk("script", "void_code()")]
    source = Listed([*TURN, *chunks])
    async with workbench(source) as screen:
        await screen.sees("void words", "void_code()")
        source.add(e.ModelRetry("Rate limit", 1, 2.0))
        await screen.sees("Rate limit. Trying again in 2 s.")
        assert "void" not in screen.text


async def test_markdown_and_folded_reasoning():
    answer = (
        "# Title\n\nA `List<T>` and <b>tags</b> stay, as does a [link](https://example.com).\n\n"
        "1. one\n2. two\n\n> quoted\n\n```python\ndef f(): ...\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    )
    events = [*TURN, e.ReplyChunk("reasoning", "private thoughts"), e.ReplyFinished(1, answer, answer)]
    async with workbench(Listed([*events, e.FinalResult(answer)]), (60, 34)) as screen:
        assert "private" not in screen.text
        await screen.press("f3", "home", "down", "down", "enter")
        screen.snapshot("conversation-markdown", screen.main_screen.conversation)


async def test_the_conversation_opens_a_turn_a_command_and_a_change():
    async with workbench(Listed(story.DONE)) as screen:
        for sought, shown in (("turn 1", "turn 1 (earlier)"), ("M src/cli", "from api import load")):
            await screen.press("f3")
            await screen.type(f"/{sought}\n")
            await screen.press("enter")
            await screen.sees(shown)
            await screen.press("escape")
        await screen.press("f3")
        await screen.type("/$ pytest\n")
        await screen.press("enter")
        assert screen.app.focused is screen.main_screen.bash


async def test_commands_are_blocks_with_colour_and_jobs():
    events = [
        *command("a", "make", "1/3\r2/3\r3/3\n\x1b[31mbroken\x1b[0m\n", code=2),
        *command("b", "serve &", "up\n"),
        e.JobStarted(1, "b", "serve &"),
        e.CallProgress("b", "later\n", skipped=4096),
    ]
    async with workbench(Listed(events)) as screen:
        screen.snapshot("bash-blocks", screen.main_screen.bash)
        assert (
            screen.style_of("broken").color.triplet.hex
            == screen.main_screen.bash.palette.colors["ansi.red"].lower()
        )


async def test_scrollback_is_bounded_searchable_and_keeps_its_place():
    source = Listed(command("a", "seq", "".join(f"row {number}\n" for number in range(30_000)))[:2])
    async with workbench(source) as screen:
        rows = screen.main_screen.bash.rows
        assert len(rows) <= SCROLLBACK + 2 and plain(rows[-1]) == "row 29999"
        await screen.press("f6")
        await screen.type("/row 2500\n")
        assert "row 25009" in screen.text and "10 found" in screen.text
        before = screen.text_of(screen.main_screen.bash).split("\n")[1:-1]
        source.add(e.CallProgress("a", "more\n" * 500))
        await screen.app.settled()
        assert [row[:20] for row in screen.text_of(screen.main_screen.bash).split("\n")[1:-1]] == [
            r[:20] for r in before
        ]
        await screen.press("end")
        source.add(e.CallProgress("a", "the newest\n"))
        await screen.sees("the newest")


async def test_the_tree_opens_marks_and_follows_the_disk():
    changes = (FileChange(path="docs/new.md", kind="added"), FileChange(path="gone.py", kind="deleted"))
    read = story.call("r", "read_file", {}, 1, {"path": "README.md"})
    source = Listed([*read, e.FilesChanged("c", changes)], dict(story.FILES))
    async with workbench(source) as screen:
        await screen.press("f2", "down", "down", "down", "right")
        screen.snapshot("files-marked", screen.main_screen.files)
        source.files["src/fresh.py"] = ""
        source.feed.files_moved()
        await screen.sees("fresh.py")
        await screen.press("down", "left", "left")
        assert "fresh.py" not in screen.text


async def test_text_that_looks_like_markup_or_escapes_is_shown_as_typed():
    odd = "[/x] [k=v, [b"
    events = [
        e.RunStarted("coder", odd),
        e.UserMessage(f"ask {odd} \x1b[2J"),
        e.TurnStarted(1),
        e.ReplyChunk("prose", f"say {odd} &#x202e;"),
        e.ScriptStarted(1, f"code {odd}"),
        *command("a", f"run {odd}", f"out {odd}\n")[:2],
        e.ChangesApplied((FileChange(path="[b [k=v,\x1b", kind="added"),)),
        e.ScriptFinished(1, "error", error=f"error {odd}", line=1),
    ]
    source = Listed(events)
    async with workbench(source) as screen:
        source.feed.say(f"toast {odd}", "error")
        await screen.sees(f"toast {odd}")
        screen.app.clear_notifications()
        await screen.sees(
            *(f"{word} {odd}" for word in ("ask", "say", "code", "run", "out", "error", "Bash · run"))
        )
        assert "A [b [k=v,␛" in screen.text and "␛[2J" in screen.text and "<U+202E>" in screen.text
        assert "\x1b" not in screen.text


async def test_without_colour_the_focus_and_the_cursor_still_show(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        await screen.press("f2")
        assert "┏━ Files" in screen.text
        assert screen.style_of("docs").reverse


async def test_a_command_that_leaves_a_job_keeps_its_own_exit_code():
    running, output, end = command("a", "serve & false", "up\n", code=3)
    source = Listed([running, output, e.JobStarted(1, "a", "serve & false"), end])
    async with workbench(source) as screen:
        assert "exit 3 · 1.2 s · job 1 running" in screen.text_of(screen.main_screen.bash)
        source.add(
            e.JobEnded(1, "a", 0), *command("b", "serve", "", code=None), e.JobStarted(2, "b", "serve")
        )
        await screen.sees("exit 3 · 1.2 s · job 1 ended", "job 2 · running")
        source.add(e.JobEnded(2, "b", 7))
        await screen.sees("job 2 · exit 7")


async def test_a_command_cut_off_by_a_crash_is_not_called_failed():
    end = e.CallFinished("a", "bash", error=e.Failure("RuntimeError", "It stopped."), cut_off="unknown")
    async with workbench(Listed([*TURN, command("a", "deploy", "")[0], end])) as screen:
        for pane in (screen.main_screen.bash, screen.main_screen.conversation):
            assert re.search(r"\$ deploy +outcome unknown", screen.text_of(pane))


async def test_the_running_line_stays_in_sight_when_the_bash_pane_grows():
    code = "x = 1\n" * 17 + "call_tool('bash')\n" + "y = 2\n" * 20
    source = Listed([*TURN, e.ScriptStarted(1, code), e.CallStarted("a", "bash", {}, 18)])
    async with workbench(source) as screen:
        height = screen.main_screen.script.size.height
        source.add(command("a", "make", "")[0])
        await screen.until(lambda: screen.main_screen.script.size.height < height)
        await screen.sees("▶18 call_tool")


async def test_a_message_of_one_long_line_is_folded_and_a_long_error_says_that_it_is_cut():
    message = e.UserMessage("word " * 2000 + "the end")
    end = e.ScriptFinished(1, "error", error="ValueError: " + "long " * 30)
    async with workbench(Listed([message, *TURN[2:], e.ScriptStarted(1, "x"), end]), (120, 60)) as screen:
        text = screen.text_of(screen.main_screen.conversation)
        assert "9,207 more characters" in text and "the end" not in text and "long…" in text
        await screen.press("f3", "home", "enter", "end")
        assert "the end" in screen.text


async def test_search_finds_and_marks_what_is_wrapped_in_any_pane():
    sought = " ".join(f"w{number}" for number in range(40))
    events = [
        *TURN,
        e.ReplyChunk("prose", sought),
        e.ScriptStarted(1, f"f('{sought}')"),
        *[e.CallStarted("a", "bash", {}, 1)] * 2,
        *command("a", "make", f"{sought}\n"),
        e.ScriptOutput(sought),
    ]
    async with workbench(Listed(events)) as screen:
        for key in ("f3", "f4", "f5", "f6"):
            await screen.press(key, "/")
            screen.app.post_message(Paste(sought))
            await screen.sees("w39▏ 1 found")
            pane = screen.app.focused
            marked = (
                part.text
                for y in range(pane.size.height)
                for part in pane.render_line(y)
                if part.style.reverse
            )
            assert "".join(marked).replace(" ", "") == sought.replace(" ", "")


async def test_a_narrow_tree_says_what_it_counts_and_that_a_wide_name_is_cut():
    changes = tuple(FileChange(path=f"new/{number}.py", kind="added") for number in range(30))
    async with workbench(
        Listed([e.FilesChanged("c", changes)], {"한국어로된아주긴파일이름.md": ""}), (150, 30)
    ) as screen:
        await screen.press("f2", "<")
        assert "Files · ±30" in screen.text and "…" in screen.text_of(screen.main_screen.files)


async def test_a_terminal_with_no_room_for_a_row_still_takes_keys():
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        await screen.pilot.resize_terminal(12, 5)
        await screen.settled()
        await screen.press("f3", "enter")
        assert screen.main_screen.conversation.cursor < len(screen.main_screen.conversation.rows)


async def test_a_paint_leaves_alone_the_commands_that_have_scrolled_away(monkeypatch):
    monkeypatch.setattr("greenroom.tui.panes.bash.SCROLLBACK", 30)
    job = [*command("j", "serve", "", code=None), e.JobStarted(1, "j", "serve")]
    source = Listed([*job, *(each for n in range(200) for each in command(f"c{n}", f"make {n}", "ok\n"))])
    async with workbench(source) as screen:
        bash, walked = screen.main_screen.bash, []
        each = Memo.each

        def watched(memo, parts, *rest):
            parts = list(parts)
            walked.extend(part for part in parts if isinstance(part, tuple))  # Only commands are tuples.
            return each(memo, parts, *rest)

        monkeypatch.setattr(Memo, "each", watched)
        source.add(e.CallProgress("j", "unseen\n"), *command("last", "make last", "newest\n"))
        await screen.sees("newest")
        assert 0 < len(set(walked)) < 20
        assert "make 191" in bash.copied() and "unseen" not in bash.copied()
        source.add(e.JobEnded(1, "j", 0))
        await screen.until(lambda: "job running" not in screen.text)


async def test_a_huge_answer_is_shown_in_part_and_copied_whole(monkeypatch):
    copied, value = [], {"rows": [f"row {number:06}" * 8 for number in range(2000)]}
    monkeypatch.setattr("greenroom.tui.terminal.clipboard.copy", copied.append)
    async with workbench(Listed([*TURN, e.FinalResult(value)])) as screen:
        shown = screen.main_screen.conversation.copied()
        assert "row 000000" in shown and "row 001999" not in shown and "The rest is not shown" in shown
        screen.app.start("copy")
        await screen.until(lambda: copied)
    assert json.loads(copied[0]) == value
