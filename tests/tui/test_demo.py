import asyncio
import os
import signal
import subprocess
import sys

import pytest

from greenroom.core import events as e
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.updates import SessionStatus
from greenroom.tui.demo.replies import TASK, DemoReplies
from greenroom.tui.demo.run import scratch_project
from tests.support.terminal import Terminal

DEMO = [sys.executable, "-P", "-c", "from greenroom.tui.demo import run; run.PACE = 0.002; run.run_demo()"]


class Visit:
    def __init__(self, root):
        options = SessionOptions(root, mode="ask")
        self.controller = SessionController(options, self.take, model=DemoReplies(root).model(pace=0))
        self.root, self.pending, self.answered = root, None, None
        self.on_event = lambda event: None

    def take(self, update):
        if isinstance(update, SessionStatus):
            self.pending = update.pending
        elif isinstance(update, e.Entry):
            self.on_event(update.event)
            if isinstance(update.event, e.FinalResult):
                self.answered = update.event.value

    async def say(self, text):
        return self.answered if await self.controller.send(text) == "done" else None

    async def approve(self, **changes):
        return await self.answer(self.pending.approve(**changes))

    async def answer(self, decision):
        return self.answered if await self.controller.decide(decision) == "done" else None

    async def latest(self, kind):
        return (await self.controller.entries(kind, last=1))[0].event

    def tests_pass(self):
        return (
            subprocess.run(["python", "-m", "unittest"], cwd=self.root, capture_output=True).returncode == 0
        )


@pytest.fixture
async def demo():
    with scratch_project() as root:
        # The project's two long tests are there to be watched, and nobody watches here.
        tests = root / "tests" / "test_sales.py"
        tests.write_text(tests.read_text().replace("500_000", "500"))
        visit = Visit(root)
        yield visit
        await visit.controller.aclose()


async def test_one_approval_fixes_failing_tests_and_undo_starts_it_again(demo):
    assert not demo.tests_pass()
    await demo.say(TASK)
    assert (len(demo.pending.files), demo.pending.tool) == (4, "bash")
    assert (await demo.approve()).startswith("All 5 tests pass.")
    assert demo.tests_pass()
    assert "cannot read what you wrote. My one task is done" in await demo.say("Now add a discount")
    for _ in range(2):
        await demo.controller.undo()
    await demo.say(TASK)
    assert (await demo.approve()).startswith("All 5 tests pass.")


@pytest.mark.parametrize(
    ("changes", "said", "files_left"),
    [
        (None, "changed nothing and ran nothing. The bug is still in `refunds.py`, `snacks.py` and", 4),
        ({"skip_files": ["boxoffice/snacks.py"]}, "did not run. The bug is still in `snacks.py`.", 1),
        ({"skip_files": ["boxoffice/money.py"]}, "did not run. `money.to_cents` does not exist yet.", 1),
        ({"skip_call": True}, "skipped the command, so the tests did not run. Send", 0),
        ({"arguments": {"command": "true"}}, "did not report that the tests pass", 0),
    ],
)
async def test_it_says_what_really_happened_and_a_follow_up_finishes(demo, changes, said, files_left):
    await demo.say(TASK)
    decision = demo.pending.deny("no") if changes is None else demo.pending.approve(**changes)
    assert said in await demo.answer(decision)
    await demo.say("go on")
    assert len(demo.pending.files) == files_left
    assert (await demo.approve()).startswith("All 5 tests pass.")


async def test_it_does_not_claim_success_when_the_users_edit_breaks_the_tests(demo):
    await demo.say(TASK)
    answer = await demo.approve(edits={"boxoffice/money.py": "def to_cents(dollars):\n    return 0\n"})
    assert "did not report that the tests pass" in answer


async def test_in_plan_mode_it_says_that_nothing_was_fixed(demo):
    await demo.controller.set_mode("plan")
    assert "did not get to its end. The observation pane says why. The bug is still" in await demo.say(TASK)


@pytest.mark.parametrize("moment", [e.ScriptStarted, e.CallRunning])
async def test_it_carries_on_after_escape(demo, moment, greenroom_home):
    (greenroom_home / "settings.toml").write_text('allow = ["python -m unittest"]\n')
    await demo.controller.set_mode("edits")
    task = asyncio.create_task(demo.say(TASK))
    demo.on_event = lambda event: isinstance(event, moment) and task.cancel()
    await asyncio.wait([task])
    demo.on_event = lambda event: None
    assert task.cancelled() and (await demo.latest(e.RunStopped)).status == "cancelled"
    assert (await demo.say("again")).startswith("All 5 tests pass.")


def leftovers(scratch, home):
    return [*scratch.iterdir(), *(path for path in home.rglob("*") if path.is_file())]


def test_by_keys_with_no_python_on_the_path_and_nothing_left_behind(tmp_path, greenroom_home):
    scratch, programs = tmp_path / "tmp", tmp_path / "bin"
    scratch.mkdir(), programs.mkdir()
    (programs / "bash").symlink_to("/bin/bash")
    with Terminal(DEMO, env={"TMPDIR": str(scratch), "PATH": str(programs)}) as terminal:
        terminal.wait_for("scripted model", "a cent short")
        terminal.press("enter")
        terminal.wait_for("Change 4 files")
        terminal.type("yes and 1 more\r")
        terminal.wait_for("Your draft gets: yes and 1 more")
        terminal.paste(" y\r\ny\r\ny")
        terminal.wait_for("Approve")
        terminal.press("y")
        terminal.wait_for("All 5 tests pass.", "Ran 5 tests", "To connect a model", "yes and 1 more y")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0
        assert b"To connect a model, run `greenroom`" in terminal.raw
    assert leftovers(scratch, greenroom_home) == []


def test_a_closed_terminal_leaves_nothing_behind(tmp_path, greenroom_home):
    with Terminal(DEMO, env={"TMPDIR": str(tmp_path)}) as terminal:
        terminal.wait_for("a cent short")
        terminal.press("enter")
        terminal.wait_for("Change 4 files")
        os.kill(terminal.child.pid, signal.SIGHUP)
        terminal.wait_exit()
    assert leftovers(tmp_path, greenroom_home) == []


async def test_compacting_keeps_what_the_scripted_model_knows(demo):
    await demo.say(TASK)
    await demo.approve()
    for _ in range(2):
        await demo.controller.compact()
        assert "```" not in (await demo.latest(e.Compacted)).summary
        assert "My one task is done" in await demo.say("And now?")
