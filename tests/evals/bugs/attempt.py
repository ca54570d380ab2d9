"""One bug, given to one agent."""

import os
import tempfile
import time
from dataclasses import dataclass

from msgspec import Struct

from tests.evals.bugs.agents import AGENTS, REPLY_SECONDS, Launch
from tests.evals.bugs.catalogue import task_text
from tests.evals.bugs.copies import command_path
from tests.evals.bugs.counting import CountingProxy, Counts
from tests.evals.bugs.judging import failing_tests

_PLACEHOLDER_KEY = "the-proxy-holds-the-key"


@dataclass(frozen=True)
class Contestant:
    """An agent with its model."""

    agent: str
    program: str
    model: str
    api_base: str
    max_turns: int


class BugResult(Struct):
    """How an attempt went."""

    bug: str
    tuning: bool
    solved: bool
    counts: Counts
    seconds: float
    exit_status: int
    failing_tests: list[str]
    output: str
    """What the agent's program printed."""


def attempt_bug(name, bug, prepared, contestant):
    with (
        prepared.copy_at(f"{bug.fix}^") as root,
        tempfile.TemporaryDirectory(prefix="home-") as home,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        environment = {
            "PATH": command_path(root),
            "HOME": home,
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "OPENAI_API_KEY": _PLACEHOLDER_KEY,
        }
        key, started = os.environ.get("EVALS_API_KEY"), time.monotonic()
        with CountingProxy(contestant.api_base, key, _instructions(root), REPLY_SECONDS) as proxy:
            launch = Launch(
                contestant.program, contestant.model, proxy.url, contestant.max_turns, root, environment, log
            )
            status = AGENTS[contestant.agent](launch, task_text(bug, prepared.project))
        seconds = round(time.monotonic() - started, 1)
        failing = failing_tests(prepared, bug, root)
        log.seek(0)
        return BugResult(name, bug.tuning, not failing, proxy.counts, seconds, status, failing, log.read())


def _instructions(root):
    paths = (root / "AGENTS.md", root / "CLAUDE.md")
    return {path.read_text(encoding="utf-8").strip() for path in paths if path.is_file()}
