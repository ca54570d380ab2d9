"""The cells of a Jupyter notebook, with their places in its JSON."""

import re
from bisect import bisect_left
from typing import Any, NamedTuple

from greenroom.core.workspace.changes import json_spans
from greenroom.core.workspace.changes.json_spans import JsonSpan


class Cell(NamedTuple):
    """One cell. Its line numbers are those of the file, so they agree with grep and with diffs."""

    span: JsonSpan
    lines: range
    source: str
    source_span: JsonSpan
    source_lines: list[int]
    """For each line of the source, the line of the file on which it starts."""

    @property
    def kind(self) -> str:
        return str(self.span.value.get("cell_type"))


class Notebook(NamedTuple):
    """A notebook's text, and the cells in it."""

    text: str
    cells_span: JsonSpan
    cells: list[Cell]


def parse_notebook(path: str, text: str) -> Notebook | None:
    """None for any other file, and for a notebook that is broken, has no cells, or is older than format 4."""
    if not path.lower().endswith(".ipynb"):
        return None
    try:
        root = json_spans.whole(text)
    except (ValueError, RecursionError):
        return None
    if not _has_cells(root.value):
        return None
    breaks = [found.start() for found in re.finditer("\n", text)]
    cells_span = json_spans.members(text, root)["cells"]
    return Notebook(
        text, cells_span, [_cell(text, span, breaks) for span in json_spans.items(text, cells_span)]
    )


def joined(value: object) -> str | None:
    """A notebook holds text as a string or as a list of them. None for anything else."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "".join(value)
    return None


def _has_cells(root: Any) -> bool:
    cells = root.get("cells") if isinstance(root, dict) else None
    if not cells or not isinstance(cells, list):
        return False
    return all(isinstance(cell, dict) and joined(cell.get("source")) is not None for cell in cells)


def _cell(text: str, span: JsonSpan, breaks: list[int]) -> Cell:
    def line_at(position: int) -> int:
        return bisect_left(breaks, position) + 1

    source = json_spans.members(text, span)["source"]
    parts = [source]
    if isinstance(source.value, list):
        parts = list(json_spans.items(text, source))
    numbers: list[int] = []
    at_line_start = True
    for part in parts:
        if not part.value:
            continue
        starts = part.value.count("\n", 0, -1)
        if at_line_start:
            starts += 1
        numbers += [line_at(part.start)] * starts
        at_line_start = part.value.endswith("\n")
    lines = range(line_at(span.start), line_at(span.end) + 1)
    return Cell(span, lines, "".join(part.value for part in parts), source, numbers)
