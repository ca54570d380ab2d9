from pathlib import Path

import pytest

from greenroom.core import SessionStore
from greenroom.core.workspace.undo.baseline import baseline
from greenroom.core.workspace.undo.reverting import plan
from tests.support.undo import Project

FILES = {
    "a": "one\n",
    "d/b": "two\n",
    "d/e/c": b"\0three",
    ".gitignore": "*.log\n*.db*\n.env\ndata/\nbuild\n",
    ".env": "PIN=1234\n",
    "run.log": "log\n",
    "data/raw.csv": "1,2\n",
    "data/deep/more.csv": "3,4\n",
    "build/out": "built\n",
    "node_modules/left/pad.js": "pad\n",
}


@pytest.fixture
async def open_project(tmp_path):
    """Makes Greenrooms on one folder, as separate processes would be."""
    (Path.home() / ".gitconfig").write_text(
        "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n"
    )
    (root := tmp_path / "root").mkdir()
    opened = []

    def make(session_id=None, *, store="sessions", root=root, **options):
        opened.append(Project(root, SessionStore(tmp_path / store), session_id, **options))
        return opened[-1]

    yield make
    for project in opened:
        await project.aclose()


@pytest.fixture
async def project(open_project):
    project = open_project()
    project.put(FILES)
    project.sh("ln -s a link; mkdir empty; git init -q; git add .; git commit -qm first")
    return project


@pytest.fixture
def small_limit(monkeypatch):
    """A file of over 10,000 bytes stands for one of over 100 MiB."""
    for module in (baseline, plan):
        monkeypatch.setattr(module, "LARGEST_KEPT", 10_000)
