"""Tests of what kind of text a value is: a stock password, an identifier, or something random."""

import re

_STOCK_PASSWORD = re.compile(
    r"(?:password|passwd|pass|pwd|pw|secret|token|key|api|access|auth|app|user(?:name)?|login|admin|root|guest|db"
    r"|a|my|the|some|new|old|test(?:ing)?|dev(?:elopment)?|local|demo|default|dummy|fake|example|sample"
    r"|foo|bar|baz|qux|tiger|postgres(?:ql)?|mysql|redis|minio|value|string|abc|xyz|p[a@]ssw[o0]rd|[-_. ]){1,5}"
)
_WORDS = r"(?:[A-Z]{1,16}|[A-Z]?[a-z]{1,16}(?:[A-Z][a-z]{1,15}){0,6})"
_IDENTIFIER_PART = re.compile(rf"{_WORDS}\d{{0,3}}|\d{{0,4}}")
_DIGIT_AFTER_LETTER = re.compile(r"[A-Za-z]\d")


def is_stock_password(value: str) -> bool:
    """Whether the value is one that manuals and tests use, such as `password`, `mysecret` or `postgres`."""
    return _STOCK_PASSWORD.fullmatch(value.lower()) is not None


def is_identifier(value: str) -> bool:
    """Whether the value reads as a name in code, such as `created_at`, `userId` or `reports/2024.csv`."""
    return all(map(_IDENTIFIER_PART.fullmatch, re.split(r"[-_./:]", value)))


def is_words(value: str) -> bool:
    """Whether the value is an identifier, or several with spaces between them."""
    return all(map(is_identifier, value.split()))


def is_random(value: str) -> bool:
    """Whether the value seems to come from a random generator."""
    return len(value) >= 16 and len(_DIGIT_AFTER_LETTER.findall(value)) >= 3 and not is_identifier(value)


def is_distinctive(value: str) -> bool:
    """Whether the value is unlikely to turn up by chance, so that it can be masked wherever it stands."""
    has_letter = re.search("[A-Za-z]", value)
    has_digit_or_symbol = re.search(r"[^A-Za-z_. -]", value)
    if has_letter and has_digit_or_symbol:
        return len(value) >= 8
    return len(value) >= 12
