"""Ruling out text in one quick pass, with ripgrep's own engine, which comes with pydantic."""

from collections.abc import Callable, Iterable

Sieve = Callable[[bytes], bool]


def sieve(pattern: str) -> Sieve | None:
    """A test for valid UTF-8 that holds a match, if the pattern suits the fast engine."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema, core_schema.CoreConfig(cache_strings=False)).isinstance_python
    except SchemaError:
        return None


def sieve_for_any(values: Iterable[str]) -> Sieve:
    spelled = ("".join(f"\\x{{{ord(character):x}}}" for character in value) for value in values)
    either = "|".join(spelled)
    return (sieve(either) or (lambda _: True)) if either else (lambda _: False)
