"""Finding the secret parts of a named value: an environment variable, or a setting in a secret file."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from greenroom.core.secrets import shapes
from greenroom.core.secrets.placeholders import is_placeholder, without_scheme
from greenroom.core.secrets.value_kinds import is_identifier, is_random, is_stock_password
from greenroom.core.secrets.variable_names import kind_of_name

_URL_PASSWORD = re.compile(r"://[^/\s:@]*:(?!\d+\?\w+=)([^/\s]+|(?!\d+/|\$)[^\s@]+)@(?!sha\d+:)")
"""One with a bare slash counts too. A port with its path or query does not, nor does an image's tag."""
_WEBHOOK = re.compile(r"https://\S+/((?=[^/]*\d)[\w-]{20,})/?")
_INNER_SETTING = re.compile(r"(?<!\w)(\w+)=([^\s;&\"']+)")
"""One part of a connection string or a query."""
_QUANTITY = re.compile(r"[\d.]{1,10}[a-z]{0,3}")
_SHORTEST_PASSPHRASE = 12


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The secret parts of a variable's value, however short."""
    return (part for _, part in secret_parts(name, value, is_variable=True))


def secret_parts(name: str, value: str, *, is_variable: bool) -> Iterator[tuple[str, str]]:
    """Each secret part of the value, with the name before it. In a connection string that is the part's own."""
    value = value.strip()
    if is_secret(name, value, is_variable=is_variable):
        yield name, value
        yield name, without_scheme(value)
        # A key of several lines is often shown a line at a time, or with line numbers.
        for line in map(str.strip, value.splitlines()):
            if line and not line.startswith("-----"):
                yield name, line
    if "://" in value:
        for part in _secrets_in_url(name, value):
            yield name, part
    for inner_name, part in _INNER_SETTING.findall(value):
        # The underscore makes `Pwd` a password, which the shell's own `PWD` is not.
        if is_secret(f"_{inner_name}", part, is_variable=False):
            yield inner_name, part


def is_secret(name: str, value: str, *, is_variable: bool) -> bool:
    """Whether all of the value is a secret, by its name or its shape.

    `is_variable` says that it comes from the environment or a `.env` file. Other settings files hold many
    ordinary values with names such as `key_usage`, so a doubtful name counts for less there.
    """
    if shapes.is_token(value):
        return True
    kind = kind_of_name(name)
    if kind == "ordinary" or is_placeholder(value):
        return False
    if kind == "unlikely":
        return is_random(value)
    if kind == "secret":
        # `password = password` is common in code, and `DB_PASSWORD=password` is not.
        return name.isupper() or not (is_stock_password(value) and kind_of_name(value) == "secret")
    return _is_secret_under_doubtful_name(name, value, is_variable)


def _is_secret_under_doubtful_name(name: str, value: str, is_variable: bool) -> bool:
    is_long = len(value) >= _SHORTEST_PASSPHRASE
    if is_long and (is_variable or name.isupper()):
        return True
    if is_identifier(value):
        return name.isupper() and name.endswith("_KEY") and value.replace("-", "").isalnum()
    if " " in value or _QUANTITY.fullmatch(value):
        return False
    return is_long or name.isupper()


def _secrets_in_url(name: str, url: str) -> Iterator[str]:
    for password in _URL_PASSWORD.findall(url):
        if not is_placeholder(password) and password not in shapes.TOKEN_MARKERS:
            yield password
            yield unquote(password)
    for span in shapes.credentials(url):
        yield url[span.start : span.end]
    webhook = _WEBHOOK.fullmatch(url)
    if webhook and "WEBHOOK" in name.upper():
        yield webhook[1]
