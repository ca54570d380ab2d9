import pytest

from greenroom.core import events as e
from tests.support import story
from tests.support.workbench import Listed, workbench

PROSE = "First " + "many words " * 12 + "last."
CODE = "build:\n\tcc " + "-Wall " * 20 + "main.c"
ANSWER = f"**Do** this.\n\n{PROSE}\n\n```make\n{CODE}\n```\n\nThat is all."


@pytest.fixture
def copied(monkeypatch):
    texts = []
    monkeypatch.setattr("greenroom.tui.terminal.clipboard.copy", lambda text: not texts.append(text))
    return texts


async def test_a_code_block_a_message_and_an_output_are_copied_as_their_source(copied):
    output = "x" * 2500 + "\n\x1b[31mred\x1b[0m\n"
    second = [e.CallRunning("b", "bash", {"command": "make"}), e.CallProgress("b", output)]
    async with workbench(Listed([*story.DONE, *second, e.FinalResult(ANSWER)])) as screen:
        await screen.click("copy")
        await screen.press("f3", "end", "c", "up", "up", "c", "f6", "end", "c", "f3")
        await screen.type("/$ pytest\n")
        await screen.press("c")
        await screen.until(lambda: len(copied) == 5)
        assert copied[:4] == [CODE, ANSWER, CODE, "x" * 2500 + "\nred"]
        assert copied[4].endswith("[100%]\n29 passed in 2.04s")
        assert screen.app.screen is screen.main_screen


async def test_dragging_copies_without_bars_numbers_or_breaks(copied):
    async with workbench(Listed([*story.TESTING, e.FinalResult(ANSWER)])) as screen:
        await screen.drag(screen.where("First"), (110, screen.where("main.c")[1]))
        assert screen.style_of("First").reverse
        x, y = screen.where("run = ")
        await screen.drag((x + 6, y + 1), (x - 4, y))
        await screen.until(lambda: len(copied) == 2)
        assert copied == [f"{PROSE}\n\n{CODE.expandtabs(4)}", 'run = call_tool("bash", {"com']
        assert screen.app.focused is screen.main_screen.prompt


async def test_a_click_presses_the_key_that_is_named(copied):
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        await screen.click("commands")
        await screen.until(lambda: screen.app.screen is not screen.main_screen)
        await screen.click("Esc")
        await screen.until(lambda: screen.app.screen is screen.main_screen)
        await screen.click("Script ·")
        await screen.click("earlier")
        await screen.sees("turn 1 (earlier)")
        await screen.click("M src/cli.py")
        await screen.sees("side by side")
        await screen.click("c copy")
        await screen.until(lambda: copied)
        assert "+from api import load" in copied[0]
