import re
from base64 import b64encode

from hypothesis import given
from hypothesis import strategies as st
from textual.geometry import Size

from greenroom.core import events as e
from greenroom.core.folders import data_folder
from greenroom.tui.panes.arrangement import (
    LAYOUTS,
    ORDER,
    PaneSizes,
    PaneState,
    arrange,
    dividers_of,
    move_divider,
)
from greenroom.tui.panes.saved_layout import SavedLayout
from tests.support import story
from tests.support.terminal import GREENROOM, Terminal
from tests.support.workbench import Listed, workbench

PANES = st.sets(st.sampled_from(ORDER))
SHARES = st.dictionaries(st.sampled_from(ORDER), st.floats(0.001, 1))


@given(st.integers(20, 300), st.integers(3, 90), st.sets(st.sampled_from(ORDER), min_size=1), st.data())
def test_the_panes_fill_the_room_and_never_overlap(width, height, shown, data):
    front = data.draw(st.sampled_from(sorted(shown)))
    layout = data.draw(st.sampled_from(list(LAYOUTS)))
    state = PaneState(layout, shown, data.draw(PANES), {front}, front, data.draw(st.booleans()))
    sizes = PaneSizes(data.draw(SHARES), data.draw(SHARES))
    places = arrange(Size(width, height), state, sizes)
    for divider in dividers_of(front, places):
        move_divider(divider, data.draw(st.integers(-300, 300)), places, sizes)
        places = arrange(Size(width, height), state, sizes)
    assert front in places and set(places) <= shown
    regions = list(places.values())
    assert min(region.height for region in regions) >= 3 and min(region.width for region in regions) >= 16
    assert sum(region.area for region in regions) == width * height
    assert not any(one.overlaps(other) for at, one in enumerate(regions) for other in regions[:at])


async def test_whole_screens():
    for stage in ("WRITING", "TESTING", "DONE"):
        for size in ((120, 40), (80, 24)):
            async with workbench(Listed(getattr(story, stage), story.FILES), size) as screen:
                screen.snapshot(f"screen-{stage.lower()}-{size[0]}")


async def test_a_pane_zooms_hides_and_comes_back():
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        await screen.press("f4", "z")
        assert "Script" in screen.text and "Conversation" not in screen.text
        await screen.press("tab")
        assert "Observation" in screen.text and "Script" not in screen.text
        await screen.press("escape", "f2", "x")
        assert "Conversation" in screen.text and "cart.py" not in screen.text
        await screen.press("shift+tab")
        assert screen.app.focused is screen.main_screen.bash
        await screen.press("f2")
        assert "cart.py" in screen.text


async def test_a_tiny_terminal_shows_one_pane_and_reaches_all():
    async with workbench(Listed(story.DONE, story.FILES), (40, 12)) as screen:
        screen.snapshot("screen-done-40")
        for title in ("Conversation", "Script", "Observation", "Bash", "Files"):
            await screen.press("tab")
            assert screen.text.startswith(f"╭─ {title}")


async def test_panes_only_open_during_a_run_and_an_answer_closes_those_that_it_did_not_use():
    source = Listed([], story.FILES)
    async with workbench(source) as screen:
        main = screen.main_screen
        seen = []
        for stage in (story.WRITING, story.WAITING, story.TESTING, story.DONE):
            source.add(*stage[len(source.log) :])
            await screen.settled()
            assert main.conversation.region.height == 36
            seen.append((main.conversation.size.width - 2, main.bash.size.height > 1))
        assert seen == [(56, False), (56, False), (56, True), (76, True)]
        answer = "The loader reads each file once,\nand keeps what it has parsed."
        code = f'n = 1\n{{"type": "final_result", "value": """{answer}"""}}'
        end = e.ScriptFinished(4, "final_result", answer)
        source.add(
            e.UserMessage("How?"), e.TurnStarted(4), e.ScriptStarted(4, code), end, e.FinalResult(answer)
        )
        await screen.sees('"…"}')
        assert screen.text.count("The loader") == 1 and main.bash.size.height == 1
        await screen.press("f4")
        assert screen.text.count("The loader") == 2


async def test_a_border_follows_the_mouse_and_the_reader_keeps_their_place():
    answer = "\n\n".join(f"Part {number}. " + "word " * 30 for number in range(40))
    async with workbench(Listed([*story.DONE, e.FinalResult(answer)], story.FILES)) as screen:
        main = screen.main_screen
        main.conversation.scroll_to(y=61, animate=False)
        await screen.settled()
        part = re.search(r"Part \d+", screen.text)[0]
        await screen.drag((80, 20), (70, 21), (50, 22))
        assert main.conversation.region.width == 51 and part in re.findall(r"Part \d+", screen.text)[:2]
        top, bottom = main.observation.region.line_span
        await screen.drag((60, top), (60, top - 4))
        assert main.observation.region.line_span == (top - 4, bottom)
        assert screen.app.focused is main.prompt
        await screen.until(lambda: SavedLayout.load().sizes.get("default.medium", PaneSizes()).heights)
    async with workbench(Listed(story.TESTING, story.FILES)) as screen:
        assert screen.main_screen.conversation.region.width == 51
        await screen.press("f4", "=", ">", "}")
        assert screen.main_screen.conversation.region.width == 57


async def test_chat_shows_a_pane_only_on_request_and_a_damaged_file_is_passed_over():
    data_folder().mkdir(exist_ok=True)
    (data_folder() / "layout.json").write_text('{"sizes": {"default.medium": {"widths": {"files": -1}}}}')
    source = Listed(story.TESTING, story.FILES)
    async with workbench(source) as screen:
        await screen.press("f7")
        assert "Script ·" not in screen.text and "Bash ·" not in screen.text
        await screen.press("f4")
        assert "Script ·" in screen.text
        await screen.press("i")
        source.add(e.CallRunning("user-9", "bash", {"command": "ls"}))
        await screen.sees("Bash · ls")
        assert "Script ·" not in screen.text


def test_a_layout_is_chosen_resized_copied_from_and_kept_in_a_terminal(tmp_path):
    (tmp_path / "notes.txt").touch()
    command = [*GREENROOM, "--model", "script:replies.json"]
    (tmp_path / "replies.json").write_text('["Use **this** one."]')
    with Terminal(command, cwd=tmp_path, env={"SSH_CONNECTION": "a test"}) as terminal:
        terminal.wait_for("notes.txt")
        terminal.type("which?\r")
        terminal.wait_for("▎ Use this one.")
        terminal.type("/layout watch\r")
        terminal.press("f3", "end", "c", ">", ">")
        terminal.wait_until(lambda: terminal.text.find("╮") == 47, "a wider conversation")
        terminal.wait_until(lambda: b64encode(b"Use **this** one.") in terminal.raw, "the answer's source")
        terminal.press("ctrl+q")
        terminal.wait_exit()
    saved = SavedLayout.load()
    assert (saved.layout, saved.sizes["watch.medium"].widths["conversation"]) == ("watch", 48 / 120)
