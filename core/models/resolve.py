"""Making the model that a name stands for."""

import json
from pathlib import Path

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.model import Model
from greenroom.core.models.scripted import ScriptedModel
from greenroom.core.text.content import decode

SCRIPT_PREFIX = "script:"


def resolve_model(
    model: str | Model,
    *,
    api_base: str | None = None,
    context_window: int | None = None,
) -> Model:
    """`script:FILE` plays the JSON array of replies in FILE, and any other name goes to litellm."""
    if not isinstance(model, str):
        return model
    if model.startswith(SCRIPT_PREFIX):
        return ScriptedModel(_read_replies(Path(model.removeprefix(SCRIPT_PREFIX)).expanduser()))

    from greenroom.core.models.litellm_model import LiteLLMModel

    return LiteLLMModel(model, api_base=api_base, context_window=context_window)


def _read_replies(path: Path) -> list[str]:
    try:
        content = decode(path.read_bytes())
        if content is None:
            raise ValueError("it is not text")
        replies = json.loads(content.text, strict=False)
    except OSError as error:
        raise ConfigurationError(f"Cannot read the scripted replies in {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(
            f"{path} must be a JSON array of strings, but is not JSON: {error}"
        ) from None
    if not isinstance(replies, list):
        raise ConfigurationError(
            f'{path} must be a JSON array of strings, such as ["first reply", "second"].'
        )
    for number, reply in enumerate(replies, 1):
        if not isinstance(reply, str):
            raise ConfigurationError(f"{path} must be a JSON array of strings, but item {number} is not one.")
    return replies
