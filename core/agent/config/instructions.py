"""An agent's instructions: text with placeholders for the session's state, or a function."""

import re
from collections.abc import Awaitable, Callable

from greenroom.core.errors import ConfigurationError
from greenroom.core.tools.context import ToolContext
from greenroom.core.values import json_text, to_json
from greenroom.core.waiting import resolved

Instruction = str | Callable[[ToolContext], str | Awaitable[str]]

_PLACEHOLDER = re.compile(r"(?<!\{)\{(?:state\.)?([A-Za-z_]\w*)(\?)?\}")


async def render_instruction(instruction: Instruction, context: ToolContext) -> str:
    """The instruction's text for this turn. What a function returns is taken literally."""
    if not isinstance(instruction, str):
        text = await resolved(instruction(context))
        if not isinstance(text, str | None):
            raise ConfigurationError(
                f"An instruction's function must return text, not a {type(text).__name__}."
            )
        return text or ""

    def fill(placeholder: re.Match[str]) -> str:
        key, optional = placeholder.groups()
        if key in context.state:
            value = context.state[key]
            if isinstance(value, str):
                return value
            return json_text(to_json(value))
        if optional:
            return ""
        raise ConfigurationError(
            f"The instruction uses {placeholder[0]}, but the session's state has no {key!r}. "
            f"Set it, or write {{{key}?}} to make it optional."
        )

    return _PLACEHOLDER.sub(fill, instruction)
