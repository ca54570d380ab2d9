"""Working out what a command did, from the baseline's states before and after it."""

import os
import stat
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from greenroom.core.approval import FileChange
from greenroom.core.events import FilesChanged, FolderChange, Loss, RefChange, UncopiedChange
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.strings import first_few, native
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.paths import parent, parents
from greenroom.core.workspace.undo.baseline import generated, refs
from greenroom.core.workspace.undo.baseline.baseline import LARGEST_DIFFED, Baseline
from greenroom.core.workspace.undo.baseline.birth import existed_at
from greenroom.core.workspace.undo.baseline.path_state import PathState, decompress
from greenroom.core.workspace.undo.baseline.scanner import split_ref_key
from greenroom.core.workspace.undo.describing import MOST_NAMED, Describer
from greenroom.core.workspace.undo.recording.attribution import CLOCK_TICK_NS, Attribution
from greenroom.core.workspace.undo.uncopied import describe_uncopied

MOST_CHANGED_FILES = 10_000

Pairs = Mapping[str, tuple[PathState, PathState]]
"""By path, its state before a command and after it."""


@dataclass
class Effects:
    """What one command did, and what the session must store in order to take that back."""

    files: list[FileChange] = field(default_factory=list)
    left_alone: list[FileChange] = field(default_factory=list)
    folders: list[FolderChange] = field(default_factory=list)
    refs: list[RefChange] = field(default_factory=list)
    uncopied: list[UncopiedChange] = field(default_factory=list)
    lost: list[Loss] = field(default_factory=list)
    irreversible: list[str] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    """The compressed earlier versions, by digest."""
    replaced: list[str] = field(default_factory=list)
    """The paths that now name another inode."""

    def event(self, call_id: str, *, by_job: bool) -> FilesChanged | None:
        event = FilesChanged(
            call_id,
            tuple(self.files),
            tuple(self.irreversible),
            folders=tuple(self.folders),
            refs=tuple(self.refs),
            uncopied=tuple(self.uncopied),
            lost=tuple(self.lost),
            left_alone=tuple(self.left_alone),
            by_job=by_job,
            origins_checked=True,
        )
        if event == FilesChanged(call_id, (), by_job=by_job, origins_checked=True):
            return None
        return event


class EffectFinder:
    """Sorts the states that changed during one command into `Effects`."""

    def __init__(self, root: str, pairs: Pairs, began: int, attribution: Attribution) -> None:
        self._root = root
        self._pairs = pairs
        self._began = began
        self._attribution = attribution
        self._known_inodes = {old.inode for old, _ in pairs.values()}
        self._effects = Effects()
        self._notes: defaultdict[str, list[str]] = defaultdict(list)
        """Paths, by what is to be said of them."""
        self._changed: list[str] = []
        self._doubtful: set[str] = set()

    def find(self, baseline: Baseline, secrets: Secrets, room: int) -> Effects:
        """`room` is the number of bytes of earlier versions that the session can take."""
        for path, (old, new) in sorted(self._pairs.items()):
            if "ref" in (old.kind, new.kind):
                self._ref(path, old, new)
            elif path.endswith("/"):
                self._folder(path[:-1], old, new)
            elif _differs(old, new):
                self._file(path, old, new)
        if self._changed:
            secrets.refresh()  # The command may have written a new secret, and a copy of it.
            self._describe_files(self._within_limits(room), baseline, Describer(secrets))
        effects = self._effects
        effects.irreversible += [
            f"{what}: {first_few(paths, MOST_NAMED)}" for what, paths in self._notes.items()
        ]
        effects.irreversible += [*describe_uncopied(effects.uncopied), *refs.describe_refs(effects.refs)]
        return effects

    def _file(self, path: str, old: PathState, new: PathState) -> None:
        if not new.kind and self._is_still_there(path, folder=False):
            return
        owner = self._attribution.owner(path, new)
        if owner == "other":
            return
        if self._attribution.is_after_the_end(self._changed_by(path, new)):
            self._notes["changes that may have been made after the command had ended"].append(path)
            self._doubtful.add(path)
        elif owner == "unknown":
            self._notes["changes that another Greenroom's command may have made"].append(path)
            self._doubtful.add(path)
        elif owner == "perhaps the user":
            self._notes["changes that your own command may have made"].append(path)
            self._doubtful.add(path)
        elif new.kind and new.inode not in self._known_inodes and self._is_older_than_command(path):
            self._notes["files that came from where undo has no copy"].append(path)
            self._doubtful.add(path)
        self._changed.append(path)

    def _folder(self, path: str, old: PathState, new: PathState) -> None:
        if old == new or self._attribution.owner(path, new) == "other":
            return
        if not new.kind and old.kind != "repository" and self._is_still_there(path, folder=True):
            return
        came_or_went = {old.kind, new.kind} == {"", "folder"}
        if came_or_went or (old.mode and new.mode and old.mode != new.mode):
            self._effects.folders.append(FolderChange(path, old.mode, new.mode))
        elif os.path.basename(path) not in generated.CACHES:
            self._uncopied_folder(path, old, new)

    def _uncopied_folder(self, path: str, old: PathState, new: PathState) -> None:
        was_replaced = old.kind == new.kind == "repository"
        if old.kind and new.kind and not was_replaced:  # It is the same folder, and only counts differently.
            return
        for state, made in ((old, False), (new, True)):
            match state.kind:
                case "repository" | "generated" | "unread" as kind:
                    self._effects.uncopied.append(UncopiedChange(path, kind, made))

    def _ref(self, key: str, old: PathState, new: PathState) -> None:
        repository, name = split_ref_key(key)
        was, now = self._pairs.get(f"{parent(key)}/", (PathState(), PathState()))
        is_another_repository = was != now
        if is_another_repository or old.content == new.content:
            return
        if name == refs.HEAD and not (old.content and new.content):
            return
        if self._attribution.owner(key, new) != "other":
            self._effects.refs.append(RefChange(repository, name, old.content, new.content))

    def _within_limits(self, room: int) -> Pairs:
        """The changes that fit in one event. Earlier versions get the room, the smallest first."""
        ranked = sorted(
            self._changed, key=lambda path: (not self._pairs[path][0].kind, self._pairs[path][0].size)
        )
        excess = ranked[MOST_CHANGED_FILES:]
        if excess:
            self._notes[f"changes beyond the first {MOST_CHANGED_FILES:,} files of one command"] += excess
            if self._pairs[excess[0]][0].kind:
                self._effects.lost.append(Loss(excess[0]))
        pairs = {}
        for path in ranked[:MOST_CHANGED_FILES]:
            old, new = self._pairs[path]
            if old.content:
                room -= old.size
            if room < 0:
                old = old._replace(content="")
            pairs[path] = old, new
        return pairs

    def _describe_files(self, pairs: Pairs, baseline: Baseline, describer: Describer) -> None:
        """Only earlier versions are stored. A later one needs no copy until an undo replaces it."""
        earlier = baseline.contents({old.content for old, _ in pairs.values()})
        diffed = {new.content for _, new in pairs.values() if new.size <= LARGEST_DIFFED and not new.ignored}
        later = baseline.contents(diffed)
        damaged = set()
        for path, (old, new) in sorted(pairs.items()):
            before = decompress(old.version, earlier.get(old.content))
            after = decompress(new.version, later.get(new.content))
            if before:
                self._effects.contents[old.content] = earlier[old.content]
            elif old.content:
                damaged.add(old.content)
                old = old._replace(content="")
            latest = new if new.kind else old
            change = describer.change(
                path, before, after, names=(old.version, new.version), ignored=latest.ignored
            )
            if path in self._doubtful:
                self._effects.left_alone.append(change)
            else:
                self._effects.files.append(change)
            if new.kind and old.inode != new.inode:
                self._effects.replaced.append(path)
        if damaged:
            baseline.forget(damaged)

    def _is_still_there(self, path: str, *, folder: bool) -> bool:
        """Whether an entry has only gone out of view, such as into a folder that was closed."""
        try:
            status = disk.status_of(self._root, path)
        except OSError:
            return True
        return status is not None and stat.S_ISDIR(status.st_mode) == folder

    def _is_older_than_command(self, path: str) -> bool:
        return existed_at(os.path.join(self._root, native(path)), self._began - CLOCK_TICK_NS)

    def _changed_by(self, path: str, new: PathState) -> int:
        """The latest time at which a change can have been made. A deletion leaves its time on the folder."""
        if new.kind:
            return abs(new.changed)
        for folder in (*parents(path), ""):
            with suppress(OSError):
                if status := disk.status_of(self._root, folder):
                    return status.st_ctime_ns
        return 0


def _differs(old: PathState, new: PathState) -> bool:
    if old.content and new.content:
        return old.version != new.version
    return (old.mode, old.identity) != (new.mode, new.identity)
