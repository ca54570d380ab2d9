"""A short map of a project's files, so that a model need not spend its first turn on finding its way."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from greenroom.core.text.strings import counted, first_few

_BUDGET = 1_200
"""Characters for the folders whose files are named. A line on the others comes on top."""
_MOST_NAMES = 80
_MOST_OTHERS = 10
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec"}
_SIDE_FOLDERS = {
    *_TEST_FOLDERS,
    *("testdata", "fixtures", "benchmarks", "bench", "doc", "docs", "examples"),
    *("assets", "static", "locale", "locales", "migrations", "vendor"),
}


def project_map(paths: Iterable[str]) -> str:
    """The files of as many folders as fit, source before tests, and a count of the rest but for hidden ones."""
    names = defaultdict[str, list[str]](list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        if "/." not in f"/{path}":
            names[folder].append(name)
    if not names:
        return "There are none, or only hidden ones."
    lines = {}
    others = Counter[str]()
    room = _BUDGET
    for folder in sorted(names, key=_rank):
        line = f"{folder or '.'}/: {first_few(names[folder], _MOST_NAMES)}"
        if len(line) < room and _is_worth_listing(folder):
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


def _is_worth_listing(folder: str) -> bool:
    """Of the side folders only that of the tests is, and not what lies below it."""
    *above, name = folder.split("/")
    return _SIDE_FOLDERS.isdisjoint(above) and (name in _TEST_FOLDERS or name not in _SIDE_FOLDERS)


def _first_unlisted(folder: str, listed: dict[str, str]) -> str:
    """The highest folder on the way to this one whose files are not named."""
    parts = folder.split("/")
    for depth in range(1, len(parts)):
        above = "/".join(parts[:depth])
        if above not in listed and not any(other.startswith(f"{above}/") for other in listed):
            return above
    return folder
