import os
from pathlib import Path

import pytest
from hypothesis import settings

from greenroom.core.models.providers.known import HOSTED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def greenroom_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's own settings, sessions, skills or keys."""
    for variable, folder in (("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")):
        if variable not in os.environ and (Path.home() / folder).is_dir():
            monkeypatch.setenv(variable, str(Path.home() / folder))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    keys = [variable for provider in HOSTED.values() for variable in provider.variables]
    for variable in [*keys, *(name for name in os.environ if name.startswith("GREENROOM_"))]:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("greenroom.core.models.providers.keys._held", {})
    home = tmp_path_factory.mktemp("greenroom-home")
    monkeypatch.setenv("GREENROOM_HOME", str(home))
    monkeypatch.setenv("GREENROOM_KEEP_WARM", "0")  # Or a process would outlast the test.
    return home
