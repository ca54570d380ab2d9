"""One process's part in a grep."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from greenroom.core.workspace.search.corpus import Corpus, Shelf, Skipped, Text
from greenroom.core.workspace.search.matcher import Matcher

Finding = tuple[str, Skipped | list[tuple[int, str]]]
"""A path, with the lines that match or why the file was not searched."""
Share = list[tuple[int, Shelf]]
"""Shelves, each with its place in the whole search."""
Done = dict[int, list[Finding]]
"""By place. A shelf that is missing was not searched."""


class Query(NamedTuple):
    pattern: str
    case_insensitive: bool
    most: int
    """No more lines than this are wanted."""


class Grep:
    def __init__(self, query: Query, corpus: Corpus, stop: threading.Event) -> None:
        self.query = query
        self.stop = stop
        self._corpus = corpus
        self.matcher = Matcher(query.pattern, query.case_insensitive)
        self._lines = 0

    def in_texts(self, texts: Iterable[tuple[str, Text]]) -> Iterator[Finding]:
        may_match, wanted = self.matcher.may_match, self.query.most
        is_worth_masking = self.matcher.may_match_once_masked
        for path, text in texts:
            if isinstance(text, str):
                yield path, text
            elif is_worth_masking(text) and may_match(text := self._corpus.fully_masked(path, text)):
                if not wanted or self.stop.is_set():
                    return
                lines = list(islice(self.matcher.lines(path, text), wanted))
                wanted -= len(lines)
                self._lines += len(lines)
                yield path, lines

    def in_share(self, share: Iterable[tuple[int, Shelf]]) -> Done:
        """It leaves off once this process alone has found enough."""
        done = {}
        for place, shelf in share:
            if self._lines >= self.query.most or self.stop.is_set():
                break
            done[place] = list(self.in_texts(self._corpus.partly_masked(shelf)))
        return done
