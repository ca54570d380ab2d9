"""A short map of a project's files, so that a model need not spend its first turn on finding its way."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from greenroom.core.text.strings import counted, first_few

_BUDGET = 1_800
"""Characters for the folders whose files are named. A line on the others comes on top."""
_MOST_NAMES = 40
_MOST_OTHERS = 14
_SIDE_FOLDERS = {
    *("test", "tests", "__tests__", "spec", "testdata", "fixtures", "benchmarks", "bench"),
    *("doc", "docs", "examples", "assets", "static", "locale", "locales", "migrations", "vendor"),
}


def project_map(paths: Iterable[str]) -> str:
    """The files of as many folders as fit, source before tests and docs, and a count of the rest."""
    names = defaultdict[str, list[str]](list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        names[folder].append(name)
    if not names:
        return "The folder is empty."
    lines = {}
    others = Counter[str]()
    room = _BUDGET
    for folder in sorted(names, key=_rank):
        line = f"{folder or '.'}/: {first_few(sorted(names[folder], key=_is_hidden), _MOST_NAMES)}"
        if len(line) < room and not _is_hidden(folder):
            lines[folder] = line
            room -= len(line) + 1
        else:
            others[_first_unlisted(folder, lines)] += len(names[folder])
    listed = [lines[folder] for folder in sorted(lines)]
    if others:
        counts = [f"{folder or '.'}/ ({counted(count, 'file')})" for folder, count in others.most_common()]
        listed.append(f"Also {first_few(counts, _MOST_OTHERS)}")
    return "\n".join(listed)


def _rank(folder: str) -> tuple[bool, bool, int, str]:
    parts = folder.split("/")
    return bool(folder), not _SIDE_FOLDERS.isdisjoint(parts), len(parts), folder


def _is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def _first_unlisted(folder: str, listed: dict[str, str]) -> str:
    """The highest folder on the way to this one whose files are not named."""
    parts = folder.split("/")
    for depth in range(1, len(parts)):
        above = "/".join(parts[:depth])
        if above not in listed and not any(other.startswith(f"{above}/") for other in listed):
            return above
    return folder
