"""The fields at the head of a Markdown file."""

import re
from contextlib import suppress

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_LONGEST_YAML = 16_000
"""Parsing is slow, and these files are read at each run."""


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Each field as one line of text, and the rest of the file.

    Files in the wild hold `description: Use when: ...` and `argument-hint: [a] [b]`, which are not YAML. So
    each field is parsed alone, and one that is not a YAML string stands as written.
    """
    front = _FRONT.match(text)
    if not front:
        return {}, text.strip()
    lines = [line for line in front[1].split("\n") if line.strip()]
    fields = {}
    for name, value in _FIELD.findall("\n".join(lines)):
        if len(front[1]) <= _LONGEST_YAML:
            value = _unquoted(value)
        fields[name] = " ".join(value.split())
    return fields, text[front.end() :].strip()


def _unquoted(written: str) -> str:
    """The value of a quoted or block string in YAML. Anything else stands as written."""
    if written.lstrip().startswith(("'", '"', "|", ">")):
        import yaml

        with suppress(yaml.YAMLError, RecursionError):
            value = yaml.load(f"key: {written}", yaml.BaseLoader).get("key")
            if isinstance(value, str):
                return value
    return written
