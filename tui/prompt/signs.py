"""The signs that make a draft a command. After a space they are plain text."""

import re

_MARKDOWN_IMAGE = re.compile(r"!\[[^\]\n]*\]\(")


def has_sign(draft: str) -> bool:
    """Whether the draft starts with the `/` of a command or the `!` of a shell command."""
    return draft.startswith(("/", "!")) and not _MARKDOWN_IMAGE.match(draft)


def as_message(text: str) -> str:
    """The text as a draft that will be sent to the model, whatever it starts with."""
    return f" {text}" if has_sign(text) else text
