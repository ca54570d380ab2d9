"""Prefilters: tests that rule out text in one quick pass, before a slower search.

They run on Rust's `regex` crate, the engine of ripgrep, which comes with pydantic. It has no lookarounds and no
backreferences.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

Prefilter = Callable[[bytes], bool]


def prefilter(pattern: str) -> Prefilter | None:
    """A test for valid UTF-8 that holds a match, if the pattern suits the fast engine."""
    from pydantic_core import SchemaError

    try:
        return _validator(pattern).isinstance_python
    except SchemaError:
        return None


def literal(text: str) -> str:
    """The pattern that matches just this text. A lone surrogate matches the `?` that it is encoded as."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text.encode(errors="replace").decode())


def prefilter_for_any(patterns: Iterable[str]) -> Prefilter:
    """A test for valid UTF-8 in which one of the patterns matches. With too many, everything passes."""
    return prefilter_for_all(["|".join(patterns)])


def prefilter_for_all(patterns: Iterable[str]) -> Prefilter:
    """A test for valid UTF-8 in which every pattern matches. Those that do not suit the engine are left out."""
    tests = [test for test in map(prefilter, patterns) if test]
    if len(tests) == 1:
        return tests[0]

    def passes_all(data: bytes) -> bool:
        for test in tests:  # noqa: SIM110 - a generator for each file would slow a search.
            if not test(data):
                return False
        return True

    return passes_all


def prefilter_for_none(patterns: Iterable[str]) -> Prefilter:
    """A test, in one pass, for valid UTF-8 in which no pattern matches. With too many, nothing passes."""
    from pydantic_core import SchemaError, ValidationError

    try:
        validator = _validator("|".join(patterns))
    except SchemaError:
        return lambda _: False

    def holds_none(data: bytes) -> bool:
        if data.isascii():
            return not validator.isinstance_python(data)
        try:
            validator.validate_python(data)
        except ValidationError as error:
            return error.errors(include_input=False)[0]["type"] == "string_pattern_mismatch"
        return False

    return holds_none


def _validator(pattern: str) -> "SchemaValidator":
    from pydantic_core import SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
    return SchemaValidator(schema, core_schema.CoreConfig(cache_strings=False))
