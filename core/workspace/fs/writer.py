"""Writing several files, all or none.

Every new content is first synced to a temporary file beside its place, so that what can fail does so before
anything has changed. The names of those files follow from the plan, so running the same plan again after a
crash clears them away.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from greenroom.core.locks import take_lock
from greenroom.core.text.strings import native
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.activity import announce_writes
from greenroom.core.workspace.fs.disk import TEMPORARY, OpenFolder, Version, leaf, name_of
from greenroom.core.workspace.fs.paths import parent, parents, within

T = TypeVar("T")

_LOCK_WAIT = 5.0
_SYNCS_AT_ONCE = 16
_PAGE = 4096
"""A kill stops a write only between pages."""


@dataclass
class Write:
    """One file's change from the version that is expected on disk to a new one. None stands for no file."""

    path: str
    before: Version | None
    after: Version | None
    source: str = ""
    """A file that the plan deletes, and that can be linked here as it is."""
    detach: bool = False
    """Whether to part the file from its other hard links, in place of changing them too."""
    moved: bool = False
    """Whether its content goes elsewhere, so that it must still be there to be taken."""

    @property
    def largest(self) -> int:
        """A file of more bytes than this is neither of the two versions."""
        return max((len(version.data) for version in (self.before, self.after) if version), default=0)

    @property
    def temporary(self) -> str:
        return TEMPORARY + hashlib.sha256(self.path.encode()).hexdigest()[:16]


@dataclass
class Written:
    """The outcome of `write_all`."""

    paths: list[str] = field(default_factory=list)
    """The files that now have their new version, also those that had it already."""
    conflicts: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """The folders that were made."""


@dataclass
class _Step:
    write: Write
    status: os.stat_result | None
    temporary_folder: str | None = None
    """The folder that holds its temporary file."""

    @property
    def in_place(self) -> bool:
        before = self.write.before
        after = self.write.after
        files = before and after and not before.is_link and not after.is_link
        return bool(files and self.status and self.status.st_nlink > 1 and not self.write.detach)


def write_all(
    root: str, plan: Sequence[Write], *, recovering: bool = False, dry_run: bool = False
) -> Written:
    """With a conflict nothing is written, unless `recovering`: then the other files are."""
    with _locked(root):
        result = Written()
        steps = []
        deleted = {write.path for write in plan if write.after is None}
        for write in plan:
            if not dry_run:
                _clear_temporary(root, write)
            state = _state(root, write, deleted, recovering)
            if isinstance(state, _Step):
                steps.append(state)
            if state:
                result.paths.append(write.path)
            else:
                result.conflicts.append(write.path)
        if result.conflicts and not recovering:
            return Written(conflicts=result.conflicts)
        if dry_run:
            return result
        _refuse_rival_links(steps)
        announce_writes(root, {step.write.path: name_of(step.write.after) for step in steps})
        try:
            for step in steps:
                _prepare(root, step, deleted)
            _each(partial(_sync_temporary, root), steps)
            # Syncing takes long enough for the user to save a file meanwhile.
            if late := [step.write.path for step in steps if _changed_meanwhile(root, step)]:
                return Written(conflicts=late)
            _commit(root, steps, result.folders)
        finally:
            for step in steps:
                if step.temporary_folder is not None:
                    _clear_temporary(root, step.write)
        return result


def rename(root: str, source: str, destination: str, version: str) -> None:
    """Move one file to a free name without reading it. `version` is what it is called in events."""
    announce_writes(root, {source: "", destination: version})
    with _naming(destination):
        _make_folders(root, destination, [])
        if disk.status_of(root, destination):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        with OpenFolder(root, parent(source)) as old, OpenFolder(root, parent(destination)) as new:
            os.rename(leaf(source), leaf(destination), src_dir_fd=old, dst_dir_fd=new)


def remove_if_empty(root: str, folder: str) -> None:
    with suppress(OSError), OpenFolder(root, parent(folder)) as above:
        os.rmdir(leaf(folder), dir_fd=above)


@contextmanager
def _locked(root: str) -> Iterator[None]:
    """Keeps two Greenrooms from writing at once. Any program can hold this lock, so the wait is bounded."""
    with OpenFolder(root, "") as folder:
        with suppress(OSError):  # Some network file systems have no locks.
            take_lock(folder, _LOCK_WAIT)
        yield


def _state(root: str, write: Write, deleted: set[str], recovering: bool) -> _Step | bool:
    """The step to take, or whether the file is already as it should become. False is a conflict."""
    status = disk.status_of(root, write.path)
    if status is None or stat.S_ISDIR(status.st_mode):
        if write.after is None:
            return recovering or not write.moved
        if write.before is not None:
            return False
        if status and _holds_others(root, write.path, deleted):
            return False
        if not status and _blocked(root, write.path, deleted):
            return False
        return _Step(write, status)
    try:
        now = disk.load(root, write.path, write.largest)
    except (disk.TooLarge, OSError):
        return False
    if now == write.after:
        return True
    step = _Step(write, status)
    if now == write.before or (step.in_place and _torn(now, write)):
        return step
    return False


def _blocked(root: str, path: str, deleted: set[str]) -> bool:
    """Whether a file or a link stands where the path needs a folder."""
    for folder in parents(path):
        if status := disk.status_of(root, folder):
            return not stat.S_ISDIR(status.st_mode) and folder not in deleted
    return False


def _holds_others(root: str, folder: str, deleted: set[str]) -> bool:
    emptied = {path for path in deleted if within(path, folder)}
    return sum(len(names) for _, _, names in os.walk(os.path.join(root, native(folder)))) > len(emptied)


def _torn(now: Version | None, write: Write) -> bool:
    """Whether a crash cut short a rewrite in place, or its reversal: one version's start, the other's end."""
    if not (now and write.before and write.after):
        return False
    for start, rest in ((write.after.data, write.before.data), (write.before.data, write.after.data)):
        cut = 0
        while cut < len(start) and now.data.startswith(start[cut : cut + _PAGE], cut):
            cut = min(cut + _PAGE, len(start))
        if cut and now.data[cut:] == rest[cut:] and now.data != write.before.data:
            return True
    return False


def _refuse_rival_links(steps: Sequence[_Step]) -> None:
    """Two names of one file cannot get different contents: the later would silently undo the earlier."""
    seen: dict[tuple[int, int], Write] = {}
    for step in steps:
        if step.status and step.write.before and step.write.after and not step.write.detach:
            other = seen.setdefault((step.status.st_dev, step.status.st_ino), step.write)
            if other.after != step.write.after:
                raise OSError(
                    f"{other.path} and {step.write.path} are one file. Make all edits through one name."
                )


def _prepare(root: str, step: _Step, deleted: set[str]) -> None:
    write = step.write
    if write.after is None or step.in_place:
        return
    # Folders are made only once nothing can stop the plan, so the file waits in the nearest that exists.
    step.temporary_folder = next((path for path in parents(write.path) if _is_folder(root, path)), "")
    with _naming(write.path), OpenFolder(root, step.temporary_folder) as folder:
        if write.source in deleted:
            # A link keeps the file's identity: its times, attributes and other links.
            with suppress(OSError), OpenFolder(root, parent(write.source)) as origin:
                name = leaf(write.source)
                os.link(name, write.temporary, src_dir_fd=origin, dst_dir_fd=folder, follow_symlinks=False)
                return
        replaced = step.status if write.before else None
        _create(folder, write.temporary, write.after, leaf(write.path), replaced)


def _create(folder: int, name: str, version: Version, like: str, status: os.stat_result | None) -> None:
    if version.is_link:
        os.symlink(version.data, name, dir_fd=folder)
        return
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        file.write(version.data)
        file.flush()
        if status:
            with suppress(OSError):
                os.fchown(file.fileno(), status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
            _copy_attributes(folder, like, file.fileno())
            _outdate_bytecode(like, status, file.fileno())
        with suppress(PermissionError):  # FAT and some shared folders have no modes.
            os.fchmod(file.fileno(), stat.S_IMODE(version.mode))


def _outdate_bytecode(name: str, old: os.stat_result, file: int) -> None:
    """Python trusts its cache while a source keeps its size and its whole second. A script is that quick."""
    new = os.fstat(file)
    if name.endswith(".py") and new.st_size == old.st_size and int(new.st_mtime) <= int(old.st_mtime):
        os.utime(file, (new.st_atime, int(old.st_mtime) + 1))


def _copy_attributes(folder: int, name: str, to: int) -> None:
    if hasattr(os, "listxattr"):
        with suppress(OSError), open(os.open(name, disk.READ, dir_fd=folder), "rb", buffering=0) as source:
            for attribute in os.listxattr(source.fileno()):
                with suppress(OSError):
                    os.setxattr(to, attribute, os.getxattr(source.fileno(), attribute))


def _changed_meanwhile(root: str, step: _Step) -> bool:
    now = disk.status_of(root, step.write.path)
    then = step.status
    if now is None or then is None:
        return now is not then
    return not stat.S_ISDIR(now.st_mode) and disk.signature(now)[:3] != disk.signature(then)[:3]


def _commit(root: str, steps: Sequence[_Step], made: list[str]) -> None:
    touched: set[str] = set()
    begun: list[_Step] = []
    try:
        # Rewrites in place go first, since only they need more room. Deletions clear the way for the rest.
        for step in sorted(steps, key=lambda step: (not step.in_place, step.write.after is not None)):
            with _naming(step.write.path):
                begun.append(step)
                _carry_out(root, step, made)
            touched.add(parent(step.write.path))
        _each(partial(_sync_folder, root), [*touched | {parent(folder) for folder in made}])
    except OSError as error:
        if stuck := [step.write.path for step in reversed(begun) if not _put_back(root, step)]:
            raise OSError(f"{error} These files could not be put back: {', '.join(stuck)}.") from error
        for folder in reversed(made):
            remove_if_empty(root, folder)
        raise


def _carry_out(root: str, step: _Step, made: list[str]) -> None:
    write = step.write
    if write.after and step.status is None:
        _make_folders(root, write.path, made)
    elif step.status and stat.S_ISDIR(step.status.st_mode):
        for inner, _, _ in os.walk(os.path.join(root, native(write.path)), topdown=False):
            remove_if_empty(root, os.path.relpath(inner, root))
    with OpenFolder(root, parent(write.path)) as folder:
        if write.after is None:
            os.unlink(leaf(write.path), dir_fd=folder)
        elif step.temporary_folder is None:
            _rewrite(folder, leaf(write.path), write.after)
        else:
            with OpenFolder(root, step.temporary_folder) as waiting:
                os.rename(write.temporary, leaf(write.path), src_dir_fd=waiting, dst_dir_fd=folder)
            step.temporary_folder = None


def _rewrite(folder: int, name: str, version: Version) -> None:
    with open(os.open(name, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "wb") as file:
        file.write(version.data)
        file.truncate()
        if os.fstat(file.fileno()).st_mode != version.mode:
            os.fchmod(file.fileno(), stat.S_IMODE(version.mode))
        os.fsync(file.fileno())


def _put_back(root: str, step: _Step) -> bool:
    write = step.write
    try:
        status = disk.status_of(root, write.path)
        present = None
        if status and not stat.S_ISDIR(status.st_mode):
            present = disk.load(root, write.path, write.largest)
        if present != write.before:
            back = Write(write.path, write.after, write.before, detach=not step.in_place)
            reverse = _Step(back, status)
            _prepare(root, reverse, set())
            _carry_out(root, reverse, [])
    except (OSError, disk.TooLarge):
        _clear_temporary(root, write)
        return False
    return True


def _make_folders(root: str, path: str, made: list[str]) -> None:
    for folder in reversed(parents(path)):
        with OpenFolder(root, parent(folder)) as above, suppress(FileExistsError):
            os.mkdir(leaf(folder), dir_fd=above)
            made.append(folder)


def _is_folder(root: str, path: str) -> bool:
    status = disk.status_of(root, path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def _clear_temporary(root: str, write: Write) -> None:
    name = write.temporary
    for path in (*parents(write.path), ""):
        with suppress(OSError), OpenFolder(root, path) as folder:
            os.unlink(name, dir_fd=folder)


def _each(sync: Callable[[T], None], items: Sequence[T]) -> None:
    """Syncs that wait together share their flushes of the disk."""
    if len(items) < _SYNCS_AT_ONCE:
        for item in items:
            sync(item)
    else:
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
            list(pool.map(sync, items))


def _sync_temporary(root: str, step: _Step) -> None:
    if step.temporary_folder is not None and step.write.after and not step.write.after.is_link:
        with _naming(step.write.path):
            _sync(root, step.temporary_folder, step.write.temporary)


def _sync_folder(root: str, folder: str) -> None:
    with suppress(OSError):  # The folder may be gone, and not every file system syncs one.
        _sync(root, folder, ".")


def _sync(root: str, path: str, name: str) -> None:
    with OpenFolder(root, path) as folder:
        descriptor = os.open(name, disk.READ, dir_fd=folder)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """An error names the user's file, not a temporary one."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"{path} could not be written: {error.strerror or error}.") from error
