"""Fuzzy search of paths, for what follows an `@` in the prompt."""

from collections.abc import Iterator, Sequence
from itertools import islice

from greenroom.core.text.strings import composed

_CHUNK = 5000
"""rapidfuzz keeps the interpreter to itself for a whole call, so it gets this many paths at a time."""
_RANKED = 500


class Finder:
    """An index of one list of paths. Building and searching it are slow, so do both in a thread."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.source = paths
        self._paths = sorted(paths, key=len)
        self._folded = [composed(path).lower() for path in self._paths]
        self._names = [path.rpartition("/")[2] for path in self._folded]

    def find(self, query: str, limit: int) -> list[str]:
        """The best matches of every path: by name, by a part of the path, by scattered letters, and last
        with one letter wrong. Among equals the shorter path wins."""
        found: dict[int, None] = {}
        for index in self._matches(composed(query).lower()):
            found[index] = None
            if len(found) == limit:
                break
        return [self._paths[index] for index in found]

    def _matches(self, query: str) -> Iterator[int]:
        from rapidfuzz import fuzz

        in_name = [index for index, name in enumerate(self._names) if query in name]
        yield from (index for index in in_name if self._names[index].startswith(query))
        yield from in_name
        yield from (index for index, path in enumerate(self._folded) if query in path)

        def closeness(index: int) -> float:
            return -fuzz.partial_ratio(query, self._folded[index]) - fuzz.ratio(query, self._names[index])

        near = list(islice(self._sharing(query, len(query)), _RANKED))
        if not near and len(query) > 3:
            near = list(islice(self._sharing(query, len(query) - 1), _RANKED))
        yield from sorted(near, key=closeness)

    def _sharing(self, query: str, letters: int) -> Iterator[int]:
        """The paths that hold at least that many of the query's letters, in order."""
        from rapidfuzz import process
        from rapidfuzz.distance import LCSseq

        for start in range(0, len(self._folded), _CHUNK):
            chunk = self._folded[start : start + _CHUNK]
            hits = process.extract(query, chunk, scorer=LCSseq.similarity, score_cutoff=letters, limit=None)
            yield from (start + index for _, _, index in hits)
