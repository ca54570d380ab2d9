import pytest

from greenroom.core.session.vault import Vault
from greenroom.core.workspace.index.watcher import Watcher
from tests.support.files import SECRET, ProjectTools


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Git sees none of the developer's settings."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


@pytest.fixture
def project(tmp_path):
    with ProjectTools(
        tmp_path / "root", vault=Vault(folder=tmp_path / "store"), secrets=(SECRET,)
    ) as project:
        yield project


@pytest.fixture(params=["watched", "by time stamps"])
def freshness(request, monkeypatch):
    """Both ways in which the index notices changes. macOS and network folders have only the second."""
    if request.param != "watched":
        monkeypatch.setattr(Watcher, "watch", lambda self, folder: False)
