"""A bug is fixed from end to end: the command, litellm, a loopback server, Monty, the sandbox and git."""

import subprocess

import pytest

from tests.support.agents import script
from tests.support.command import COMMAND, greenroom
from tests.support.provider import Provider
from tests.support.terminal import Terminal

TEST = "python3 -m unittest"
REPLIES = [
    script(
        'call_tool("bash", {"command": "git status --short"})\ncall_tool("grep", {"pattern": "def mean"})'
    ),
    script(
        f"""
        call_tool("read_file", {{"path": "stats.py"}})
        call_tool("edit_file", {{"path": "stats.py", "old_string": " // ", "new_string": " / "}})
        call_tool("bash", {{"command": "{TEST}"}})
        """,
        "The division rounds down.",
    ),
    "The mean is exact now.",
]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "stats.py").write_text("def mean(values):\n    return sum(values) // len(values)\n")
    (tmp_path / "test_stats.py").write_text(
        "import unittest, stats\n\nclass Mean(unittest.TestCase):\n"
        "    def test_half(self):\n        self.assertEqual(stats.mean([1, 2]), 1.5)\n"
    )
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    return tmp_path


@pytest.fixture
def flags(root):
    with Provider(REPLIES) as provider:
        yield ["--model", "openai/mock", "--api-base", provider.url, "--allow", "git status"]
    assert '"exit_code": 0' in provider.requests[-1].messages[-1]["content"]
    assert len(provider.requests[0].raw) < 9_000
    subprocess.run(TEST.split(), cwd=root, check=True, capture_output=True)


def test_headless(root, flags):
    greenroom("run", *flags, "Fix the failing test", cwd=root, status=3)
    assert " // " in (root / "stats.py").read_text()
    assert greenroom("run", "--continue", "--approve", cwd=root).stdout == "The mean is exact now.\n"


def test_by_keys(root, flags):
    with Terminal([*COMMAND, *flags], cwd=root) as terminal:
        terminal.wait_for("stats.py")
        terminal.type("Fix the failing test\r")
        terminal.wait_for("Approve", "Deny", TEST)
        terminal.pause(2)
        assert " // " in (root / "stats.py").read_text()
        terminal.press("y")
        terminal.wait_for("The mean is exact now.", "Ran 1 test")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0
