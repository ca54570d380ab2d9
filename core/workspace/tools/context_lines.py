"""grep's matches with the lines around them."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from greenroom.core.text.content import split_lines
from greenroom.core.text.line_window import merged
from greenroom.core.workspace.search.corpus import FileText
from greenroom.core.workspace.search.matcher import cut_around

Match = dict[str, Any]


def with_context(
    matches: list[Match], before: int, after: int, masked_text_of: Callable[[str], FileText]
) -> Iterator[Match]:
    """Each run of lines around the matches, which are in order. Its `line` is that of the run's first."""
    for path, in_file in groupby(matches, itemgetter("path")):
        own = list(in_file)
        text = masked_text_of(path)
        lines = [] if isinstance(text, str) else split_lines(text.decode())
        if own[-1]["line"] > len(lines):  # The file has changed since it was searched.
            yield from own
            continue
        # A long line that matched has been cut around its match.
        matched = {match["line"]: match["text"] for match in own}
        around = (range(max(1, line - before), min(line + after, len(lines)) + 1) for line in matched)
        for run in merged(around):
            shown = [matched.get(line) or cut_around(lines[line - 1], 0) for line in run]
            yield {"path": path, "line": run.start, "text": "\n".join(shown)}
