"""A session's staged edits, and the workspace as it looks with them."""

import asyncio
import os
import stat
from collections.abc import Callable, Collection, Sequence
from functools import partial

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode
from greenroom.core.waiting import finish_in_thread
from greenroom.core.workspace.changes.encodings import KnownEncodings
from greenroom.core.workspace.changes.held import HeldEdits
from greenroom.core.workspace.changes.hunks import without_hunks
from greenroom.core.workspace.changes.records import FileRecords, pack
from greenroom.core.workspace.changes.replacing import rewritten
from greenroom.core.workspace.changes.review import ChangeDescriber
from greenroom.core.workspace.changes.staged import FileView, StagedChange, applicable, diff_cost, plan_writes
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.fs.paths import Paths, link_on_disk, parents
from greenroom.core.workspace.fs.threads import SMALL, sized
from greenroom.core.workspace.fs.writer import Written, write_all
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.syntax import check as syntax


class Changeset:
    """The edits that a script has made and that are not on disk yet. They are approved and written together.

    All its state is in the vault, which only the event loop touches. Threads get plain values.
    """

    def __init__(self, policy: Policy, paths: Paths, secrets: Secrets, vault: Vault) -> None:
        self._paths = paths
        self._secrets = secrets
        self._held = HeldEdits(vault)
        self._describer = ChangeDescriber(policy, paths, secrets)
        self._records = FileRecords(vault)
        self.encodings = KnownEncodings(vault)
        self._staged = vault.table("files.staged")
        self._before = vault.table("files.staged.before")
        self._after = vault.table("files.staged.after")
        self._folders = vault.table("files.staged.folders")
        self._loaded_versions: dict[str, Version | None] = {}
        """The staged versions that a search has loaded, so that the next one need not."""

    # What the file tools use.

    def resolve(self, given: str, *, write: bool = False, follow: bool = True) -> str:
        return self._paths.resolve(given, write=write, follow=follow, link=self._read_link, staged=self.paths)

    async def open(self, path: str) -> FileView:
        if self.holds_folder(path):
            raise IsADirectoryError(f"{path} is a folder. Name a file; glob lists them.")
        if staged := self._entry(path):
            return self._file(path, staged)
        try:
            version = disk.load(self._paths.root, path, SMALL)
        except disk.TooLarge:
            version = await asyncio.to_thread(self._load_large, path)
        return FileView(path, version, version, None)

    def holds_folder(self, path: str) -> bool:
        """Whether staged files need a folder here."""
        return path in self._folders and any(
            self.staged_to_exist(inner) for inner in self._staged_under(path)
        )

    def staged_to_exist(self, path: str) -> bool | None:
        """Whether a staged path will have a file. None for a path that is not staged."""
        staged = self._entry(path)
        if staged is None:
            return None
        return bool(staged.after_mode)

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
        """The staged version of each staged path, with None for a deletion."""
        paths = self.paths()
        for path in paths:
            if path not in self._loaded_versions and (staged := self._entry(path)):
                self._loaded_versions[path] = self._staged_version(path, staged)
        return {path: self._loaded_versions[path] for path in paths}

    def before_staging(self, file: FileView) -> Version | None:
        """The file before anything was staged, under the name that it had then."""
        source = self._entry(file.moved_from)
        if source:
            return self._file(file.moved_from, source).original
        return file.original

    def has_seen(self, file: FileView) -> bool:
        """Whether the model knows the file's present content."""
        if file.staged:
            return file.staged.seen
        return file.now is not None and self._records.reads.get(file.path) == file.now.digest.encode()

    def was_read(self, path: str) -> bool:
        """Whether the model has read the file at some time, though it may have changed since."""
        return path in self._records.reads

    def note_read(self, file: FileView) -> None:
        if file.staged:
            if not file.staged.seen:
                self._put(file.path, msgspec.structs.replace(file.staged, seen=True))
        elif file.now:
            self._records.reads[file.path] = file.now.digest.encode()

    def set_encoding(self, file: FileView, encoding: Encoding) -> None:
        """Read and write the file in this encoding from now on."""
        assert file.now
        self.encodings.keep(file.path, file.now, encoding, beside=file.original)

    def stage(
        self,
        file: FileView,
        after: Version | None,
        *,
        seen: bool = True,
        moved_from: str = "",
        warning: str = "",
        encoding: Encoding | None = None,
    ) -> None:
        """Stage a file's new version, or with None its deletion. A change back to the original unstages it."""
        path = file.path
        before = file.original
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
            moved_from = moved_from or file.moved_from
            if before is None:
                self._folders.update(dict.fromkeys(parents(path), b""))
        else:
            self._after.pop(path, None)
        staged = StagedChange(
            before_mode=before.mode if before else 0,
            after_mode=after.mode if after else 0,
            seen=seen,
            moved_from=moved_from,
            warning=warning,
            anew=file.now is None or file.is_another_file,
        )
        self._put(path, staged)

    # What the engine uses: the `Transaction` protocol.

    def paths(self) -> list[str]:
        return self._staged.sorted_keys()

    async def pending(self) -> list[FileChange]:
        files = self._files(self.paths())
        if not files:
            return []
        return await sized(diff_cost(files), self._describing(files))

    async def text(self, path: str) -> str:
        _, content = self._editable(path)
        return content.text

    async def amend(self, path: str, text: str) -> None:
        """Replace a staged file's text with the user's own version."""
        file, content = self._editable(path)
        assert file.now
        if content.encoding.basis != "evident":
            # The user has seen the text in this encoding, and its name above the diff.
            content = content._replace(encoding=Encoding(content.codec, "named"))
        after = Version(file.now.mode, content.encode(rewritten(content, text)))
        if after != file.now:
            warning = await syntax.check(path, self.before_staging(file), after, content.encoding)
            self.stage(file, after, seen=False, warning=warning, encoding=content.encoding)

    async def prepare_leaving_out(self, shown: FileChange, hunks: Collection[int]) -> Callable[[], None]:
        file, content = self._editable(shown.path)
        before = file.original or self.before_staging(file)
        assert before and file.now
        known = self.encodings.of(file.path, file.now)
        after = await asyncio.to_thread(
            without_hunks, shown, hunks, before, file.now, self._secrets.mask, known
        )
        warning = await syntax.check(file.path, before, after, content.encoding)
        encoding = None if after == before else content.encoding
        return partial(self.stage, file, after, seen=False, warning=warning, encoding=encoding)

    def hold(self, paths: Collection[str]) -> None:
        files = self._files(self.paths()) if paths else []
        chosen = applicable(files, set(paths))
        self._held.replace(file for file in files if file.path in chosen)

    def held(self) -> list[str]:
        return self._held.paths()

    def revised(self) -> list[str]:
        staged = self.paths()
        held = self.held()
        same = {file.path for file in self._files(held) if self._held.has(file)}
        return sorted({*staged, *held} - same)

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        return await self._apply(paths, recovering, keep=True)

    async def apply_at_once(self) -> ChangesApplied:
        """Apply everything, and keep no versions: there is no session that could undo it."""
        try:
            return await self._apply(self.paths(), recovering=False, keep=False)
        finally:
            self.discard()

    def discard(self) -> list[str]:
        paths = self.revised()
        for path in paths:
            if held := self._held.get(path):
                self._stage_again(held)
            else:
                self._unstage(path)
        if not self.held():
            self._clear_caches()
        return paths

    async def _apply(self, paths: Sequence[str], recovering: bool, *, keep: bool) -> ChangesApplied:
        everything = self._files(self.paths())
        chosen = applicable(everything, set(paths))
        files = [file for file in everything if file.path in chosen]
        plan = plan_writes(files)
        describe_all = self._describing(everything)

        def work() -> tuple[Written, list[FileChange], dict[str, bytes]]:
            changes = []
            packed = {}
            if keep:
                changes = describe_all()
                packed = pack(*(version for file in files for version in (file.original, file.now)))
            return write_all(self._paths.root, plan, recovering=recovering), changes, packed

        result, changes, packed = await finish_in_thread(work)
        written = set(result.paths)
        if written:
            self._records.keep(packed)
            replaced = [file.path for file in files if keep and file.is_another_file and file.path in written]
            self._records.note(result.folders, replaced)
        for file in files:
            if file.path in written:
                if file.now and file.staged and file.staged.seen:
                    self._records.reads[file.path] = file.now.digest.encode()
                elif file.now is None:
                    self._records.reads.pop(file.path, None)
                self._unstage(file.path)
        if len(written) == len(everything):
            self._clear_caches()
        done = tuple(change for change in changes if change.path in written)
        return ChangesApplied(files=done, conflicts=tuple(result.conflicts))

    def _describing(self, files: Sequence[FileView]) -> Callable[[], list[FileChange]]:
        """The work of describing the files, with all that it needs from the vault already read."""
        shown_secrets = {file.path for file in files if is_secret_file(file.path) and self._may_show(file)}
        return partial(self._describer.describe_all, files, shown_secrets, self.encodings.everything())

    def _may_show(self, secret_file: FileView) -> bool:
        """A secret file's text may be shown if the model read or wrote all of it."""
        if secret_file.original:
            return self.was_read(secret_file.path)
        return self.has_seen(secret_file)

    def _editable(self, path: str) -> tuple[FileView, Content]:
        staged = self._entry(path)
        if staged is None:
            raise FileNotFoundError(f"{path} is not staged.")
        file = self._file(path, staged)
        known = self.encodings.of(path, file.now)
        content = None
        if file.now and not file.now.is_link:
            content = decode(file.now.data, known)
        if content is None:
            raise ValueError(f"{path} has no staged text to edit.")
        return file, content

    def _load_large(self, path: str) -> Version | None:
        version = disk.load(self._paths.root, path)
        name_of(version)  # Hashing it here keeps that off the event loop.
        return version

    def _read_link(self, absolute: str) -> str | None:
        """The target of the link at a path, as it will be with the staged changes."""
        path = self._paths.relative(absolute)
        if not path:
            return link_on_disk(absolute)
        if staged := self._entry(path):
            if stat.S_ISLNK(staged.after_mode):
                return os.fsdecode(self._after[path])
            return None
        target = link_on_disk(absolute)
        # Below a link whose deletion is staged, the disk shows what the link pointed to.
        if target and any(folder in self._staged for folder in parents(path)):
            return None
        return target

    def _entry(self, path: str) -> StagedChange | None:
        data = self._staged.get(path)
        if data is None:
            return None
        return msgspec.json.decode(data, type=StagedChange)

    def _staged_under(self, folder: str) -> list[str]:
        return [path for path in self._staged if path.startswith(folder + "/")]

    def _file(self, path: str, staged: StagedChange) -> FileView:
        before = Version(staged.before_mode, self._before[path]) if staged.before_mode else None
        return FileView(path, self._staged_version(path, staged), before, staged)

    def _staged_version(self, path: str, staged: StagedChange) -> Version | None:
        return Version(staged.after_mode, self._after[path]) if staged.after_mode else None

    def _files(self, paths: Sequence[str]) -> list[FileView]:
        return [self._file(path, staged) for path in paths if (staged := self._entry(path))]

    def _put(self, path: str, staged: StagedChange) -> None:
        self._staged[path] = msgspec.json.encode(staged)
        self._loaded_versions.pop(path, None)

    def _stage_again(self, held: FileView) -> None:
        assert held.staged
        encoding = self.encodings.of(held.path, self.overlay().get(held.path))
        self.stage(held._replace(staged=None), held.now, encoding=encoding)
        self._put(held.path, held.staged)

    def _unstage(self, path: str) -> None:
        for table in (self._staged, self._before, self._after):
            del table[path]
        self._loaded_versions.pop(path, None)

    def _clear_caches(self) -> None:
        self._describer.clear()
        self._folders.clear()
