"""The tools that look through many files: glob, grep and outline."""

import asyncio
import re
import stat
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from greenroom.core.text.content import decode
from greenroom.core.text.strings import composed, first_few
from greenroom.core.workspace.changes.changeset import Changeset
from greenroom.core.workspace.changes.encodings import ByDigest, as_utf8
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.fs.threads import Stopped, stoppable
from greenroom.core.workspace.index.file_index import MOST_ENTRIES, FileIndex, Listing
from greenroom.core.workspace.search.corpus import LARGEST_SEARCHED, Shelf, Skipped, Text
from greenroom.core.workspace.search.globs import Glob
from greenroom.core.workspace.search.grep import Grep, Query
from greenroom.core.workspace.search.pattern import NO_ENDINGS
from greenroom.core.workspace.search.pool import SearchPool, SearchPools
from greenroom.core.workspace.syntax.grammars import LARGEST_SOURCE, language_of
from greenroom.core.workspace.syntax.isolation import Unparsed, apart
from greenroom.core.workspace.syntax.outline import Definition, outline
from greenroom.core.workspace.tools.reading import missing

MOST_MATCHES = 10_000
_SHELF = 64
_MOST_NAMED = 5
_MOST_REREAD = 20
_IGNORED = "To look in an ignored folder, name it with 'path'."

Overlay = Mapping[str, Version | None]
Wanted = Callable[[str], object]
_GREP_DIALECT = re.compile(r"\w\\[|>]|\\<\w")
_REASONS = {
    "binary": "binary",
    "large": "too large",
    "secret": "secret (read_file asks the user)",
    "unreadable": "unreadable",
}


class SearchTools:
    def __init__(self, paths: Paths, index: FileIndex, crews: SearchPools, changeset: Changeset) -> None:
        self._paths, self._index, self._crews, self._changeset = paths, index, crews, changeset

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
                notes.append(f"Only files match. {_IGNORED}")
            return _result("matches", found, listing, notes)

        return await stoppable(work)

    async def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, case_insensitive: bool = False
    ) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        overlay, encodings = self._changeset.overlay(), self._changeset.encodings.everything()

        def work(stop: threading.Event) -> dict[str, Any]:
            wanted = self._filter(glob, top, is_folder)
            listing, crew, texts, shelves = self._sources(top, is_folder, overlay, encodings, wanted, stop)
            grep = Grep(Query(pattern, case_insensitive, MOST_MATCHES + 1), crew.corpus, stop)
            found: list[dict[str, Any]] = []
            skipped = Counter[str]()
            for file, lines in chain(grep.in_texts(texts), crew.findings(grep, shelves)):
                if isinstance(lines, str):
                    skipped[lines] += 1
                    continue
                found += [{"path": file, "line": number, "text": line} for number, line in lines]
                if len(found) > MOST_MATCHES:
                    del found[MOST_MATCHES + 1 :]
                    break
            found.sort(key=itemgetter("path"))
            notes = [*_about(skipped), *self._about_encodings(found, overlay, encodings)]
            if glob and not (texts or shelves):
                notes.append(
                    f"No file matches the glob {glob!r}. Write one such as '*.{{py,md}}'. {_IGNORED}"
                )
            elif not found and _GREP_DIALECT.search(pattern):
                notes.append(r"In a Python regex, \|, \< and \> are plain characters. Use | and \b.")
            if grep.matcher.pattern.names_return:
                notes.append(NO_ENDINGS)
            return _result("matches", found, listing, notes)

        try:
            return await stoppable(work)
        except (asyncio.CancelledError, TimeoutError):
            self._crews.release()  # Nothing else stops a helper in the middle of a slow search.
            raise

    async def outline(self, path: str) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        if not is_folder and language_of(top) is None:
            raise ValueError(
                f"outline cannot parse {top}. It knows Python, JavaScript, TypeScript, Go, Rust, Java, C, "
                "Bash, JSON, TOML and YAML. Use grep or read_file."
            )
        overlay, encodings = self._changeset.overlay(), self._changeset.encodings.everything()

        def work(stop: threading.Event) -> dict[str, Any]:
            listing, crew, texts, shelves = self._sources(
                top, is_folder, overlay, encodings, language_of, stop
            )
            found: list[Definition] = []
            flawed = defaultdict[str, list[str]](list)
            skipped = Counter[str]()
            for file, text in chain(texts, chain.from_iterable(map(crew.corpus.texts, shelves))):
                if stop.is_set():
                    raise Stopped
                if isinstance(text, str) or len(text) > LARGEST_SOURCE:
                    skipped[text if isinstance(text, str) else "large"] += 1
                    continue
                try:
                    more, whole = apart(outline, file, language_of(file), text.decode(), MOST_MATCHES + 1)
                except Unparsed as reason:
                    flawed[f"Skipped as {reason}"].append(file)
                    continue
                found += more
                if not whole:
                    flawed["Definitions may be missing where the syntax was not understood"].append(file)
                if len(found) > MOST_MATCHES:
                    break
            found.sort(key=itemgetter("path"))
            notes = [f"{what}: {first_few(paths, _MOST_NAMED)}." for what, paths in flawed.items()]
            return _result("definitions", found, listing, [*_about(skipped), *notes])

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
        return composed(pattern).removeprefix(composed(self._paths.absolute(top)) + "/")

    def _filter(self, glob: str | None, top: str, is_folder: bool) -> Wanted | None:
        if not glob or not is_folder:
            return None
        pattern = self._relative(glob.removeprefix("!"), top)
        # With a folder to search in, models write the glob from the root as often as from that folder.
        start = "" if top and not top.startswith("/") and pattern.startswith(composed(top) + "/") else top
        matches = Glob(pattern, start, anywhere=True).matches
        return (lambda path: not matches(path)) if glob.startswith("!") else matches

    def _sources(
        self,
        top: str,
        is_folder: bool,
        overlay: Overlay,
        encodings: Mapping[str, ByDigest],
        wanted: Wanted | None,
        stop: threading.Event,
    ) -> tuple[Listing | None, SearchPool, list[tuple[str, Text]], list[Shelf]]:
        """The files to look in: as texts those that are named, staged or of a known encoding, and the others
        by folder."""
        listing = self._index.view(top, overlay, stop) if is_folder else None
        crew = self._crews.current()  # Only now, since listing may have found more secrets.

        def text_of(path: str) -> Text:
            version = self._version(path, overlay)
            if isinstance(version, str):
                return version
            return crew.corpus.text_of(path, as_utf8(version, encodings.get(path, {})))

        if listing is None:
            return None, crew, [(top, text_of(top))], []
        singled_out = overlay.keys() | encodings.keys()
        texts: list[tuple[str, Text]] = []
        shelves = []
        for folder in listing.folders.values():
            paths = tuple(filter(wanted, folder.files)) if wanted else folder.files
            if singled_out and not singled_out.isdisjoint(paths):
                texts += [(path, text_of(path)) for path in paths if path in singled_out]
                paths = tuple(path for path in paths if path not in singled_out)
            voucher = folder.serial if folder.watched else 0
            for start in range(0, len(paths), _SHELF):
                shelves.append(Shelf(folder.path, folder.inode, voucher, paths[start : start + _SHELF]))
        return listing, crew, texts, shelves

    def _version(self, path: str, overlay: Overlay) -> Version | Skipped:
        try:
            version = overlay.get(path) or disk.load(self._paths.root, path, LARGEST_SEARCHED)
        except disk.TooLarge:
            return "large"
        except OSError:
            return "unreadable"
        return version or "unreadable"

    def _about_encodings(
        self, found: list[dict[str, Any]], overlay: Overlay, encodings: Mapping[str, ByDigest]
    ) -> list[str]:
        """Names the encodings of the first files whose matches would read otherwise in another."""
        paths = dict.fromkeys(match["path"] for match in found if not match["text"].isascii())
        named = []
        for path in islice(paths, _MOST_REREAD):
            if isinstance(version := self._version(path, overlay), str):
                continue
            known = encodings[path].get(version.digest) if path in encodings else None
            if (content := decode(version.data, known)) and content.codec != "utf-8":
                named.append(f"{path} ({content.codec})")
        return [f"Not UTF-8: {first_few(named, _MOST_NAMED)}."] if named else []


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
