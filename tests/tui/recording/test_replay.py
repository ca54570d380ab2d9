import asyncio
from contextlib import asynccontextmanager

import pytest

from greenroom.core import events as e
from greenroom.core.errors import ConfigurationError
from greenroom.tui.recording.playback import Recording
from greenroom.tui.recording.replay import Player
from greenroom.tui.recording.timeline import timeline
from tests.support.workbench import Driver


@asynccontextmanager
async def playing(session, root, *, speed=1.0, paused=False):
    app = Player(Recording(session, root), speed=speed)
    app.paused = paused
    async with app.run_test(size=(120, 40)) as pilot:
        await app.settled()
        yield Driver(app, pilot)


async def step(screen, key):
    played = screen.app.recording.played
    screen.send(key)
    await screen.until(lambda: screen.app.recording.played != played)


def test_waits_are_squeezed_and_the_rest_keeps_its_pace(story):
    slow = timeline([e.Entry(seq, seq * 3600.0, event) for seq, event in enumerate(story)])
    assert slow[-1].at < 30
    assert [cue.entry.event for cue in slow if cue.entry] == story
    chunks = timeline([e.Entry(seq, seq / 4, e.ReplyChunk("prose", "a")) for seq in range(3)])
    assert [cue.at for cue in chunks] == [0, 0.25, 0.5]


def test_a_request_is_shown_once_and_also_if_it_still_waits(story):
    def dialogs(events):
        cues = timeline([e.Entry(seq, 0.0, event) for seq, event in enumerate(events)])
        return [cue.decision is not None for cue in cues if cue.request]

    assert dialogs(story) == [False, True]
    assert dialogs([event for event in story if not isinstance(event, e.RunStopped)]) == [False, True]
    assert dialogs(story[:11]) == [False]


async def test_it_plays_to_the_end_by_itself_and_has_no_effects(recorded, tmp_path, greenroom_home):
    async with playing(recorded(), tmp_path, speed=8) as screen:
        await screen.sees("The cart adds up.", "3 passed", "Ended")
        await screen.type("hello\n")
        assert screen.app.prompt.text == ""
    assert [*tmp_path.iterdir(), *greenroom_home.iterdir()] == []


async def test_stepping_goes_through_the_dialog_and_back(recorded, tmp_path):
    async with playing(recorded(), tmp_path, paused=True) as screen:
        while "y  Approve " not in screen.text:
            await step(screen, ".")
        await screen.press("y", "n", "escape")
        await step(screen, ".")
        assert "y  Approved with network" in screen.text
        await step(screen, ",")
        assert "y  Approve " in screen.text
        await step(screen, "9")
        assert "3 passed" in screen.text
        await step(screen, "0")
        assert "3 passed" not in screen.text


async def test_pause_holds_it_and_the_speed_changes(recorded, tmp_path):
    async with playing(recorded(), tmp_path) as screen:
        await screen.press("space", "+", "+", "-")
        await screen.sees("Paused", "2x")
        position = screen.app.recording.position
        await asyncio.sleep(0.3)
        assert screen.app.recording.position == position
        await screen.press("space")
        await screen.until(lambda: screen.app.recording.position > position)


def test_a_speed_of_nothing_is_refused(recorded, tmp_path):
    with pytest.raises(ConfigurationError, match="The speed must be"):
        Player(Recording(recorded(), tmp_path), speed=0)


async def test_the_players_keys_can_be_searched_for_and_are_listed_as_typed(recorded, tmp_path):
    async with playing(recorded(), tmp_path, paused=True) as screen:
        await step(screen, "9")
        await screen.press("f6", "/", "q", " ", "0", ".")
        assert "/q 0.▏" in screen.text
        await screen.press("escape", "f1")
        await screen.sees(".      Step on", "+      Faster")
        assert "y  Approve" not in screen.text
