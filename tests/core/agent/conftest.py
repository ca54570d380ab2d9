import pytest

from greenroom.core import DevToolset, SessionStore, Workspace
from tests.support.agents import agent_with


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "a.txt").write_text("one\n")
    (folder / "b.txt").write_text("two\n")
    return folder


@pytest.fixture
def store(tmp_path):
    return SessionStore(tmp_path / "sessions")


@pytest.fixture
async def coder(root):
    """Makes agents, each with a workspace of its own on `root`, as separate processes would have."""
    workspaces = []

    def make(*replies, mode="ask", allow=(), **options):
        workspaces.append(Workspace(root, mode=mode, allow=allow))
        return agent_with(*replies, toolsets=[DevToolset(workspaces[-1])], **options)

    yield make
    for workspace in workspaces:
        await workspace.aclose()
