"""What a key, a token or a password looks like, by its shape or by the name that it goes under."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from greenroom.core.secrets import private_keys

ISSUED_TOKEN = re.compile(
    r"(?<![\w-])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|pypi-|AIza)[\w-]{20,}"
    r"|npm_[A-Za-z0-9]{36}|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
)
"""The well-known prefixes, AWS key ids, and JSON web tokens."""
HEADER_TOKEN = re.compile(
    r"(?:(?<=Bearer )|(?<=Basic ))(?:(?=[A-Za-z._~+/-]*\d)[\w.~+/=-]{16,}|[\w.~+/=-]{28,})"
)
"""What follows the scheme in an Authorization header. Prose such as "Basic internationalisation" is none."""

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|\d|$)|(^|_)(PASS|PAT|AUTH|SALT)$"
    r"|_PWD?$|_(PASS|PWD?)_(PROD|DEV|STAG|TEST|LOCAL|\d)\w*$|AUTHORIZATION$"
)
_ABOUT_A_SECRET = re.compile(
    r"PUBLIC|PUBLISHABLE|_(FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|DOMAIN|TYPE|HEADER|PREFIX|BACKEND"
    r"|PROVIDER|COMMAND|CMD|ALGORITHM|ISSUER|AUDIENCE|TTL)$"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+|(?!\d+/|\$)[^\s@]+)@")
"""One with a bare slash counts too, unless it reads as a port and a path."""
_URL_TOKEN = re.compile(r"://(?=[^/\s:@]*\d)([\w-]{20,})@")
"""A token in the place of a user's name, as git hosts and Sentry have it."""
_WEBHOOK = re.compile(r"https://\S+/((?=[^/]*\d)[\w-]{20,})/?")
_SETTING = re.compile(r"(?<!\w)(\w+)=([^\s;&\"']+)")
"""One part of a connection string or a query."""
_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")
_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+)+|\$\{?\w+\}?")
_URL_USER = re.compile(r"://[^\s/@]+@")
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])([\w-]{0,60}(?:key|token|secret|pass\w{0,6}|pwd|credential|auth|salt)s?(?:[_\d]\w{0,30})?)
    \\?["']?(?:[ ]*[:=][ ]*|[ ]is:?[ ]|[ ])\\?
    (?:["'`]([^\s"'`\\]{12,2000})|([^\s"'`\\,;&()\[\]{}<>]{12,2000}+)(?![^\s"'`\\,;&]))""",
    re.IGNORECASE | re.VERBOSE,
)
"""A name and its value, in code, JSON, a command line or prose."""
_LONGEST_KEY = 8000


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The parts of a variable's value that are secret."""
    value, name = value.strip(), name.upper()
    for password in _URL_PASSWORD.findall(value):
        yield from (password, unquote(password))
    yield from _URL_TOKEN.findall(value)
    if "WEBHOOK" in name and (webhook := _WEBHOOK.fullmatch(value)):
        yield webhook[1]
    for inner, part in _SETTING.findall(value):
        if _is_secret(f"_{inner.upper()}", part):
            yield part
    if _is_secret(name, value):
        yield from (value, _SCHEME.sub("", value))
        # A key of several lines is often shown a line at a time, or with line numbers.
        yield from (line.strip() for line in value.splitlines() if not line.startswith("-----"))


def likely_secrets(text: str) -> Iterator[tuple[str, str]]:
    """The names and values of what may be secrets in free text, by their shape or what they are called."""
    for candidate in {*ISSUED_TOKEN.findall(text), *_URL_USER.findall(text)}:
        yield from (("secret", value) for value in secrets_in("", candidate))
    yield from (("token", token) for token in HEADER_TOKEN.findall(text))
    for block in re.findall(private_keys.BLOCK, text):
        lines = re.findall(r"[A-Za-z0-9+/=]{12,}", block[:_LONGEST_KEY].replace("\\n", " "))
        yield from (("private_key", line) for line in lines)
    for match in _NAMED_VALUE.finditer(text):
        name, value = match[1].strip("-").replace("-", "_"), (match[2] or match[3]).rstrip(".")
        # `key = settings.api_key` is code, and `the key differences` is prose.
        literal = match[2] and re.search("(?i)pass|pwd|secret", name)
        if literal or (re.search(r"\d", value) and not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", value)):
            yield from ((name, secret) for secret in secrets_in(name, value))


def _is_secret(name: str, value: str) -> bool:
    named = _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name)
    return bool(ISSUED_TOKEN.fullmatch(value) or (named and not _points_elsewhere(value)))


def _points_elsewhere(value: str) -> bool:
    if value.startswith(("./", "../", "~/")) or _VARIABLE.fullmatch(value):
        return True
    # Base64 may start with a slash too, but then its first part is no folder.
    return value.startswith("/") and os.path.isdir("/" + value.lstrip("/").partition("/")[0])
