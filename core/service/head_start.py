"""Starts the model's process before the engine is imported. Its import of litellm is a launch's longest wait."""

from contextlib import suppress

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.gateway import client
from greenroom.core.models.resolve import SCRIPT_PREFIX
from greenroom.core.service.options import SessionOptions
from greenroom.core.settings import load_settings


def head_start(options: SessionOptions) -> None:
    with suppress(ConfigurationError):  # The engine reads the settings too, and says what is wrong.
        settings = load_settings(options.root, {"model": options.model})
        model = settings.model or ""
        if not model.startswith(SCRIPT_PREFIX):
            client.keep_warm(settings.keep_warm)
            client.warm(model)
