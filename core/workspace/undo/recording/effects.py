"""Working out what a command did, from the baseline's states before and after it."""

import os
import stat
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from greenroom.core.approval import FileChange
from greenroom.core.events import FilesChanged, FolderChange, Loss, RefChange
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.strings import first_few, native
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.paths import parent
from greenroom.core.workspace.undo.baseline import generated, refs
from greenroom.core.workspace.undo.baseline.baseline import LARGEST_DIFFED, Baseline
from greenroom.core.workspace.undo.baseline.birth import birth_time
from greenroom.core.workspace.undo.baseline.path_state import PathState, decompress
from greenroom.core.workspace.undo.baseline.scanner import split_ref_key
from greenroom.core.workspace.undo.describing import MOST_NAMED, Describer
from greenroom.core.workspace.undo.recording.attribution import CLOCK_TICK_NS, Attribution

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
            lost=tuple(self.lost),
            left_alone=tuple(self.left_alone),
            by_job=by_job,
        )
        return None if event == FilesChanged(call_id, (), by_job=by_job) else event


class EffectFinder:
    """Sorts the states that changed during one command into `Effects`."""

    def __init__(self, root: str, pairs: Pairs, began: int, attribution: Attribution) -> None:
        self._root, self._pairs, self._began, self._attribution = root, pairs, began, attribution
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
            self._describe_files(baseline, Describer(secrets), room)
        effects = self._effects
        effects.irreversible += [
            f"{what}: {first_few(paths, MOST_NAMED)}" for what, paths in self._notes.items()
        ]
        effects.irreversible += refs.describe_refs(effects.refs).values()
        return effects

    def _file(self, path: str, old: PathState, new: PathState) -> None:
        if not new.kind and self._is_still_there(path, folder=False):
            return
        owner = self._attribution.owner(path, new)
        if owner == "other":
            return
        if owner == "later":
            self._notes["changes to files that were saved after the command had ended"].append(path)
            self._doubtful.add(path)
        elif owner == "unknown":
            self._notes["changes that another Greenroom's command may have made"].append(path)
            self._doubtful.add(path)
        elif new.kind and new.inode not in self._known_inodes and self._is_older_than_command(path):
            self._notes["files that came from where undo has no copy"].append(path)
            self._doubtful.add(path)
        self._changed.append(path)

    def _folder(self, path: str, old: PathState, new: PathState) -> None:
        if not new.kind and self._is_still_there(path, folder=True):
            return
        kinds = {old.kind, new.kind}
        if old.kind == new.kind and old.mode == new.mode:
            return
        if self._attribution.owner(path, new) == "other":
            return
        if "repository" in kinds:
            verb = "made in" if new.kind else "removed from"
            self._notes[f"a git repository was {verb}"].append(parent(path) or "the workspace")
            if not new.kind:
                self._effects.lost.append(Loss(path))
        elif kinds == {"generated", ""}:
            if os.path.basename(path) not in generated.CACHES:
                verb = "made" if new.kind else "removed"
                self._notes[f"dependency or build folders were {verb}"].append(path)
                if not new.kind:
                    self._effects.lost.append(Loss(path, certain=False))
        elif (old.kind, new.kind) == ("unread", ""):
            self._notes["folders of which undo has no copy were removed"].append(path)
            self._effects.lost.append(Loss(path))
        elif (old.kind, new.kind) == ("", "unread"):
            self._notes["folders that undo cannot look into were made"].append(path)
        elif old.mode != new.mode and all(state.mode or not state.kind for state in (old, new)):
            self._effects.folders.append(FolderChange(path, old.mode, new.mode))

    def _ref(self, key: str, old: PathState, new: PathState) -> None:
        repository, name = split_ref_key(key)
        was, now = self._pairs.get(f"{parent(key)}/", (PathState(), PathState()))
        came_or_went = was.kind != now.kind
        if came_or_went or old.content == new.content or self._attribution.owner(key, new) == "other":
            return
        if name == refs.HEAD and not (old.content and new.content):
            return
        self._effects.refs.append(RefChange(repository, name, old.content, new.content))
        if name.startswith(refs.STASH) and not new.content:
            self._effects.lost.append(Loss("a stash", size=0))

    def _describe_files(self, baseline: Baseline, describer: Describer, room: int) -> None:
        """Earlier versions get the room, the smallest first. A new file needs no copy until it is undone."""
        ranked = sorted(
            self._changed, key=lambda path: (not self._pairs[path][0].kind, self._pairs[path][0].size)
        )
        for path in ranked[MOST_CHANGED_FILES:]:
            self._notes[f"changes beyond the first {MOST_CHANGED_FILES:,} files of one command"].append(path)
        if any(self._pairs[path][0].kind for path in ranked[MOST_CHANGED_FILES:]):
            self._effects.lost.append(Loss(ranked[MOST_CHANGED_FILES]))
        pairs = {path: self._pairs[path] for path in ranked[:MOST_CHANGED_FILES]}
        for path, (old, new) in pairs.items():
            room -= old.size if old.content else 0
            if room < 0:
                pairs[path] = old._replace(content=""), new
        earlier = baseline.contents({old.content for old, _ in pairs.values()})
        diffed = {new.content for _, new in pairs.values() if new.size <= LARGEST_DIFFED and not new.ignored}
        later = baseline.contents(diffed)
        damaged = set()
        for path, (old, new) in sorted(pairs.items()):
            before = decompress(old.version, earlier.get(old.content)) if old.content else None
            if before:
                self._effects.contents[old.content] = earlier[old.content]
            elif old.content:
                damaged.add(old.content)
                old = old._replace(content="")
            after = decompress(new.version, later.get(new.content)) if new.content in later else None
            change = describer.change(
                path,
                before,
                after,
                names=(old.version, new.version),
                ignored=(new if new.kind else old).ignored,
            )
            (self._effects.left_alone if path in self._doubtful else self._effects.files).append(change)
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
        try:
            return birth_time(os.path.join(self._root, native(path))) < self._began - CLOCK_TICK_NS
        except OSError:
            return False


def _differs(old: PathState, new: PathState) -> bool:
    if old.content and new.content:
        return old.version != new.version
    return (old.mode, old.identity) != (new.mode, new.identity)
