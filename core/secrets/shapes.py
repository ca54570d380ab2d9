"""Secrets that show in the text itself: issued tokens, passwords in URLs, and lines such as `DB_PASSWORD=…`.

Each pattern suits both `re` and the engine of `core.sieve`, so it has no look-around.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from greenroom.core.secrets.looks import is_identifier, is_placeholder, is_random, is_stock
from greenroom.core.secrets.names import claim_of

LONGEST = 8192
"""A stream holds back no more than this for the sake of a shape."""


class Found(NamedTuple):
    """Where a secret stands in a text, and the name for its mask."""

    start: int
    end: int
    name: str


_ALNUM, _BASE64 = "[A-Za-z0-9]", "[A-Za-z0-9_-]"
_ISSUERS = (
    # The name for the mask, the prefixes, and what follows them.
    ("API_KEY", "sk- xai- pplx- nvapi-", _BASE64 + "{20,}"),
    ("API_KEY", "gsk_", _ALNUM + "{40,}"),
    ("GITHUB_TOKEN", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", "[A-Za-z0-9_]{20,}"),
    ("GITLAB_TOKEN", "glpat-", _BASE64 + "{20,}"),
    ("STRIPE_KEY", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", _ALNUM + "{20,}"),
    ("SLACK_TOKEN", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", _BASE64 + "{20,}"),
    ("HF_TOKEN", "hf_", _ALNUM + "{30,}"),
    ("PYPI_TOKEN", "pypi-", _BASE64 + "{40,}"),
    ("NPM_TOKEN", "npm_", _ALNUM + "{36,}"),
    ("GOOGLE_KEY", "AIza GOCSPX- ya29.", _BASE64 + "{24,}"),
    ("AWS_KEY_ID", "AKIA ASIA", "[A-Z0-9]{16}"),
    ("SENDGRID_KEY", "SG.", _BASE64 + r"{22}\." + _BASE64 + "{40,}"),
    ("VAULT_TOKEN", "hvs.", _BASE64 + "{24,}"),
    ("ACCESS_TOKEN", "dop_v1_ shpat_ sbp_ lin_api_", _ALNUM + "{32,}"),
    ("AGE_KEY", "AGE-SECRET-KEY-", "[A-Z0-9]{50,}"),
    # Its later parts are optional only so that a long run of base64 is passed over once.
    ("JWT", "eyJ", rf"{_BASE64}{{8,}}(?:\.eyJ{_BASE64}{{8,}}\.{_BASE64}{{8,}})?"),
)
_ISSUER_OF = {prefix: name for name, prefixes, _ in _ISSUERS for prefix in prefixes.split()}
_PREFIX = re.compile("|".join(map(re.escape, _ISSUER_OF)))
_TOKEN = re.compile(
    "|".join(re.escape(prefix) + rest for _, prefixes, rest in _ISSUERS for prefix in prefixes.split())
)
_UNFINISHED_PREFIXES = sorted({prefix[:size] for prefix in _ISSUER_OF for size in range(1, len(prefix))})

_IN_AUTHORITY = r"""[^\s/"'`<>\\]"""
_URL_LOGIN = re.compile(
    rf"""://(?:([^\s/"'`<>\\:]*):({_IN_AUTHORITY}+)|({_BASE64}{{20,}}))@([A-Za-z0-9.-]*)"""
)
_QUERY_NAME = "(?:password|access_token|private_token|api_key|client_secret)="
_IN_QUERY = r"""[^\s"'`<>\\&;#()]"""
_QUERY = re.compile(rf"{_QUERY_NAME}({_IN_QUERY}{{8,}})")
_HEADER_SCHEME = "(?:Bearer|Basic|: bearer|: basic|: token) "
_IN_HEADER = "[A-Za-z0-9_.~+/=-]"
_HEADER = re.compile(rf"{_HEADER_SCHEME}({_IN_HEADER}{{16,}})")
_NAME_END = "(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?)="
_BARE = r"""[^\s"'`\\]"""
_ENV_LINE = re.compile(rf"""{_NAME_END}(?:"([^"\n]+)"|'([^'\n]+)'|({_BARE}+))""")
_ENV_NAME = re.compile(r"(?<![^\s:+-])[A-Z][A-Z0-9_]*\Z")

_UNFINISHED = [
    re.compile(pattern + r"\Z")
    for pattern in (
        rf"(?:(?<!{_ALNUM})|(?<=\\[nrt]))"
        rf"((?:{_PREFIX.pattern})[A-Za-z0-9_.-]*+|{'|'.join(map(re.escape, _UNFINISHED_PREFIXES))})",
        rf"://({_IN_AUTHORITY}*+)",
        rf"[?&;]{_QUERY_NAME}({_IN_QUERY}*+)",
        rf"{_HEADER_SCHEME}({_IN_HEADER}*+)",
        rf"""{_NAME_END}("[^"\n]*+|'[^'\n]*+|{_BARE}*+)""",
    )
]

SIGNS = "|".join(
    [
        _TOKEN.pattern,
        _URL_LOGIN.pattern,
        f"[?&;]{_QUERY.pattern}",
        _HEADER.pattern,
        _ENV_LINE.pattern,
    ]
)
"""A pattern that matches in any text in which `find` finds something."""
NAMES = (*_ISSUER_OF.values(), "URL_PASSWORD", "URL_TOKEN", "AUTHORIZATION")
"""The names that `find` gives, beside those that stand in the text itself. grep relies on this."""


def find(text: str) -> Iterator[Found]:
    """In no order. Some may overlap."""
    yield from credentials(text)
    yield from _matches(_ENV_LINE, _env_line, text)


def credentials(text: str) -> Iterator[Found]:
    """Tokens, and the secret parts of URLs and of `Authorization` headers."""
    yield from _matches(_TOKEN, _token, text)
    yield from _matches(_URL_LOGIN, _url_login, text)
    yield from _matches(_QUERY, _query, text)
    yield from _matches(_HEADER, _header, text)


def is_token(value: str) -> bool:
    """Whether all of the value is a token with a well-known prefix."""
    match = _TOKEN.fullmatch(value)
    return bool(match and _token(match))


def unfinished_from(text: str) -> int:
    """Where an end starts that more text could make a secret of, or else the text's length."""
    line = max(text.rfind("\n") + 1, len(text) - LONGEST)
    matches = (pattern.search(text, line) for pattern in _UNFINISHED)
    return min((match.start(1) for match in matches if match), default=len(text))


def _matches(
    pattern: re.Pattern[str], judge: Callable[[re.Match[str]], Found | None], text: str
) -> Iterator[Found]:
    return filter(None, map(judge, pattern.finditer(text)))


def _token(match: re.Match[str]) -> Found | None:
    text, (start, end) = match.string, match.span()
    before = text[max(0, start - 2) : start]
    if re.search(rf"{_ALNUM}\Z", before) and before not in (r"\n", r"\r", r"\t"):
        return None
    prefix = next(filter(match[0].startswith, _ISSUER_OF))
    body = match[0].removeprefix(prefix)
    if _ISSUER_OF[prefix] == "AWS_KEY_ID":
        harmless = body.endswith("EXAMPLE") or re.match(_ALNUM, text[end : end + 1]) is not None
    elif _ISSUER_OF[prefix] == "JWT":
        harmless = "." not in body
    else:
        harmless = is_identifier(body)
    if harmless or is_placeholder(body):
        return None
    return Found(start, end, _ISSUER_OF[prefix])


def _url_login(match: re.Match[str]) -> Found | None:
    user, password, token, host = match.groups()
    if token:
        is_login_name = match.string.endswith("ssh", 0, match.start()) or is_identifier(token)
        return None if is_login_name or is_placeholder(token) else Found(*match.span(3), "URL_TOKEN")
    if is_random(user) and password == "x-oauth-basic":
        return Found(*match.span(1), "URL_TOKEN")
    if password == user or is_placeholder(password) or is_stock(unquote(password)):
        return None
    is_pattern = re.search(r"://\[|\[\^|\]\[|\(\?|\.[*+]", match[0]) and not is_random(password)
    is_example = host in ("", "host", "hostname") and is_identifier(password)
    return None if is_pattern or is_example else Found(*match.span(2), "URL_PASSWORD")


def _query(match: re.Match[str]) -> Found | None:
    value = match[1]
    if not match.string.endswith(("?", "&", ";"), 0, match.start()):
        return None
    if is_placeholder(value) or is_stock(value) or is_identifier(value):
        return None
    return Found(*match.span(1), "URL_TOKEN")


def _header(match: re.Match[str]) -> Found | None:
    value = match[1].rstrip(".")
    is_prose = re.fullmatch(r"[A-Z]?[a-z]+", value) or is_identifier(value.removesuffix("="))
    if is_prose or is_placeholder(value):
        return None
    return Found(match.start(1), match.start(1) + len(value), "AUTHORIZATION")


def _env_line(match: re.Match[str]) -> Found | None:
    """A line as `env` prints it or a `.env` file holds it, even if that file is only in git's history."""
    text, group = match.string, match.lastindex or 0
    equals = text.index("=", match.start())
    named = _ENV_NAME.search(text, max(0, equals - 100), equals)
    value = match[group].removesuffix(";")
    if not named or claim_of(name := named[0]) == "none" or is_placeholder(value) or is_stock(value):
        return None
    is_code = group == 3 and re.search(r"[$(\[{]|[,)]$", value)
    if is_code and not is_random(value):
        return None
    # Words are taken for a password, but not for a key or a token.
    if is_identifier(value) and not re.search("PASS|SECRET$", name):
        return None
    if claim_of(name) == "maybe" and not re.search(r"\d", value):
        return None
    return Found(match.start(group), match.start(group) + len(value), name)
