import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def greenroom_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's own settings or sessions."""
    home = tmp_path_factory.mktemp("greenroom-home")
    monkeypatch.setenv("GREENROOM_HOME", str(home))
    return home
