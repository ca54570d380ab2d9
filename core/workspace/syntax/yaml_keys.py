"""The upper keys of a YAML text, and its first error.

libyaml reads it, as events that build nothing. tree-sitter's grammar counts lines in 16 bits, and misreads a
longer file without a sign.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from greenroom.core.workspace.syntax.isolation import Unparsed

if TYPE_CHECKING:
    import yaml

_MAX_DEPTH = 500
"""libyaml's time for each token grows with the depth."""
_MISREAD = re.compile(r"[\x85\u2028\u2029]|(?<!\\)\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
"""Valid in YAML 1.2. libyaml takes these characters for line breaks, and refuses the escapes of surrogates."""


@dataclass
class YamlKey:
    """A key, named with those that lead to it, and the lines that it spans with its value."""

    names: tuple[str, ...]
    line: int
    end_line: int


@dataclass
class _Collection:
    """A mapping or a list that is being read."""

    names: tuple[str, ...] | None
    """The keys that lead to a mapping. None if its own keys are not wanted."""
    in_brackets: bool
    items: int = 0
    key: YamlKey | None = None
    """The key whose value is being read."""


class YamlSummary(NamedTuple):
    """The keys that were read, and the line and reason of the error that stopped the reading, if any."""

    keys: list[YamlKey]
    errors: list[tuple[int, str]]


def read_yaml(text: str, depth: int) -> YamlSummary:
    """Read the keys that lie under fewer than `depth` others, and in no list."""
    import yaml

    text = _MISREAD.sub("\ufffd", text)
    keys: list[YamlKey] = []
    stack: list[_Collection] = []
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            start, end = event.start_mark, event.end_mark
            assert start and end
            if isinstance(event, yaml.CollectionEndEvent) and not stack.pop().in_brackets:
                continue  # It ends only where the next thing starts.
            if isinstance(event, yaml.NodeEvent) and stack:
                scalar = event.value if isinstance(event, yaml.ScalarEvent) else None
                if key := _add_item(stack[-1], scalar, start.line + 1):
                    keys.append(key)
            if isinstance(event, yaml.CollectionStartEvent):
                names = None
                if isinstance(event, yaml.MappingStartEvent) and len(stack) < depth:
                    names = _current_names(stack)
                stack.append(_Collection(names, bool(event.flow_style)))
                if len(stack) > _MAX_DEPTH:
                    raise Unparsed
            # A block of text ends at the start of a line that is not its own.
            end_line = end.line + bool(end.column)
            for outer in stack[:depth]:
                if outer.key:
                    outer.key.end_line = max(outer.key.end_line, end_line)
    except yaml.MarkedYAMLError as error:
        return YamlSummary(keys, [(_error_line(error), error.problem or "")])
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        return YamlSummary(keys, [(line, error.reason)])
    return YamlSummary(keys, [])


def _add_item(collection: _Collection, scalar: str | None, line: int) -> YamlKey | None:
    """Count an item, and return it if it is a wanted key. In a mapping, keys and values alternate."""
    collection.items += 1
    if collection.items % 2 == 0:
        return None
    collection.key = None
    if collection.names is not None and scalar is not None:
        collection.key = YamlKey((*collection.names, scalar), line, line)
    return collection.key


def _current_names(stack: list[_Collection]) -> tuple[str, ...] | None:
    """The keys that lead to the value that is being read. None if it is under no wanted key."""
    if not stack:
        return ()
    if key := stack[-1].key:
        return key.names
    return None


def _error_line(error: "yaml.MarkedYAMLError") -> int:
    mark = error.problem_mark
    if "quoted" in (error.context or ""):
        mark = error.context_mark  # Where the quote opened, and not where the text ran out.
    if mark is None:
        return 1
    return mark.line + 1
