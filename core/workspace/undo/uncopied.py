"""Folders of which undo keeps no copy: saying that one came or went, and whether that lost anything."""

from collections import defaultdict
from collections.abc import Iterable

from greenroom.core.events import Loss, UncopiedChange
from greenroom.core.text.strings import first_few
from greenroom.core.workspace.fs.paths import parent
from greenroom.core.workspace.undo.describing import MOST_NAMED

_WORDS = {
    ("repository", True): "a git repository was made in",
    ("repository", False): "a git repository was removed from",
    ("generated", True): "dependency or build folders were made",
    ("generated", False): "dependency or build folders were removed",
    ("unread", True): "folders that undo cannot look into were made",
    ("unread", False): "folders of which undo has no copy were removed",
}


def describe_uncopied(changes: Iterable[UncopiedChange]) -> list[str]:
    """One sentence for each kind of change."""
    places = defaultdict(list)
    for change in changes:
        place = change.path
        if change.kind == "repository":
            place = parent(change.path) or "the workspace"
        places[_WORDS[change.kind, change.made]].append(place)
    return [f"{words}: {first_few(paths, MOST_NAMED)}" for words, paths in places.items()]


def net_uncopied(changes: Iterable[UncopiedChange]) -> list[UncopiedChange]:
    """What several commands did in all. A folder that came and went, or output that was rebuilt, is left out."""
    by_path = defaultdict(list)
    for change in changes:
        by_path[change.path].append(change)
    net = []
    for history in by_path.values():
        first = history[0]
        last = history[-1]
        was_removed = not first.made
        if was_removed and last.made and first.kind == "generated":
            continue
        if was_removed:
            net.append(first)
        if last.made:
            net.append(last)
    return net


def losses_among(changes: Iterable[UncopiedChange]) -> list[Loss]:
    return [Loss(change.path, certain=change.kind != "generated") for change in changes if not change.made]
