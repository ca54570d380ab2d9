import os

import pytest

from tests.support.provider import Provider


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_API_BASE", "_BASE_URL", "OLLAMA_HOST")):
            monkeypatch.delenv(name)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
