"""The tools that look through many files: glob, grep and outline."""

import asyncio
import re
import stat
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from greenroom.core.text.content import decode
from greenroom.core.text.strings import composed, first_few
from greenroom.core.workspace.changes.changeset import Changeset
from greenroom.core.workspace.changes.encodings import ByDigest, as_utf8
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.fs.threads import Stopped, stoppable
from greenroom.core.workspace.index.file_index import MOST_ENTRIES, FileIndex, Listing
from greenroom.core.workspace.search.corpus import LARGEST_SEARCHED, FileBatch, FileText, SkipReason
from greenroom.core.workspace.search.globs import Glob
from greenroom.core.workspace.search.grep import FileResult, Grep, GrepQuery
from greenroom.core.workspace.search.pool import SearchPool, SearchPools
from greenroom.core.workspace.search.translation import LINE_ENDINGS_NOTE
from greenroom.core.workspace.syntax.grammars import KNOWN_LANGUAGES, LARGEST_SOURCE, language_of
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated
from greenroom.core.workspace.syntax.outline import Definition, outline
from greenroom.core.workspace.tools.context_lines import Match, with_context
from greenroom.core.workspace.tools.reading import missing

MAX_MATCHES = 10_000
_MAX_LINES = 1_000_000
"""Of matches and their context together."""
_FILES_PER_BATCH = 64
_MAX_NAMED_IN_NOTE = 5
_MAX_REREAD = 20
_IGNORED_HINT = "To look in an ignored folder, name it with 'path'."

Overlay = Mapping[str, Version | None]
PathFilter = Callable[[str], object]
_GREP_DIALECT = re.compile(r"\w\\[|>]|\\<\w")
_REASONS = {
    "binary": "binary",
    "large": "too large",
    "secret": "secret (read_file asks the user)",
    "unreadable": "unreadable",
}


class _Sources(NamedTuple):
    """The files that one search looks in."""

    listing: Listing | None
    """None if the search is of one file."""
    pool: SearchPool
    texts: list[tuple[str, FileText]]
    """The files that are named, staged or of a known encoding, already read."""
    batches: list[FileBatch]
    """The others."""
    text_of: Callable[[str], FileText]
    """Reads any one file, and masks it fully."""


class SearchTools:
    """One session's `glob`, `grep` and `outline`. They see its staged edits, and only masked text."""

    def __init__(self, paths: Paths, index: FileIndex, pools: SearchPools, changeset: Changeset) -> None:
        self._paths = paths
        self._index = index
        self._pools = pools
        self._changeset = changeset

    async def glob(self, pattern: str, path: str | None = None) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        if not is_folder:
            raise NotADirectoryError(f"{top} is a file. 'path' names the folder to search in.")
        pattern = self._relative(pattern, top)
        wanted = Glob(pattern, top)
        overlay = self._changeset.overlay()

        def work(stop: threading.Event) -> dict[str, Any]:
            listing = self._index.view(top, overlay, stop)
            found = wanted.select(listing.paths)
            notes = []
            if not found:
                deeper = Glob(f"**/{pattern}", top).select(listing.paths)
                if deeper:
                    notes.append(f"'**/{pattern}' would match {len(deeper):,} in deeper folders.")
                else:
                    notes.append(f"Only files match. {_IGNORED_HINT}")
            return _result("matches", found, listing, notes)

        return await stoppable(work)

    async def grep(
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        case_insensitive: bool = False,
        context: int = 0,
        after: int | None = None,
    ) -> dict[str, Any]:
        lines_after = context if after is None else after
        if min(context, lines_after) < 0:
            raise ValueError("context and after are numbers of lines, from 0.")
        most = max(1, min(MAX_MATCHES, _MAX_LINES // (context + 1 + lines_after)))
        top, is_folder = await self._target(path)
        overlay = self._changeset.overlay()
        encodings = self._changeset.encodings.everything()

        def work(stop: threading.Event) -> dict[str, Any]:
            wanted = self._filter(glob, top, is_folder)
            listing, pool, texts, batches, text_of = self._sources(
                top, is_folder, overlay, encodings, wanted, stop
            )
            grep = Grep(GrepQuery(pattern, case_insensitive, most + 1), pool.corpus, stop)
            results = chain(grep.search_texts(texts), pool.search(grep, batches))
            found, skipped, cut = _collect(results, most)
            if context or lines_after:
                found = list(with_context(found, context, lines_after, text_of))
            notes = [*_skipped_notes(skipped), *self._encoding_notes(found, overlay, encodings)]
            if glob and not (texts or batches):
                notes.append(
                    f"No file matches the glob {glob!r}. Write one such as '*.{{py,md}}'. {_IGNORED_HINT}"
                )
            elif not found and _GREP_DIALECT.search(pattern):
                notes.append(r"In a Python regex, \|, \< and \> are plain characters. Use | and \b.")
            if grep.matcher.pattern.mentions_carriage_return:
                notes.append(LINE_ENDINGS_NOTE)
            return _result("matches", found, listing, notes, cut)

        try:
            return await stoppable(work)
        except (asyncio.CancelledError, TimeoutError):
            self._pools.release()  # Nothing else stops a worker in the middle of a slow search.
            raise

    async def outline(self, path: str) -> dict[str, Any]:
        top, is_folder = await self._target(path)
        if not is_folder and language_of(top) is None:
            raise ValueError(
                f"outline cannot parse {top}. It knows {KNOWN_LANGUAGES}. Use grep or read_file."
            )
        overlay = self._changeset.overlay()
        encodings = self._changeset.encodings.everything()

        def work(stop: threading.Event) -> dict[str, Any]:
            listing, pool, texts, batches, _ = self._sources(
                top, is_folder, overlay, encodings, language_of, stop
            )
            found: list[Definition] = []
            problems = defaultdict[str, list[str]](list)
            skipped = Counter[str]()
            for file, text in chain(texts, chain.from_iterable(map(pool.corpus.texts, batches))):
                if stop.is_set():
                    raise Stopped
                if isinstance(text, str):
                    skipped[text] += 1
                    continue
                if len(text) > LARGEST_SOURCE:
                    skipped["large"] += 1
                    continue
                try:
                    more, whole = run_isolated(
                        outline, file, language_of(file), text.decode(), MAX_MATCHES + 1
                    )
                except Unparsed as reason:
                    problems[f"Skipped as {reason}"].append(file)
                    continue
                found += more
                if not whole:
                    problems["Definitions may be missing where the syntax was not understood"].append(file)
                if len(found) > MAX_MATCHES:
                    break
            found.sort(key=itemgetter("path"))
            notes = [f"{what}: {first_few(paths, _MAX_NAMED_IN_NOTE)}." for what, paths in problems.items()]
            return _result("definitions", found, listing, [*_skipped_notes(skipped), *notes])

        return await stoppable(work)

    async def _target(self, given: str | None) -> tuple[str, bool]:
        """The resolved path, and whether it is a folder."""
        path = self._changeset.resolve(given or ".")
        if self._changeset.holds_folder(path):
            return path, True
        staged_to_exist = self._changeset.staged_to_exist(path)
        if staged_to_exist:
            return path, False
        if staged_to_exist is None:
            status = disk.status_of(self._paths.root, path)
            if status:
                return path, stat.S_ISDIR(status.st_mode)
        raise await missing(path, self._index)

    def _relative(self, pattern: str, top: str) -> str:
        return composed(pattern).removeprefix(composed(self._paths.absolute(top)) + "/")

    def _filter(self, glob: str | None, top: str, is_folder: bool) -> PathFilter | None:
        if not glob or not is_folder:
            return None
        pattern = self._relative(glob.removeprefix("!"), top)
        # With a folder to search in, models write the glob from the root as often as from that folder.
        start = top
        if top and not top.startswith("/") and pattern.startswith(composed(top) + "/"):
            start = ""
        matches = Glob(pattern, start, anywhere=True).matches
        if glob.startswith("!"):
            return lambda path: not matches(path)
        return matches

    def _sources(
        self,
        top: str,
        is_folder: bool,
        overlay: Overlay,
        encodings: Mapping[str, ByDigest],
        wanted: PathFilter | None,
        stop: threading.Event,
    ) -> _Sources:
        listing = None
        if is_folder:
            listing = self._index.view(top, overlay, stop)
        pool = self._pools.current()  # Only now, since listing may have found more secrets.

        def text_of(path: str) -> FileText:
            version = self._version(path, overlay)
            if isinstance(version, str):
                return version
            return pool.corpus.text_of(path, as_utf8(version, encodings.get(path, {})))

        if listing is None:
            return _Sources(None, pool, [(top, text_of(top))], [], text_of)
        singled_out = overlay.keys() | encodings.keys()
        texts: list[tuple[str, FileText]] = []
        batches = []
        for folder in listing.folders.values():
            paths = folder.files
            if wanted:
                paths = tuple(filter(wanted, paths))
            if singled_out and not singled_out.isdisjoint(paths):
                texts += [(path, text_of(path)) for path in paths if path in singled_out]
                paths = tuple(path for path in paths if path not in singled_out)
            serial = folder.serial if folder.watched else 0
            for start in range(0, len(paths), _FILES_PER_BATCH):
                batches.append(
                    FileBatch(folder.path, folder.inode, serial, paths[start : start + _FILES_PER_BATCH])
                )
        return _Sources(listing, pool, texts, batches, text_of)

    def _version(self, path: str, overlay: Overlay) -> Version | SkipReason:
        try:
            version = overlay.get(path) or disk.load(self._paths.root, path, LARGEST_SEARCHED)
        except disk.TooLarge:
            return "large"
        except OSError:
            return "unreadable"
        return version or "unreadable"

    def _encoding_notes(
        self, found: list[Match], overlay: Overlay, encodings: Mapping[str, ByDigest]
    ) -> list[str]:
        """Names the encodings of the first files whose matches would read otherwise in another."""
        paths = dict.fromkeys(match["path"] for match in found if not match["text"].isascii())
        named = []
        for path in islice(paths, _MAX_REREAD):
            version = self._version(path, overlay)
            if isinstance(version, str):
                continue
            known = None
            if path in encodings:
                known = encodings[path].get(version.digest)
            content = decode(version.data, known)
            if content and content.codec != "utf-8":
                named.append(f"{path} ({content.codec})")
        if not named:
            return []
        return [f"Not UTF-8: {first_few(named, _MAX_NAMED_IN_NOTE)}."]


def _collect(results: Iterable[FileResult], most: int) -> tuple[list[Match], Counter[str], str]:
    """The first `most` matches by path, the counts of skipped files, and what to say if there are more."""
    found: list[Match] = []
    skipped = Counter[str]()
    cut = ""
    for file, lines in results:
        if isinstance(lines, str):
            skipped[lines] += 1
            continue
        found += [{"path": file, "line": number, "text": line} for number, line in lines]
        if len(found) > most:
            cut = (
                f"There are more than {most:,}. Left out are {file} from line {found[most]['line']} on, and the "
                "files not yet searched. Narrow the pattern, or search in parts with 'path' or 'glob'."
            )
            break
    return sorted(found[:most], key=itemgetter("path")), skipped, cut


def _skipped_notes(skipped: Counter[str]) -> list[str]:
    counts = [f"{skipped[kind]:,} {reason}" for kind, reason in _REASONS.items() if skipped[kind]]
    if not counts:
        return []
    return [f"Files skipped: {', '.join(counts)}."]


def _result(
    key: str, found: list[Any], listing: Listing | None, notes: list[str], cut: str = ""
) -> dict[str, Any]:
    partial = listing is not None and not listing.complete
    if partial:
        notes.append(f"Only the first {MOST_ENTRIES:,} files were looked at. Name a folder with 'path'.")
    if len(found) > MAX_MATCHES:
        cut = f"There are more than {MAX_MATCHES:,}. Narrow the search."
    if cut:
        notes.append(cut)
    kept = found[:MAX_MATCHES]
    result = {key: kept, "count": len(kept), "truncated": partial or bool(cut)}
    if notes:
        result["note"] = " ".join(notes)
    return result
