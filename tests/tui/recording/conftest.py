import pytest

from greenroom.core import events as e
from greenroom.core.session.session import Session
from tests.support.approvals import FILES, request

REQUEST = request()
SCRIPT = 'result = call_tool("bash", {"command": "pytest -q tests"})'
RESULT = {"exit_code": 0, "stdout": "3 passed\n", "stderr": ""}

STORY = [
    e.UserMessage("Fix the cart"),
    e.RunStarted("coder", "scripted", {"mode": "ask", "sandbox": "sandboxed"}),
    e.TurnStarted(1),
    e.ReplyChunk("prose", "I will count "),
    e.ReplyChunk("prose", "each item."),
    e.ReplyChunk("script", SCRIPT),
    e.ReplyFinished(1, "…", "I will count each item."),
    e.ScriptStarted(1, SCRIPT),
    e.CallStarted("c1", "bash", REQUEST.arguments, 1),
    e.ApprovalRequested(REQUEST),
    e.RunStopped("waiting", pending=REQUEST),
    e.RunStarted("coder", "scripted", {"mode": "ask", "sandbox": "sandboxed"}),
    e.ApprovalDecided(REQUEST.approve(reach="network")),
    e.ChangesApplied(FILES),
    e.CallRunning("c1", "bash", REQUEST.arguments),
    e.CallProgress("c1", "\x1b[32m3 passed\x1b[0m\n"),
    e.CallFinished("c1", "bash", RESULT, duration=1.5),
    e.ScriptFinished(1, "final_result", "The cart adds up."),
    e.FinalResult("The cart adds up."),
]


@pytest.fixture
def recorded():
    """Makes a session of the usual story, with more events before its answer."""

    def make(*more):
        session = Session()
        session.record(*STORY[:-1], *more, STORY[-1])
        return session

    return make


@pytest.fixture
def story():
    return STORY
