"""What a value looks like: a placeholder, a stock password, an identifier, or something random."""

import os
import re

_REFERENCE = re.compile(
    r"""\$[A-Z_]+\d?|\$[a-z_]+|\$\d|[%#]?\{.*\}|\$\(.*|`.*|<.*>|\[[\w -]*\]|%[sr]|%\(\w+\)s|%\w+%|__\w+__|@\w+@
    | .*(\$\{|\$\([a-z]+[ ]|\{\{|\{\w*\}|\[masked:).*
    | ([A-Z]+_)+(KEY|TOKEN|SECRET|PASS|PASSWORD|PWD)(_[A-Z]+)*
    | (var|local|data|module|process\.env)\.[\w.]+ | (op|vault|arn|env|file):.*""",
    re.VERBOSE | re.DOTALL,
)
_BLANKED = re.compile(r"[\W_]*|[xX]+|.*([xX]{6}|\*{3}|\.{3}|…).*")
_TO_FILL_IN = re.compile(
    r"(?<![a-z])(your(?![a-z])|your(api|key|token|pass|secret)"
    r"|(change|replace|fill)[-_ ]?(me|this|it|with|in)|placeholder|todo|redacted)|[-_ ]here$"
)
_SWITCH = re.compile(r"true|false|yes|no|on|off|null|none|nil|undefined|required|optional|(en|dis)abled|[01]")
_STOCK = re.compile(
    r"(?:password|passwd|pass|pwd|pw|secret|token|key|api|access|auth|app|user(?:name)?|login|admin|root|guest|db"
    r"|a|my|the|some|new|old|test(?:ing)?|dev(?:elopment)?|local|demo|default|dummy|fake|example|sample"
    r"|foo|bar|baz|qux|tiger|postgres(?:ql)?|mysql|redis|minio|value|string|abc|xyz|p[a@]ssw[o0]rd|[-_. ]){1,5}"
)
_WORDS = r"(?:[A-Z]{1,16}|[A-Z]?[a-z]{1,16}(?:[A-Z][a-z]{1,15}){0,6})"
_IDENTIFIER_PART = re.compile(rf"{_WORDS}\d{{0,3}}|\d{{0,4}}")
_DIGIT_AFTER_LETTER = re.compile(r"[A-Za-z]\d")


def is_placeholder(value: str) -> bool:
    """Whether it only stands where a secret would: `${TOKEN}`, `<password>`, `your-key-here`, `true`, a path."""
    if _REFERENCE.fullmatch(value) or _BLANKED.fullmatch(value) or _is_path(value):
        return True
    lowered = value.lower()
    return bool(_SWITCH.fullmatch(lowered) or (_TO_FILL_IN.search(lowered) and not is_random(value)))


def is_stock(value: str) -> bool:
    """Whether it is what manuals and tests use, such as `password`, `mysecret` or `postgres`."""
    return _STOCK.fullmatch(value.lower()) is not None


def is_identifier(value: str) -> bool:
    """Whether it reads as a name in code, such as `created_at`, `userId` or `reports/2024.csv`."""
    return all(map(_IDENTIFIER_PART.fullmatch, re.split(r"[-_./:]", value)))


def is_random(value: str) -> bool:
    """Whether a machine seems to have made it up."""
    return len(value) >= 16 and len(_DIGIT_AFTER_LETTER.findall(value)) >= 3 and not is_identifier(value)


def is_distinctive(value: str) -> bool:
    """Whether it is unlikely to turn up by chance, so that it can be masked wherever it stands."""
    is_mixed = re.search("[A-Za-z]", value) and re.search(r"[^A-Za-z_. -]", value)
    return len(value) >= (8 if is_mixed else 12)


def _is_path(value: str) -> bool:
    if value.startswith(("./", "../", "~/")):
        return True
    # Base64 may start with a slash too, but then its first part is no folder.
    top = value.lstrip("/").partition("/")[0]
    return value.startswith("/") and os.path.isdir(f"/{top}")
