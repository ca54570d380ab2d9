"""Edits that wait for a barrier, and the workspace as it looks with them.

All state is in the vault, which only the event loop touches. Threads get plain values.
"""

import asyncio
import os
import stat
from collections.abc import Sequence

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode
from greenroom.core.waiting import to_the_end
from greenroom.core.workspace.changes.encodings import ByDigest, Encodings
from greenroom.core.workspace.changes.protected_paths import ProtectedPaths
from greenroom.core.workspace.changes.records import FileRecords, describe, pack
from greenroom.core.workspace.changes.replacing import rewritten
from greenroom.core.workspace.changes.staged import File, Staged, applicable, moves
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.fs.paths import Paths, link_on_disk, parents
from greenroom.core.workspace.fs.threads import SMALL, sized
from greenroom.core.workspace.fs.writer import Write, Written, write_all
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.syntax import check as syntax


class Changeset:
    def __init__(self, policy: Policy, paths: Paths, secrets: Secrets, vault: Vault) -> None:
        self._policy, self._paths, self._secrets = policy, paths, secrets
        self._records = FileRecords(vault)
        self.encodings = Encodings(vault)
        self._staged = vault.table("files.staged")
        self._before = vault.table("files.staged.before")
        self._after = vault.table("files.staged.after")
        self._folders = vault.table("files.staged.folders")
        self._described: dict[tuple[object, ...], FileChange] = {}
        self._searched: dict[str, Version | None] = {}
        """The staged versions that a search has loaded, so that the next one need not."""

    # The view that the tools have.

    def resolve(self, given: str, *, write: bool = False, follow: bool = True) -> str:
        return self._paths.resolve(given, write=write, follow=follow, link=self._link, staged=self.paths)

    async def open(self, path: str) -> File:
        if self.holds_folder(path):
            raise IsADirectoryError(f"{path} is a folder. Name a file; glob lists them.")
        if staged := self._entry(path):
            return self._file(path, staged)
        try:
            version = disk.load(self._paths.root, path, SMALL)
        except disk.TooLarge:
            version = await asyncio.to_thread(self._load_large, path)
        return File(path, version, version, None)

    def holds_folder(self, path: str) -> bool:
        """Whether staged files need a folder here."""
        return path in self._folders and any(self.staged_to_exist(inner) for inner in self._under(path))

    def staged_to_exist(self, path: str) -> bool | None:
        """None for a path that is not staged."""
        return bool(staged.after_mode) if (staged := self._entry(path)) else None

    def file_above(self, path: str) -> str | None:
        """A file that stands where the path needs a folder."""
        for folder in parents(path):
            if staged := self._entry(folder):
                if staged.after_mode:
                    return folder
            elif status := disk.status_of(self._paths.root, folder):
                return None if stat.S_ISDIR(status.st_mode) else folder
        return None

    def overlay(self) -> dict[str, Version | None]:
        paths = self.paths()
        for path in paths:
            if path not in self._searched and (staged := self._entry(path)):
                self._searched[path] = self._now(path, staged)
        return {path: self._searched[path] for path in paths}

    def earlier(self, file: File) -> Version | None:
        """The file before anything was staged, under the name that it had then."""
        source = self._files([file.staged.moved_from]) if file.staged and file.staged.moved_from else []
        return (source[0] if source else file).original

    def has_seen(self, file: File) -> bool:
        if file.staged:
            return file.staged.seen
        return file.now is not None and self._records.reads.get(file.path) == file.now.digest.encode()

    def was_read(self, path: str) -> bool:
        return path in self._records.reads

    def note_read(self, file: File) -> None:
        if file.staged:
            if not file.staged.seen:
                self._put(file.path, msgspec.structs.replace(file.staged, seen=True))
        elif file.now:
            self._records.reads[file.path] = file.now.digest.encode()

    def name_encoding(self, file: File, encoding: Encoding) -> None:
        """Read and write the file in this encoding from now on."""
        assert file.now
        self.encodings.keep(file.path, file.now, encoding, beside=file.original)

    def stage(
        self,
        file: File,
        after: Version | None,
        *,
        seen: bool = True,
        moved_from: str = "",
        warning: str = "",
        encoding: Encoding | None = None,
    ) -> None:
        path, before = file.path, file.original
        if after:
            self.encodings.keep(path, after, encoding, beside=before)
        if after == before:
            self._unstage(path)
            if after and seen:
                self._records.reads[path] = after.digest.encode()
            return
        if before and not file.staged:
            self._before[path] = before.data
        if after:
            self._after[path] = after.data
            moved_from = moved_from or (file.staged.moved_from if file.staged else "")
            if before is None:
                self._folders.update(dict.fromkeys(parents(path), b""))
        else:
            self._after.pop(path, None)
        anew = file.now is None or bool(file.staged and file.staged.anew)
        modes = before.mode if before else 0, after.mode if after else 0
        self._put(path, Staged(*modes, seen, moved_from, warning, anew))

    # The transaction that the engine has.

    def paths(self) -> list[str]:
        return self._staged.sorted_keys()

    async def pending(self) -> list[FileChange]:
        if not (files := self._files(self.paths())):
            return []
        read, encodings = self._read_secrets(files), self.encodings.everything()
        return await sized(_weight(files), lambda: self._review(files, read, encodings))

    async def text(self, path: str) -> str:
        return self._editable(path)[1].text

    async def amend(self, path: str, text: str) -> None:
        file, content = self._editable(path)
        assert file.now
        if content.encoding.basis != "evident":
            # The user has seen the text in this encoding, and its name above the diff.
            content = content._replace(encoding=Encoding(content.codec, "named"))
        after = Version(file.now.mode, content.encode(rewritten(content, text)))
        if after != file.now:
            warning = await syntax.check(path, self.earlier(file), after, content.encoding)
            self.stage(file, after, seen=False, warning=warning, encoding=content.encoding)

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        return await self._apply(paths, recovering, keep=True)

    async def apply_at_once(self) -> ChangesApplied:
        """Apply everything, and keep no versions: there is no session that could undo it."""
        try:
            return await self._apply(self.paths(), recovering=False, keep=False)
        finally:
            self.discard()

    def discard(self) -> list[str]:
        paths = self.paths()
        for path in paths:
            self._unstage(path)
        self._forget()
        return paths

    async def _apply(self, paths: Sequence[str], recovering: bool, *, keep: bool) -> ChangesApplied:
        everything = self._files(self.paths())
        chosen = applicable(everything, set(paths))
        files = [file for file in everything if file.path in chosen]
        sources = {file.path: source.path for file, source in moves(files) if file.now == source.original}
        anew = {file.path for file in files if file.staged and file.staged.anew}
        moved = {source.path for _, source in moves(files)}
        plan = [
            Write(f.path, f.original, f.now, sources.get(f.path, ""), f.path in anew, f.path in moved)
            for f in files
        ]
        read, encodings = self._read_secrets(everything), self.encodings.everything()

        def work() -> tuple[Written, list[FileChange], dict[str, bytes]]:
            changes = self._review(everything, read, encodings) if keep else []
            packed = pack(*(version for file in files if keep for version in (file.original, file.now)))
            return write_all(self._paths.root, plan, recovering=recovering), changes, packed

        result, changes, packed = await to_the_end(work)
        written = set(result.paths)
        if written:
            self._records.keep(packed)
            self._records.note(result.folders, anew & written if keep else ())
        for file in files:
            if file.path in written:
                if file.now and file.staged and file.staged.seen:
                    self._records.reads[file.path] = file.now.digest.encode()
                elif file.now is None:
                    self._records.reads.pop(file.path, None)
                self._unstage(file.path)
        if len(written) == len(everything):
            self._forget()
        done = tuple(change for change in changes if change.path in written)
        return ChangesApplied(files=done, conflicts=tuple(result.conflicts))

    def _review(
        self, files: Sequence[File], read: set[str], encodings: dict[str, ByDigest]
    ) -> list[FileChange]:
        guard = ProtectedPaths(self._paths).reason
        origins = {file.path: source for file, source in moves(files)}
        moved = {source.path for source in origins.values() if source.now is None}
        changes = []
        for file in files:
            assert file.staged
            source = origins.get(file.path)
            origin = source.original if source else None
            private = is_secret_file(file.path) and file.path not in read
            encoding = None
            # A file that takes another's place says nothing of that one's encoding.
            if file.now and not (file.staged.anew and file.original):
                encoding = encodings.get(file.path, {}).get(file.now.digest)
            key = file.path, private, encoding, *map(name_of, (file.original, file.now, origin))
            if key not in self._described:
                self._described[key] = describe(
                    file.path,
                    file.original,
                    file.now,
                    self._secrets.mask,
                    private=private,
                    origin=origin,
                    encoding=encoding,
                )
            change, guarded = self._described[key], guard(file.path)
            notes = [guarded, file.staged.warning, change.warning]
            if file.path in moved:
                change, notes = msgspec.structs.replace(change, diff="", removed=0), [guarded]
            elif file.now is None and not file.staged.seen:
                notes.append("The model did not read it.")
            changes.append(
                msgspec.structs.replace(
                    change,
                    moved_from=source.path if source else "",
                    warning=self._secrets.mask(" ".join(filter(None, notes))),
                    asks=bool(guarded) or self._policy.mode not in ("edits", "auto"),
                )
            )
        return changes

    def _read_secrets(self, files: Sequence[File]) -> set[str]:
        """The secret files whose text may be shown, since the model read or wrote all of it."""
        return {
            file.path
            for file in files
            if is_secret_file(file.path)
            and file.staged
            and (self.was_read(file.path) if file.original else file.staged.seen)
        }

    def _editable(self, path: str) -> tuple[File, Content]:
        staged = self._entry(path)
        if staged is None:
            raise FileNotFoundError(f"{path} is not staged.")
        file = self._file(path, staged)
        known = self.encodings.of(path, file.now)
        content = decode(file.now.data, known) if file.now and not file.now.is_link else None
        if content is None:
            raise ValueError(f"{path} has no staged text to edit.")
        return file, content

    def _load_large(self, path: str) -> Version | None:
        version = disk.load(self._paths.root, path)
        name_of(version)  # Hashing it here keeps that off the event loop.
        return version

    def _link(self, absolute: str) -> str | None:
        path = self._paths.relative(absolute)
        if not path:
            return link_on_disk(absolute)
        if staged := self._entry(path):
            return os.fsdecode(self._after[path]) if stat.S_ISLNK(staged.after_mode) else None
        target = link_on_disk(absolute)
        # Below a link whose deletion is staged, the disk shows what the link pointed to.
        return None if target and any(folder in self._staged for folder in parents(path)) else target

    def _entry(self, path: str) -> Staged | None:
        data = self._staged.get(path)
        return None if data is None else msgspec.json.decode(data, type=Staged)

    def _under(self, folder: str) -> list[str]:
        return [path for path in self._staged if path.startswith(folder + "/")]

    def _file(self, path: str, staged: Staged) -> File:
        before = Version(staged.before_mode, self._before[path]) if staged.before_mode else None
        return File(path, self._now(path, staged), before, staged)

    def _now(self, path: str, staged: Staged) -> Version | None:
        return Version(staged.after_mode, self._after[path]) if staged.after_mode else None

    def _files(self, paths: Sequence[str]) -> list[File]:
        return [self._file(path, staged) for path in paths if (staged := self._entry(path))]

    def _put(self, path: str, staged: Staged) -> None:
        self._staged[path] = msgspec.json.encode(staged)
        self._searched.pop(path, None)

    def _unstage(self, path: str) -> None:
        for table in (self._staged, self._before, self._after):
            del table[path]
        self._searched.pop(path, None)

    def _forget(self) -> None:
        self._described.clear()
        self._folders.clear()


def _weight(files: Sequence[File]) -> int:
    """A diff costs far more than a read of as many bytes."""
    return sum(
        8 * (1000 + len(version.data)) for file in files for version in (file.original, file.now) if version
    )
