"""Converts what a script or a tool produced into JSON values, which are all that the log and the model take."""

import dataclasses
import enum
import math
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import msgspec

from greenroom.core.pictures.picture import Picture
from greenroom.core.text.strings import printable

_MOST_DEPTH = 64
_MOST_VALUES = 2_000_000
_MOST_CHARACTERS = 128_000_000
_LONGEST_INT_BITS = 12_000  # Python refuses to print an int of much more.


def describe_picture(picture: Picture) -> str:
    """The text that stands for a picture where the picture itself is not shown."""
    return f"[{picture.ref.description}.]"


def to_json(
    value: Any,
    mask: Callable[[str], str] | None = None,
    *,
    strict: bool = False,
    on_picture: Callable[[Picture], str] = describe_picture,
) -> Any:
    """Convert any value to a JSON value, with `mask` applied to its strings.

    Tuples and sets become lists, NaN becomes null, and other things and deep nesting become text.

    Raises `ValueError` past a limit of values or of text: a few shared lists can unfold into billions.
    With `strict`, a thing whose text would not stand for it, such as bytes, raises `TypeError`.
    A `Picture` becomes the text that `on_picture` gives for it.
    """
    values_left = _MOST_VALUES
    characters_left = _MOST_CHARACTERS

    def text(item: str) -> str:
        nonlocal characters_left
        characters_left -= len(item)
        if characters_left < 0:
            raise ValueError(f"The value is too large: it holds over {_MOST_CHARACTERS:,} characters.")
        if mask:
            item = mask(item)
        return printable(item)

    def convert(item: Any, depth: int) -> Any:
        nonlocal values_left
        values_left -= 1
        if values_left < 0:
            raise ValueError(f"The value is too large: it holds over {_MOST_VALUES:,} items.")
        if type(item) is str:
            return text(item)
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, enum.Enum):
            return convert(item.value, depth)
        if isinstance(item, int):
            bits = item.bit_length()
            if bits > _LONGEST_INT_BITS:
                return f"<an int of {bits:,} bits>"
            return int(item)
        if isinstance(item, float):
            return float(item) if math.isfinite(item) else None
        if isinstance(item, Picture):
            return text(on_picture(item))
        if depth >= _MOST_DEPTH:
            return f"<a {type(item).__name__} nested too deeply>"
        if isinstance(item, list | tuple | set | frozenset):
            return [convert(part, depth + 1) for part in item]
        fields = _fields(item)
        if fields is None:
            if strict and not isinstance(item, str | PurePath | date | time | Decimal):
                raise TypeError(f"Arguments must be JSON values, and one is of type {type(item).__name__}.")
            return text(str(_shown(item)))
        return {text(str(key)): convert(part, depth + 1) for key, part in fields.items()}

    return convert(value, 0)


def json_text(value: Any) -> str:
    """A JSON value on one line."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _shown(item: Any) -> Any:
    """What to print for an object.

    An instance arrives from Monty without its `repr`. Those of the scripts' `re` carry it in an attribute.
    """
    attributes = getattr(item, "attributes", None)
    if isinstance(attributes, dict):
        return attributes.get("_shown", item)
    return item


def _fields(item: Any) -> Any:
    """The named parts of a mapping or a record, or None for anything else."""
    if isinstance(item, Mapping):
        return item
    if isinstance(item, type):
        return None
    if dataclasses.is_dataclass(item):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    if isinstance(item, msgspec.Struct):
        return msgspec.structs.asdict(item)
    if hasattr(item, "model_dump"):
        return item.model_dump(mode="json", by_alias=True)
    if getattr(item, "is_dataclass", False):  # How an instance of a script's dataclass arrives from Monty.
        return item.attributes
    return None
