"""The bugs and their projects, as bugs.toml describes them."""

from pathlib import Path

import msgspec

DEFAULT_CATALOGUE = Path(__file__).with_name("bugs.toml")

_SETTING = """
Fix this in the project in the current folder. Its test runner, {runner}, is on PATH, and the package is imported \
from this folder. There is no network, and git submodules are absent."""


class Project(msgspec.Struct, forbid_unknown_fields=True):
    """A public project, and how its tests are run."""

    address: str
    credit: str
    source: str
    """The folder of the package's code. Only changes in it are judged."""
    install: str
    """Shell commands that put the test tools into `.venv` or `node_modules` of an empty folder."""
    test: str
    """The command that runs a bug's `tests`, and writes JUnit XML to `report.xml`."""
    python_path: str = "."


class Bug(msgspec.Struct, forbid_unknown_fields=True):
    """A bug, its fix, and the arguments that select the tests that bear on it."""

    project: str
    fix: str
    """The commit that fixed it. An agent starts from its parent."""
    tests: str
    report: str
    tuning: bool = False
    """Whether prompts and tools may be tuned on it. The others are held out."""


class Catalogue(msgspec.Struct, forbid_unknown_fields=True):
    """Projects and bugs, by their names."""

    projects: dict[str, Project]
    bugs: dict[str, Bug]

    @classmethod
    def read(cls, path):
        return msgspec.toml.decode(path.read_bytes(), type=cls)


def task_text(bug, project):
    """What every agent is told."""
    return bug.report + _SETTING.format(runner=project.test.split()[0])
