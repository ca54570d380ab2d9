"""Ruling out text in one quick pass, with ripgrep's own engine, which comes with pydantic."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

Sieve = Callable[[bytes], bool]


def sieve(pattern: str) -> Sieve | None:
    """A test for valid UTF-8 that holds a match, if the pattern suits the fast engine."""
    from pydantic_core import SchemaError

    try:
        return _validator(pattern).isinstance_python
    except SchemaError:
        return None


def literal(text: str) -> str:
    """The pattern that matches just this text. A lone surrogate matches the `?` that it is encoded as."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text.encode(errors="replace").decode())


def sieve_for_any(patterns: Iterable[str]) -> Sieve:
    """A test for valid UTF-8 in which one of the patterns matches. With too many, everything passes."""
    return sieve("|".join(patterns)) or (lambda _: True)


def sieve_for_none(patterns: Iterable[str]) -> Sieve:
    """A test, in one pass, for valid UTF-8 in which no pattern matches. With too many, nothing passes."""
    from pydantic_core import SchemaError, ValidationError

    try:
        holder = _validator("|".join(patterns))
    except SchemaError:
        return lambda _: False

    def holds_none(data: bytes) -> bool:
        if data.isascii():
            return not holder.isinstance_python(data)
        try:
            holder.validate_python(data)
        except ValidationError as error:
            return error.errors(include_input=False)[0]["type"] == "string_pattern_mismatch"
        return False

    return holds_none


def _validator(pattern: str) -> "SchemaValidator":
    from pydantic_core import SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
    return SchemaValidator(schema, core_schema.CoreConfig(cache_strings=False))
