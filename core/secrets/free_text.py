"""Guessing at secrets in prose and code, for uses that would rather hide too much than too little."""

import re
from collections.abc import Callable, Iterable, Iterator

from greenroom.core.secrets import private_keys, shapes
from greenroom.core.secrets.masks import Secret
from greenroom.core.secrets.placeholders import may_be_placeholder
from greenroom.core.secrets.variables import secret_parts

_NAMED_VALUE = re.compile(
    r"""(?<![\w-])([\w-]{0,60}(?:key|token|secret|pass\w{0,6}|pwd|credential|auth|salt)s?(?:[_\d]\w{0,30})?)
    \\?["']?(?:[ ]*[:=][ ]*|[ ]is:?[ ]|[ ])\\?
    (?:["'`]([^\s"'`\\]{8,2000})|([^\s"'`\\,;&()\[\]{}<>]{8,2000}+)(?![^\s"'`\\,;&]))""",
    re.IGNORECASE | re.VERBOSE,
)
"""A name and its value, in code, JSON, a command line or prose."""
_LONGEST_KEY = 8000
_REDACTED = "[redacted]"


def likely_secrets(text: str) -> Iterator[Secret]:
    """What may be secrets, by their shape or by what they are called."""
    yield from ((found.name, text[found.start : found.end]) for found in shapes.find(text))
    for block in re.findall(private_keys.BLOCK, text):
        lines = re.findall(r"[A-Za-z0-9+/=]{12,}", block[:_LONGEST_KEY].replace("\\n", " "))
        yield from ((private_keys.NAME, line) for line in lines)
    for match in _NAMED_VALUE.finditer(text):
        name = match[1].strip("-").replace("-", "_")
        value = (match[2] or match[3]).rstrip(".")
        # `key = settings.api_key` is code, and `the key differences` is prose.
        is_quoted_password = match[2] and re.search("(?i)pass|pwd|secret", name)
        is_attribute = re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", value)
        if may_be_placeholder(value) and not is_quoted_password:
            continue
        if is_quoted_password or (re.search(r"\d", value) and not is_attribute):
            yield from ((name, part) for _, part in secret_parts(name, value, is_variable=False))


def redactor(values: Iterable[str]) -> Callable[[str], str]:
    """A function that replaces these values, whole private keys, and credentials with `[redacted]`."""
    given = sorted(filter(None, values), key=len, reverse=True)
    whole = re.compile("|".join([*map(re.escape, given), private_keys.BLOCK]))

    def redact(text: str) -> str:
        spans = [match.span() for match in whole.finditer(text)]
        spans += [(found.start, found.end) for found in shapes.credentials(text)]
        parts = []
        done = 0
        for start, end in sorted(spans):
            if start >= done:
                parts += [text[done:start], _REDACTED]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    return redact
