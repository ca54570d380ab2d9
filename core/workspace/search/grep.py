"""One process's part in a grep."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from greenroom.core.workspace.search.corpus import Corpus, FileBatch, FileText, SkipReason
from greenroom.core.workspace.search.matcher import Matcher

FileResult = tuple[str, SkipReason | list[tuple[int, str]]]
"""A path, with the lines that match or why the file was not searched."""
NumberedBatch = tuple[int, FileBatch]
"""A batch with its position in the whole search."""
BatchResults = dict[int, list[FileResult]]
"""By the batches' positions. A batch that is missing was not searched."""


class GrepQuery(NamedTuple):
    """What a grep looks for."""

    pattern: str
    case_insensitive: bool
    max_lines: int


class Grep:
    """Runs one query over the files that this process is given."""

    def __init__(self, query: GrepQuery, corpus: Corpus, stop: threading.Event) -> None:
        self.query = query
        self.stop = stop
        self.matcher = Matcher(query.pattern, query.case_insensitive)
        self._corpus = corpus
        self._lines_found = 0

    def search_texts(self, texts: Iterable[tuple[str, FileText]]) -> Iterator[FileResult]:
        """The texts need only be partly masked."""
        may_match_once_masked = self.matcher.may_match_once_masked
        wanted = self.query.max_lines
        for path, text in texts:
            if isinstance(text, str):
                yield path, text
            elif may_match_once_masked(text):
                if not wanted or self.stop.is_set():
                    return
                if lines := list(islice(self._matching_lines(path, text), wanted)):
                    wanted -= len(lines)
                    self._lines_found += len(lines)
                    yield path, lines

    def search_batches(self, batches: Iterable[NumberedBatch]) -> BatchResults:
        """It leaves off once this process alone has found enough."""
        results = {}
        for position, batch in batches:
            if self._lines_found >= self.query.max_lines or self.stop.is_set():
                break
            results[position] = list(self.search_texts(self._corpus.partly_masked(batch)))
        return results

    def _matching_lines(self, path: str, text: bytes) -> Iterable[tuple[int, str]]:
        """Masking a few blocks is quickest. If many need it, the whole file is masked, since that is cached."""
        if self.matcher.is_selective:
            return self.matcher.lines(path, text, self._corpus.mask_shapes)
        masked = self._corpus.fully_masked(path, text)
        if self.matcher.may_match(masked):
            return self.matcher.lines(path, masked)
        return ()
