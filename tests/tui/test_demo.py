import asyncio
import os
import signal
import subprocess
import sys

import pytest

from greenroom.core import events as e
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.setup import Setup
from greenroom.tui.demo.guide import TASK, Guide
from greenroom.tui.demo.run import scratch_project
from tests.support.terminal import Terminal

DEMO = [sys.executable, "-P", "-c", "from greenroom.tui.demo import run; run.PACE = 0.002; run.run_demo()"]


class Visit:
    def __init__(self, setup, root):
        self.setup, self.root, self.session = setup, root, setup.session

    async def say(self, text):
        self.outcome = await self.setup.agent.run(text, session=self.session)
        return self.outcome.value

    async def approve(self, **changes):
        return await self.answer(self.outcome.pending.approve(**changes))

    async def answer(self, decision):
        self.outcome = await self.setup.agent.resume(self.session, decision)
        return self.outcome.value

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
        setup = Setup(SessionOptions(root, mode="ask"), model=Guide(root).model(pace=0))
        yield Visit(setup, root)
        await setup.aclose()


async def test_one_approval_fixes_failing_tests_and_undo_starts_it_again(demo):
    assert not demo.tests_pass()
    await demo.say(TASK)
    assert (len(demo.outcome.pending.files), demo.outcome.pending.tool) == (4, "bash")
    assert (await demo.approve()).startswith("All 5 tests pass.")
    assert demo.tests_pass()
    assert "cannot read what you wrote. My one task is done" in await demo.say("Now add a discount")
    for _ in range(2):
        await demo.setup.agent.rewind(demo.session)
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
    decision = demo.outcome.pending.deny("no") if changes is None else demo.outcome.pending.approve(**changes)
    assert said in await demo.answer(decision)
    await demo.say("go on")
    assert len(demo.outcome.pending.files) == files_left
    assert (await demo.approve()).startswith("All 5 tests pass.")


async def test_it_does_not_claim_success_when_the_users_edit_breaks_the_tests(demo):
    await demo.say(TASK)
    answer = await demo.approve(edits={"boxoffice/money.py": "def to_cents(dollars):\n    return 0\n"})
    assert "did not report that the tests pass" in answer


async def test_in_plan_mode_it_says_that_nothing_was_fixed(demo):
    demo.setup.workspace.policy.mode = "plan"
    assert "did not get to its end. The observation pane says why. The bug is still" in await demo.say(TASK)


@pytest.mark.parametrize("moment", [e.ScriptStarted, e.CallRunning])
async def test_it_carries_on_after_escape(demo, moment):
    demo.setup.workspace.policy.mode, demo.setup.workspace.policy.allow = "edits", ("python -m unittest",)
    task = asyncio.create_task(demo.say(TASK))
    stop = demo.session.subscribe(lambda entry: isinstance(entry.event, moment) and task.cancel())
    await asyncio.wait([task])
    stop()
    assert demo.session.latest(e.RunStopped).status == "cancelled"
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


async def test_compacting_keeps_what_the_guide_knows(demo):
    await demo.say(TASK)
    await demo.approve()
    for _ in range(2):
        await demo.setup.agent.compact(demo.session)
        assert "```" not in demo.session.latest(e.Compacted).summary
        assert "My one task is done" in await demo.say("And now?")
