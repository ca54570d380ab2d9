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
    if not (front := _FRONT.match(text)):
        return {}, text.strip()
    written = _FIELD.findall("\n".join(filter(str.strip, front[1].split("\n"))))
    read = _value if len(front[1]) <= _LONGEST_YAML else str
    return {name: " ".join(read(value).split()) for name, value in written}, text[front.end() :].strip()


def _value(written: str) -> str:
    if written.lstrip().startswith(("'", '"', "|", ">")):
        import yaml

        with suppress(yaml.YAMLError, RecursionError):
            if isinstance(value := yaml.load(f"key: {written}", yaml.BaseLoader).get("key"), str):
                return value
    return written
