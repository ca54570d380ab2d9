"""The tools that look through many files: glob, grep and outline."""

import re
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from operator import itemgetter
from typing import Any

from greenroom.core.workspace.files import disk, syntax
from greenroom.core.workspace.files.changeset import Changeset
from greenroom.core.workspace.files.corpus import LARGEST_SEARCHED, Corpus, Text
from greenroom.core.workspace.files.disk import Version
from greenroom.core.workspace.files.globs import Glob
from greenroom.core.workspace.files.index import MOST_ENTRIES, FileIndex, Listing
from greenroom.core.workspace.files.matcher import Matcher
from greenroom.core.workspace.files.outline import Definition, definitions
from greenroom.core.workspace.files.paths import Paths
from greenroom.core.workspace.files.reading import missing
from greenroom.core.workspace.files.work import Stopped, stoppable

MOST_MATCHES = 10_000

Overlay = Mapping[str, Version | None]
Wanted = Callable[[str], object]
_GREP_DIALECT = re.compile(r"\w\\[|>]|\\<\w")
_REASONS = {
    "binary": "binary",
    "large": "too large",
    "secret": "secret (read_file asks the user)",
    "unreadable": "unreadable",
}


class Searching:
    def __init__(self, paths: Paths, index: FileIndex, corpus: Corpus, changeset: Changeset) -> None:
        self._paths, self._index, self._corpus, self._changeset = paths, index, corpus, changeset

    async def glob(self, pattern: str, path: str | None = None) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        if not is_folder:
            raise NotADirectoryError(f"{top} is a file. 'path' names the folder to search in.")
        pattern = self._relative(pattern, top)
        wanted, overlay = Glob(pattern, top), self._changeset.overlay()

        def work(stop: threading.Event) -> dict[str, Any]:
            listing = self._index.view(top, overlay, stop)
            found, notes = wanted.select(listing.paths), []
            if not found and (deeper := Glob(f"**/{pattern}", top).select(listing.paths)):
                notes.append(f"'**/{pattern}' would match {len(deeper):,} in deeper folders.")
            elif not found:
                notes.append("Only files match. To look in an ignored folder, name it with 'path'.")
            return _result("matches", found, listing, notes)

        return await stoppable(work)

    async def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, case_insensitive: bool = False
    ) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        overlay = self._changeset.overlay()

        def work(stop: threading.Event) -> dict[str, Any]:
            matcher, skipped = Matcher(pattern, case_insensitive), Counter[str]()
            listing, texts = self._texts(top, is_folder, overlay, self._filter(glob, top, is_folder), stop)
            may_match = matcher.may_match
            found: list[dict[str, Any]] = []
            file = None
            for file, text in texts:
                if isinstance(text, str):
                    skipped[text] += 1
                elif may_match(text):
                    if stop.is_set():
                        raise Stopped
                    lines = islice(matcher.lines(file, text), MOST_MATCHES + 1 - len(found))
                    found += [{"path": file, "line": number, "text": line} for number, line in lines]
                    if len(found) > MOST_MATCHES:
                        break
            found.sort(key=itemgetter("path"))
            notes = _about(skipped)
            if file is None and glob:
                notes.append(f"No file matches the glob {glob!r}. Write one such as '*.{{py,md}}'.")
            elif not found and _GREP_DIALECT.search(pattern):
                notes.append(r"In a Python regex, \|, \< and \> are plain characters. Use | and \b.")
            return _result("matches", found, listing, notes)

        return await stoppable(work)

    async def outline(self, path: str) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        if not is_folder and syntax.language_of(top) is None:
            raise ValueError(
                f"outline cannot parse {top}. It knows Python, JavaScript, TypeScript, Go, Rust, Java, C, "
                "Bash, JSON, TOML and YAML. Use grep or read_file."
            )
        overlay = self._changeset.overlay()

        def work(stop: threading.Event) -> dict[str, Any]:
            listing, texts = self._texts(top, is_folder, overlay, syntax.language_of, stop)
            found: list[Definition] = []
            skipped = Counter[str]()
            for file, text in texts:
                if stop.is_set():
                    raise Stopped
                if isinstance(text, str) or len(text) > syntax.LARGEST_SOURCE:
                    skipped[text if isinstance(text, str) else "large"] += 1
                    continue
                found += definitions(file, syntax.language_of(file) or "", text.decode())
                if len(found) > MOST_MATCHES:
                    break
            found.sort(key=itemgetter("path"))
            return _result("definitions", found, listing, _about(skipped))

        return await stoppable(work)

    async def _target(self, given: str | None) -> tuple[str, bool]:
        """The resolved path, and whether it is a folder."""
        path = self._changeset.resolve(given or ".")
        if self._changeset.holds_folder(path):
            return path, True
        exists = self._changeset.staged_to_exist(path)
        status = disk.status_of(self._paths.root, path) if exists is None else None
        if not exists and not status:
            raise await missing(path, self._index)
        return path, bool(status and stat.S_ISDIR(status.st_mode))

    def _relative(self, pattern: str, top: str) -> str:
        return pattern.removeprefix(self._paths.absolute(top) + "/")

    def _filter(self, glob: str | None, top: str, is_folder: bool) -> Wanted | None:
        if not glob or not is_folder:
            return None
        pattern = self._relative(glob.removeprefix("!"), top)
        # With a folder to search in, models write the glob from the root as often as from that folder.
        start = "" if top and not top.startswith("/") and pattern.startswith(top + "/") else top
        matches = Glob(pattern, start, anywhere=True).matches
        return (lambda path: not matches(path)) if glob.startswith("!") else matches

    def _texts(
        self, top: str, is_folder: bool, overlay: Overlay, wanted: Wanted | None, stop: threading.Event
    ) -> tuple[Listing | None, Iterable[tuple[str, Text]]]:
        if is_folder:
            listing = self._index.view(top, overlay, stop)
            return listing, self._corpus.texts(listing, overlay, wanted, stop)
        try:
            version = overlay.get(top) or disk.load(self._paths.root, top, LARGEST_SEARCHED)
        except disk.TooLarge:
            return None, [(top, "large")]
        return None, [(top, self._corpus.text_of(top, version) if version else "unreadable")]


def _about(skipped: Counter[str]) -> list[str]:
    counts = [f"{skipped[kind]:,} {reason}" for kind, reason in _REASONS.items() if skipped[kind]]
    return [f"Files skipped: {', '.join(counts)}."] if counts else []


def _result(key: str, found: list[Any], listing: Listing | None, notes: list[str]) -> dict[str, Any]:
    partial = listing is not None and not listing.complete
    if partial:
        notes.append(f"Only the first {MOST_ENTRIES:,} files were looked at. Name a folder with 'path'.")
    if len(found) > MOST_MATCHES:
        notes.append(f"There are more than {MOST_MATCHES:,}. Narrow the search.")
    kept = found[:MOST_MATCHES]
    result = {key: kept, "count": len(kept), "truncated": partial or len(found) > MOST_MATCHES}
    return result | {"note": " ".join(notes)} if notes else result
