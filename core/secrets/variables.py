"""Which parts of a named value are secret: a variable of the environment, or a setting in a secret file."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from greenroom.core.secrets import shapes
from greenroom.core.secrets.looks import is_identifier, is_placeholder, is_stock
from greenroom.core.secrets.names import claim_of

_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+|(?!\d+/|\$)[^\s@]+)@")
"""One with a bare slash counts too, unless it reads as a port and a path."""
_WEBHOOK = re.compile(r"https://\S+/((?=[^/]*\d)[\w-]{20,})/?")
_SETTING = re.compile(r"(?<!\w)(\w+)=([^\s;&\"']+)")
"""One part of a connection string or a query."""
_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The secret parts of the value, however short."""
    return (part for _, part in named_parts(name, value))


def named_parts(name: str, value: str) -> Iterator[tuple[str, str]]:
    """Each secret part, after the name that it stands beside: in a connection string, that part's own."""
    value = value.strip()
    if is_secret(name, value):
        yield name, value
        yield name, _SCHEME.sub("", value)
        # A key of several lines is often shown a line at a time, or with line numbers.
        lines = (line.strip() for line in value.splitlines())
        yield from ((name, line) for line in lines if line and not line.startswith("-----"))
    if "://" in value:
        for password in _URL_PASSWORD.findall(value):
            if not is_placeholder(password):
                yield name, password
                yield name, unquote(password)
        yield from ((name, value[found.start : found.end]) for found in shapes.credentials(value))
        if "WEBHOOK" in name.upper() and (webhook := _WEBHOOK.fullmatch(value)):
            yield name, webhook[1]
    for inner, part in _SETTING.findall(value):
        # The underscore makes `Pwd` a password, which the shell's own `PWD` is not.
        if is_secret(f"_{inner}", part):
            yield inner, part


def is_secret(name: str, value: str) -> bool:
    """Whether all of the value is a secret, by its name or its shape."""
    if shapes.is_token(value):
        return True
    claim = claim_of(name)
    if claim == "none" or is_placeholder(value):
        return False
    is_variable = name.isupper()
    if claim == "secret":
        # `password = password` is common in code, and `DB_PASSWORD=password` is not.
        return is_variable or not (is_stock(value) and claim_of(value) == "secret")
    if is_identifier(value):
        return is_variable and name.endswith("_KEY") and value.replace("-", "").isalnum()
    is_quantity = re.fullmatch(r"[\d.]{1,10}[a-z]{0,3}", value)
    return " " not in value and not is_quantity and (is_variable or len(value) >= 12)
