"""The fields at the head of a Markdown file."""

import re
from contextlib import suppress

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_LONGEST_YAML = 8_000


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Each field as one line of text, and the rest of the file.

    Files in the wild hold `description: Use when: ...` and `argument-hint: [a] [b]`, which are not YAML. So
    each field is parsed alone, and one that is not a YAML string stands as written.
    """
    if not (front := _FRONT.match(text)):
        return {}, text.strip()
    fields = {name: " ".join(_value(written).split()) for name, written in _FIELD.findall(_joined(front[1]))}
    return fields, text[front.end() :].strip()


def _joined(front: str) -> str:
    return "\n".join(filter(str.strip, front.split("\n")))


def _value(written: str) -> str:
    if written.lstrip().startswith(("'", '"', "|", ">")) and len(written) <= _LONGEST_YAML:
        import yaml

        with suppress(yaml.YAMLError, RecursionError):
            if isinstance(value := yaml.load(f"key: {written}", yaml.BaseLoader).get("key"), str):
                return value
    return written
