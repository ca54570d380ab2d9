"""Editing a notebook by the plain text of its cells. The rest of its JSON stays as it is."""

import json
import re
import uuid
from typing import Any

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.content import Content, plain_lines, split_lines
from greenroom.core.text.strings import printable
from greenroom.core.workspace.changes import json_spans
from greenroom.core.workspace.changes.edits import Edit, Edited
from greenroom.core.workspace.changes.hints import explain_ambiguity, explain_miss
from greenroom.core.workspace.changes.notebook import Cell, Notebook
from greenroom.core.workspace.changes.replacing import places, replace

HOW_TO_EDIT = (
    "edit_file takes a cell's text as shown. In the new text, a line [new cell: code] or [new cell: markdown] "
    "starts another cell. A cell that is left empty is removed."
)
_NEW_CELL = re.compile(r"(?:\A|\r?\n)\[new cell: (code|markdown|raw)\]\r?(?=\n|\Z)")
_ESCAPED_UNICODE = re.compile(r"(?<!\\)\\u(?!00[0-7])")
_QUOTES_JSON = re.compile(r'\\n",?$|"(cell_type|source|outputs|metadata|execution_count)":', re.MULTILINE)


def edit_cells(notebook: Notebook, edit: Edit, secrets: Secrets) -> Edited | None:
    """Make the edit in the cells' sources. None if it is meant for the JSON instead."""
    old, new = edit.old_string, edit.new_string
    if not old or plain_lines(old) == plain_lines(new):  # That converts the line endings of the file.
        return None
    found = [places(cell.source, old, secrets) for cell in notebook.cells]
    if not any(found):
        if _QUOTES_JSON.search(old) or places(notebook.text, old, secrets):
            return None
        hint = explain_miss(_sources_at_their_lines(notebook, secrets), plain_lines(old), plain_lines(new))
        raise ValueError(f"{hint}\nAn edit must lie within one cell.")
    lines = [
        cell.source_lines[cell.source.count("\n", 0, start)]
        for cell, starts in zip(notebook.cells, found, strict=True)
        for start in starts
    ]
    if len(lines) > 1 and not edit.replace_all:
        raise ValueError(explain_ambiguity(lines, f"{len(lines):,}"))
    writer = _CellWriter(notebook)
    literals = []
    total = 0
    for cell, starts in zip(notebook.cells, found, strict=True):
        if not starts:
            literals.append(cell.span.literal(notebook.text))
            continue
        source, count = replace(Content(cell.source), old, new, everywhere=edit.replace_all, secrets=secrets)
        parts = _NEW_CELL.split(source) if "[new cell: " in new else [source]
        literals += writer.cells_from(cell, *parts)
        total += count
    return Edited(writer.notebook_of(literals), total)


def _sources_at_their_lines(notebook: Notebook, secrets: Secrets) -> str:
    """The masked sources, with blank lines between them so that a hint gives the file's line numbers."""
    lines: list[str] = []
    for cell in notebook.cells:
        if cell.source_lines:
            lines += [""] * (cell.source_lines[0] - 1 - len(lines))
            lines += split_lines(plain_lines(printable(secrets.mask(cell.source))))
            lines.append(f"[end of the {cell.kind} cell]")
    return "\n".join(lines)


class _CellWriter:
    """Writes cells as JSON in the style of one notebook."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._text = text = notebook.text
        self._escapes_unicode = text.isascii() and _ESCAPED_UNICODE.search(text) is not None
        space = " " if '"cells": ' in text else ""
        self._comma = f",{space}"
        self._colon = f":{space}"

    def notebook_of(self, cell_literals: list[str]) -> str:
        span = self._notebook.cells_span
        cells = json_spans.array_like(self._text, span, cell_literals, self._comma)
        return self._text[: span.start] + cells + self._text[span.end :]

    def cells_from(self, cell: Cell, source: str, *added: str) -> list[str]:
        """The cell with its new source, unless that is empty, and new cells. `added` has each one's kind and text."""
        literals = []
        if source.strip():
            before = self._text[cell.span.start : cell.source_span.start]
            after = self._text[cell.source_span.end : cell.span.end]
            literals.append(before + self._source(cell, source) + after)
        for kind, text in zip(added[::2], added[1::2], strict=True):
            literals.append(self._new_cell(cell, kind, text.removeprefix("\n")))
        return literals

    def _source(self, cell: Cell, source: str) -> str:
        span = cell.source_span
        if isinstance(span.value, str):
            return self._dump(source)
        # A line that stays keeps its own escapes.
        known = {part.value: part.literal(self._text) for part in json_spans.items(self._text, span)}
        literals = [known.get(line) or self._dump(line) for line in source.splitlines(keepends=True)]
        return json_spans.array_like(self._text, span, literals, self._comma)

    def _new_cell(self, neighbour: Cell, kind: str, source: str) -> str:
        cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": source}
        if isinstance(neighbour.source_span.value, list):
            cell["source"] = source.splitlines(keepends=True)
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        if "id" in neighbour.span.value:  # Format 4.5 requires one, and the earlier ones forbid it.
            cell["id"] = uuid.uuid4().hex[:8]
        outer = json_spans.margin(self._text, self._notebook.cells_span)
        inner = json_spans.margin(self._text, neighbour.span)
        if "\n" not in outer or "\n" not in inner:
            return self._dump(cell)
        return self._dump(cell, indent=inner[len(outer) :]).replace("\n", outer)

    def _dump(self, value: object, indent: str | None = None) -> str:
        comma = self._comma if indent is None else ","
        text = json.dumps(
            value,
            ensure_ascii=self._escapes_unicode,
            indent=indent,
            separators=(comma, self._colon),
            sort_keys=True,
        )
        return printable(text)  # It spells a lone surrogate as JSON does.
