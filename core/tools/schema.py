"""Checks JSON values against a schema or a type, and describes a schema briefly."""

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from greenroom.core.errors import ConfigurationError

_MOST_PROBLEMS = 5
_LONGEST_PROBLEM = 300
_MOST_DEPTH = 8
_TYPE_NAMES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
    "object": "dict",
    "array": "list",
}


class SchemaCheck:
    """Checks values against a JSON Schema. `what` names the schema in the error for one that is invalid."""

    def __init__(self, schema: Mapping[str, Any], what: str) -> None:
        import jsonschema
        import referencing

        if not isinstance(schema, Mapping):
            raise ConfigurationError(f"{what} must be a JSON Schema, as a dict, and not {schema!r}.")
        self.schema = dict(schema)
        kind = jsonschema.validators.validator_for(self.schema)
        try:
            kind.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise ConfigurationError(
                f"{what} is not a JSON Schema, at {error.json_path}: {error.message}"
            ) from None
        # An empty registry keeps a `$ref` from being fetched over the network.
        self._validator = kind(self.schema, registry=referencing.Registry())

    def problems(self, value: Any) -> list[str]:
        errors = islice(self._validator.iter_errors(value), _MOST_PROBLEMS)
        return [_problem(error.absolute_path, error.message) for error in errors]


class TypeCheck:
    """Checks JSON values against a Python type, and converts them to it."""

    def __init__(self, annotation: Any) -> None:
        import pydantic

        self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(annotation)
        self._invalid = pydantic.ValidationError
        self.schema = self._adapter.json_schema()

    def convert(self, value: Any) -> Any:
        # Strict JSON mode reads "2027-01-02" as a date, but not "3" as a number or "no" as false.
        return self._adapter.validate_json(json.dumps(value), strict=True)

    def problems(self, value: Any) -> list[str]:
        try:
            self.convert(value)
        except self._invalid as invalid:
            return [_problem(error["loc"], error["msg"]) for error in invalid.errors()[:_MOST_PROBLEMS]]
        return []


def _problem(path: Iterable[str | int], message: str) -> str:
    where = ".".join(map(str, path))
    message = message[:_LONGEST_PROBLEM]
    if not where:
        return message
    return f"{where}: {message}"


def result_shape(annotation: Any) -> str:
    """The `shape` of a result's type. A type with no schema is allowed: its values reach the script as text."""
    if annotation is Any:
        return "any"
    try:
        return shape(TypeCheck(annotation).schema)
    except (TypeError, RuntimeError):
        return "any"


def shape(schema: Any, root: Any = None, within: tuple[Any, ...] = ()) -> str:
    """A schema in Python-like shorthand, such as `{"path": str, "limit"?: int}`."""
    if not isinstance(schema, dict) or len(within) > _MOST_DEPTH or any(schema is outer for outer in within):
        return "any"
    root = root or schema

    def inner(part: Any) -> str:
        return shape(part, root, (*within, schema))

    if "$ref" in schema:
        definitions = root.get("$defs") or root.get("definitions", {})
        return inner(definitions.get(schema["$ref"].rpartition("/")[2]))
    if values := schema.get("enum"):
        return "|".join(map(_literal, values))
    if "const" in schema:
        return _literal(schema["const"])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(map(inner, options))
    if "properties" in schema:
        fields = []
        for name, part in schema["properties"].items():
            if name in schema.get("required", ()):
                fields.append(f'"{name}": {inner(part)}')
            else:
                fields.append(f'"{name}"?: {inner(part).removesuffix("|None")}')
        return "{" + ", ".join(fields) + "}"
    if "items" in schema:
        return f"[{inner(schema['items'])}]"
    if "prefixItems" in schema:
        return f"[{', '.join(map(inner, schema['prefixItems']))}]"
    if isinstance(values := schema.get("additionalProperties"), dict) and values:
        return f"{{str: {inner(values)}}}"
    if schema.get("format") in ("date", "date-time", "time"):
        return f"str (ISO {schema['format']})"
    kinds = schema.get("type", "any")
    if isinstance(kinds, str):
        kinds = [kinds]
    return "|".join(_TYPE_NAMES.get(kind, "any") for kind in kinds)


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return repr(value)
