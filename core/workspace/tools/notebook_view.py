"""A notebook as `read_file` shows it: its cells as plain text, and their outputs in short."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from greenroom.core.text.content import split_lines
from greenroom.core.text.line_window import count_lines, numbered
from greenroom.core.text.strings import both_ends, printable
from greenroom.core.text.terminal_output import plain_text
from greenroom.core.workspace.changes.notebook import Cell, Notebook, joined
from greenroom.core.workspace.changes.notebook_edits import HOW_TO_EDIT
from greenroom.core.workspace.tools.excerpts import Selection, check_offset

_NOTE = f"The numbers are lines of the JSON, which 'raw' gives whole. {HOW_TO_EDIT}"
_OUTPUT_CHARACTERS = 600
_BASE64 = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}")

Mask = Callable[[str], str]


def notebook_excerpt(path: str, notebook: Notebook, selection: Selection, mask: Mask) -> dict[str, Any]:
    """The tool's result: what the selected lines of the file hold, as cells."""
    total = count_lines(notebook.text)
    check_offset(path, total, selection.first)
    window = range(selection.first, total + 1)[: selection.limit]
    shown = []
    for number, cell in enumerate(notebook.cells, 1):
        if cell.lines.start < window.stop and window.start < cell.lines.stop:
            shown.append(f"[cell {number}: {mask(cell.kind)}]")
            shown += _source(cell, window, mask)
            shown += _outputs(cell, mask)
    return {
        "path": path,
        "content": printable("\n".join(shown)),
        "total_lines": total,
        "returned_lines": len(window),
        "note": _NOTE,
    }


def _source(cell: Cell, window: range, mask: Mask) -> Iterator[str]:
    lines = split_lines(_BASE64.sub("…", mask(cell.source)))
    for number, line in zip(cell.source_lines, lines, strict=False):
        if number in window:
            yield numbered(line.removesuffix("\r") + "\n", number)


def _outputs(cell: Cell, mask: Mask) -> list[str]:
    outputs = cell.span.value.get("outputs")
    if not isinstance(outputs, list):
        return []
    parts = [_output_text(output).rstrip("\n") for output in outputs if isinstance(output, dict)]
    text = _BASE64.sub("…", mask(plain_text("\n".join(parts)))).rstrip()
    if not text:
        return []
    return ["[output]", both_ends(text, _OUTPUT_CHARACTERS)]


def _output_text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    data = output.get("data")
    if not isinstance(data, dict):
        return joined(output.get("text")) or ""
    parts = [joined(data.get("text/plain")), *(f"({kind})" for kind in data if kind != "text/plain")]
    return " ".join(filter(None, parts))
