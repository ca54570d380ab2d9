"""The upper keys of a YAML text, and its first error.

libyaml reads it, as events that build nothing. tree-sitter's grammar counts lines in 16 bits, and misreads a
longer file without a sign.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from greenroom.core.workspace.syntax.isolation import Unparsed

_DEEPEST = 500
"""libyaml's time for each token grows with the depth."""
_MISREAD = re.compile(r"[\x85\u2028\u2029]|(?<!\\)\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
"""Valid in YAML 1.2. libyaml takes these characters for line breaks, and refuses the escapes of surrogates."""


@dataclass
class YamlKey:
    names: tuple[str, ...]
    line: int
    end_line: int


@dataclass
class _Collection:
    names: tuple[str, ...] | None
    """The keys that lead to a mapping. None if its own keys are not wanted."""
    in_brackets: bool
    items: int = 0
    key: YamlKey | None = None
    """The key whose value is being read."""


class YamlSummary(NamedTuple):
    keys: list[YamlKey]
    errors: list[tuple[int, str]]


def read_yaml(text: str, depth: int) -> YamlSummary:
    """With the keys that lie under fewer than `depth` others, and in no list."""
    import yaml

    text = _MISREAD.sub("\ufffd", text)
    keys: list[YamlKey] = []
    around: list[_Collection] = []
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            start, end = event.start_mark, event.end_mark
            assert start and end
            if isinstance(event, yaml.CollectionEndEvent):
                if not around.pop().in_brackets:
                    continue  # It ends only where the next thing starts.
            elif isinstance(event, yaml.NodeEvent):
                holder = around[-1] if around else None
                if holder:
                    holder.items += 1
                    if holder.items % 2:
                        holder.key = None
                        if holder.names is not None and isinstance(event, yaml.ScalarEvent):
                            line = start.line + 1
                            holder.key = YamlKey((*holder.names, event.value), line, line)
                            keys.append(holder.key)
                if isinstance(event, yaml.CollectionStartEvent):
                    names = (holder.key.names if holder.key else None) if holder else ()
                    wanted = isinstance(event, yaml.MappingStartEvent) and len(around) < depth
                    around.append(_Collection(names if wanted else None, bool(event.flow_style)))
                    if len(around) > _DEEPEST:
                        raise Unparsed
            # A block of text ends at the start of a line that is not its own.
            end_line = end.line + bool(end.column)
            for outer in around[:depth]:
                if outer.key:
                    outer.key.end_line = max(outer.key.end_line, end_line)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "quoted" in (error.context or "") else error.problem_mark
        return YamlSummary(keys, [(mark.line + 1 if mark else 1, error.problem or "")])
    except yaml.reader.ReaderError as error:
        return YamlSummary(keys, [(text.count("\n", 0, text.find(chr(error.character))) + 1, error.reason)])
    return YamlSummary(keys, [])
