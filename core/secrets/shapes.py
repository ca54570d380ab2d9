"""Finding secrets by their shape: issued tokens, passwords in URLs, and lines such as `DB_PASSWORD=…`.

A pattern finds the candidates, and a function beside it decides on each. The patterns in `SIGNS` suit both
`re` and the engine of `core.text.prefilter`, so they have no look-around.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from greenroom.core.secrets.placeholders import may_be_placeholder
from greenroom.core.secrets.value_kinds import (
    is_distinctive,
    is_identifier,
    is_random,
    is_stock_password,
    is_words,
)
from greenroom.core.secrets.variable_names import kind_of_name, words_of

LONGEST = 8192
"""The most characters that a stream holds back while it waits for the rest of a shape."""
TOKEN_MARKERS = ("", "x", "X", "x-oauth-basic", "api_token")
"""What services expect as a URL's password when a token takes the user's place."""


class SecretSpan(NamedTuple):
    """Where a secret stands in a text, and the name for its mask."""

    start: int
    end: int
    name: str


_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9_-]"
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
_SHORT_WORDS = re.compile(r"[a-z][a-z0-9]{0,8}(?:-[a-z][a-z0-9]{0,8})+")
"""The rest of a name that only starts like a token, such as `sk-ssh-ed25519-cert-v01`."""
_UNFINISHED_PREFIXES = sorted({prefix[:size] for prefix in _ISSUER_OF for size in range(1, len(prefix))})

_IN_AUTHORITY = r"""[^\s/"'`<>\\]"""
_URL_LOGIN = re.compile(
    rf"""://(?:([^\s/"'`<>\\:]*):({_IN_AUTHORITY}*)|({_BASE64}{{20,}}))@([A-Za-z0-9.-]*)"""
)
_TOKEN_AS_USER = re.compile(rf"{_BASE64}{{20,}}")
_PORT_AND_MORE = re.compile(r"\d{1,5}(?:[?#][\w.\[\]-]*(?:=|$)|[,;|][\w.-]+[=:])")
_REGEX_SIGN = re.compile(r"\[\^|\]\[|\(\?|\.[*+]|\[\w-\w|\][*+?{]")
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
_LOGIN_NAME = re.compile(
    r"^PASSWORD$|(?:DB|DATABASE|SQL|PG|POSTGRES|MONGO|REDIS|RABBITMQ|ELASTIC|LDAP|SMTP|MAIL|FTP|SSH|PROXY|ADMIN|ROOT"
    r"|KEYSTORE)_?PASS(?:WORD|WD|PHRASE)?$|(?:API|APP|CLIENT|JWT|SESSION|WEBHOOK)_SECRET$"
)
"""Under these names even a plain word is taken for a secret."""
_PASSWORD_NAME = re.compile(r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET)$")
_COUNT = re.compile(r"\d+(?:[^A-Za-z0-9].*)?")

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


def find(text: str) -> Iterator[SecretSpan]:
    """All the secrets that have a shape, in no order. Some may overlap."""
    yield from credentials(text)
    yield from _matches(_ENV_LINE, _env_line, text)


def credentials(text: str) -> Iterator[SecretSpan]:
    """Tokens, and the secret parts of URLs and of `Authorization` headers."""
    yield from _matches(_TOKEN, _token, text)
    yield from _matches(_URL_LOGIN, _url_user, text)
    yield from _matches(_URL_LOGIN, _url_password, text)
    yield from _matches(_QUERY, _query, text)
    yield from _matches(_HEADER, _header, text)


def is_token(value: str) -> bool:
    """Whether all of the value is a token with a well-known prefix."""
    match = _TOKEN.fullmatch(value)
    return bool(match and _token(match))


def unfinished_from(text: str) -> int:
    """Where the tail starts that more text could turn into a secret. Without one, the text's length."""
    line_start = max(text.rfind("\n") + 1, len(text) - LONGEST)
    matches = (pattern.search(text, line_start) for pattern in _UNFINISHED)
    return min((match.start(1) for match in matches if match), default=len(text))


def _matches(
    pattern: re.Pattern[str], decide: Callable[[re.Match[str]], SecretSpan | None], text: str
) -> Iterator[SecretSpan]:
    return filter(None, map(decide, pattern.finditer(text)))


def _token(match: re.Match[str]) -> SecretSpan | None:
    text = match.string
    start, end = match.span()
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
        harmless = is_identifier(body) or _SHORT_WORDS.fullmatch(body) is not None
    if harmless or may_be_placeholder(body):
        return None
    return SecretSpan(start, end, _ISSUER_OF[prefix])


def _url_user(match: re.Match[str]) -> SecretSpan | None:
    """A token in the user's place: alone, or before a password too slight to be the credential."""
    password = match[2] or ""
    if password not in TOKEN_MARKERS and is_distinctive(password):
        return None
    user = match[1] or match[3] or ""
    if not _TOKEN_AS_USER.fullmatch(user) or match.string.endswith("ssh", 0, match.start()):
        return None
    if is_identifier(user) or may_be_placeholder(user):
        return None
    start = match.start() + len("://")
    return SecretSpan(start, start + len(user), "URL_TOKEN")


def _url_password(match: re.Match[str]) -> SecretSpan | None:
    user, password, _, host = match.groups("")
    if password in TOKEN_MARKERS or password == user:
        return None
    if may_be_placeholder(password) or is_stock_password(unquote(password)):
        return None
    is_in_query = "?" in user or "#" in user or _PORT_AND_MORE.match(password)
    is_image_tag = host in ("sha256", "sha384", "sha512")
    is_regex = (user.startswith("[") or _REGEX_SIGN.search(match[0])) and not is_random(password)
    is_example = len(password) == 1 or (host in ("", "host", "hostname") and is_identifier(password))
    if is_in_query or is_image_tag or is_regex or is_example:
        return None
    return SecretSpan(*match.span(2), "URL_PASSWORD")


def _query(match: re.Match[str]) -> SecretSpan | None:
    value = match[1]
    if not match.string.endswith(("?", "&", ";"), 0, match.start()):
        return None
    if may_be_placeholder(value) or is_stock_password(value) or is_identifier(value):
        return None
    return SecretSpan(*match.span(1), "URL_TOKEN")


def _header(match: re.Match[str]) -> SecretSpan | None:
    value = match[1].rstrip(".")
    is_prose = re.fullmatch(r"[A-Z]?[a-z]+", value) or is_identifier(value.removesuffix("="))
    if is_prose or may_be_placeholder(value):
        return None
    return SecretSpan(match.start(1), match.start(1) + len(value), "AUTHORIZATION")


def _env_line(match: re.Match[str]) -> SecretSpan | None:
    """A line as `env` prints it or a `.env` file holds it, even if that file is only in git's history.

    Constants, shell scripts and test reports have such lines too, so the value must look like a secret.
    """
    equals = match.string.index("=", match.start())
    named = _ENV_NAME.search(match.string, max(0, equals - 100), equals)
    if not named or kind_of_name(named[0]) not in ("secret", "doubtful"):
        return None
    group = match.lastindex or 0
    value = match[group].removesuffix(";")
    if may_be_placeholder(value) or is_stock_password(value):
        return None
    if _is_code(value, first_character=match.string[equals + 1]) or not _suits_name(value, named[0]):
        return None
    return SecretSpan(match.start(group), match.start(group) + len(value), named[0])


def _is_code(value: str, first_character: str) -> bool:
    """Whether it is an expression or a pattern. `first_character` is the opening quote, if it has one."""
    if is_random(value) and " " not in value:
        return False
    if _REGEX_SIGN.search(value) or "\\" in value:
        return True
    if first_character == "'":
        return False
    if first_character == '"':
        return re.search(r"\$[\w({]|`", value) is not None
    return re.search(r"[$(\[{]|[,)]$|^<|^(?:Bearer|Basic)$", value) is not None


def _suits_name(value: str, name: str) -> bool:
    """Whether a secret of this name could have this value. The vaguer the name, the odder the value must be."""
    has_digit = re.search(r"\d", value) is not None
    if not has_digit and set(words_of(value)) & set(words_of(name)):
        return False  # A label or a message, as in `RESET_PASSWORD="reset_password"`.
    if _LOGIN_NAME.search(name):
        return len(value) >= 3
    if " " in value or not value.isascii():
        return False
    if _PASSWORD_NAME.search(name):
        return len(value) >= 4 and (has_digit or not is_words(value.rstrip(".:!?")))
    if is_identifier(value) or _COUNT.fullmatch(value) or len(value) < 8:
        return False
    return has_digit or (kind_of_name(name) == "secret" and len(value) >= 16 and value.isalnum())
