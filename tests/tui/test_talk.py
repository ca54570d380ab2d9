"""The dialogs for a question and for the end of a plan: on the real engine, in a terminal, and in recordings."""

import pytest
from textual import events

from greenroom.core import ScriptedModel
from greenroom.core import events as e
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.tui.dialogs.approval import guard
from greenroom.tui.dialogs.talk.numbered import NumberedDialog
from greenroom.tui.recording.playback import PlaybackApp, Recording
from greenroom.tui.recording.transcript import transcript
from greenroom.tui.sources.live import LiveSource
from tests.support.agents import script
from tests.support.command import scripted
from tests.support.terminal import GREENROOM, Terminal
from tests.support.workbench import Driver, workbench

ASK = 'call_tool("ask_user", {"question": "Which [b]colour?", "options": ["red", "blue"]})["answer"]'
PLAN = "1. Sand the door.\n2. Paint it."


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("PAUSE", "GRACE"):
        monkeypatch.setattr(guard, name, 0.01)
    monkeypatch.setattr(guard, "HOLD", 60)  # So a number is chosen only by Enter, however slow the machine.
    monkeypatch.setenv("VISUAL", 'sh -c \'printf "\\n3. Let it dry." >> "$0"\'')
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def live(root, *replies, **options):
    return workbench(LiveSource(SessionOptions(root, **options), model=ScriptedModel(replies)), (80, 24))


async def ready(screen):
    await screen.until(lambda: isinstance(screen.app.screen, NumberedDialog) and screen.app.screen.ready)


async def asked(screen, call_number):
    status = screen.main_screen.status
    await screen.until(lambda: status.pending and status.pending.call_id.endswith(f".{call_number}"))
    await ready(screen)


async def click(screen, text):
    y, row = [(y, row) for y, row in enumerate(screen.text.split("\n")) if text in row][-1]
    await screen.pilot.click(offset=(row.index(text), y))


async def test_words_for_the_prompt_never_answer_a_question(root):
    answers = script(f'{{"type": "final_result", "value": "Got " + "+".join([{ASK}, {ASK}, {ASK}])}}')
    async with live(root, answers, task="paint") as screen:
        await ready(screen)
        await screen.press("enter")
        await screen.type("2 coats")
        await screen.press("escape")
        await screen.sees("Question waiting", "? Which [b]colour?")
        await screen.type("also")
        await screen.press("ctrl+o")
        await ready(screen)
        await screen.type("1 x\n")
        screen.app.post_message(events.Paste("2"))
        await screen.until(lambda: screen.app.prompt.text == "also1 x2")
        await ready(screen)
        await click(screen, "Tab write")
        await screen.sees("Enter answer")
        await screen.press("!")
        await click(screen, "Enter answer")

        await asked(screen, 2)
        await screen.press("down", "down", "enter")

        await asked(screen, 3)
        assert screen.app.prompt.text == "also1 x2"

    async with live(root, task="2", continue_=True) as screen:
        await screen.until(lambda: screen.app.prompt.text == "2")
        await asked(screen, 3)
        await click(screen, "1  red")
        await screen.sees("Got 2 coats!+blue+red")


async def test_typing_keeps_planning_and_recordings_show_both_dialogs(root):
    async with live(
        root, "A first idea.", script(ASK), PLAN, "Painted.", task="paint", mode="plan"
    ) as screen:
        await ready(screen)
        await screen.type("1 more\n")
        await screen.sees("Which [b]colour?")
        await ready(screen)
        await screen.type("2\n")
        await screen.sees("Go ahead with this plan?", "Sand the door.")
        await screen.press("escape")
        await screen.sees("Plan waiting")
        await screen.press("ctrl+o")
        await ready(screen)
        await screen.type("3\n")
        await screen.sees("Painted.", " auto ")
        messages = [entry.event.text for entry in await screen.app.source.entries(e.UserMessage)]
        assert messages == ["paint", "1 more", "Go ahead with the plan."]

    store = store_for(root)
    with store.read(store.latest()) as session:
        recording = Recording(session, root)
    markdown = transcript("Paint", recording.log)
    for said in (
        "**Kept planning.**",
        "1. red\n2. blue\n\n**Answered:** blue",
        "**Went ahead** in auto mode.",
    ):
        assert said in markdown
    replies = [played for played, cue in enumerate(recording.cues, 1) if cue.decision]
    app = PlaybackApp(recording)
    async with app.run_test(size=(80, 24)) as pilot:
        screen = Driver(app, pilot)
        await screen.settled()
        for played, chosen in zip(replies, ["› 5  Keep", "› 2  blue", "› 3  Go ahead in auto"], strict=True):
            await app.show(played)
            await screen.press("escape")
            await screen.sees(chosen)


def test_a_question_and_an_edited_plan_by_keys(root, tmp_path):
    write = script('call_tool("write_file", {"path": "door.txt", "content": "blue"})')
    model = scripted(tmp_path, script(ASK), PLAN, write, "Painted.")
    with Terminal([*GREENROOM, model, "--mode", "plan", "paint"], cwd=root) as terminal:
        terminal.wait_for("2  blue", "a number chooses")
        terminal.press("2")
        terminal.wait_for("Go ahead with this plan?", "a number chooses")
        terminal.press("4", "enter")
        terminal.wait_for("Let it dry.", "a number chooses")
        terminal.press("2", "enter")
        terminal.wait_for("Painted.", " edits ")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0
    assert (root / "door.txt").read_text() == "blue"
    store = store_for(root)
    with store.read(store.latest()) as session:
        assert session.latest(e.UserMessage).text.endswith(f"{PLAN}\n3. Let it dry.")
        assert "`blue`" in session.entries(e.ScriptFinished)[0].event.effects
