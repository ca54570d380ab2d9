"""The tools that change files. Each works out its result first, and stages it in one step at the end."""

import asyncio
import os
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.content import Content, decode
from greenroom.core.text.line_window import is_numbered
from greenroom.core.workspace.changes.changeset import Changeset
from greenroom.core.workspace.changes.edits import Edit, Edited, GivenEdit, edits_from, make_all
from greenroom.core.workspace.changes.encodings import named_in_result
from greenroom.core.workspace.changes.notebook import parse_notebook
from greenroom.core.workspace.changes.notebook_edits import edit_cells
from greenroom.core.workspace.changes.protected_paths import ProtectedPaths
from greenroom.core.workspace.changes.replacing import replace, rewritten
from greenroom.core.workspace.changes.staged import FileView
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.fs.threads import sized
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.syntax import check as syntax
from greenroom.core.workspace.tools.reading import missing


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


_NEW_FILE_MODE = stat.S_IFREG | 0o666 & ~_umask()


class EditTools:
    """`write_file`, `edit_file`, `delete_file` and `move_file` for one session.

    They stage their changes, unless `at_once` has them write each as it is made.
    """

    def __init__(
        self,
        policy: Policy,
        paths: Paths,
        index: FileIndex,
        secrets: Secrets,
        changeset: Changeset,
        at_once: bool,
    ) -> None:
        self._policy = policy
        self._paths = paths
        self._index = index
        self._secrets = secrets
        self._changeset = changeset
        self._at_once = at_once
        self._lock = asyncio.Lock()

    async def write_file(self, path: str, content: str) -> dict[str, Any]:
        async with self._editing():
            file = await self._open(path)
            if file.now:
                if not self._changeset.has_seen(file):
                    raise self._unread_error(file)
                self._check_writable(file)
            else:
                self._check_creatable(path, file)
            now = file.now
            known = self._changeset.encodings.of(file.path, now)

            def work() -> tuple[Content, Version]:
                old = decode(now.data, known) if now else None
                if old is None:
                    # With strays allowed, text that was read from another file is written as it was there.
                    old = Content("", strays=True)
                if is_numbered(content) and not is_numbered(old.text):
                    raise ValueError(
                        "The content has the line numbers of read_file in it. Read with 'raw': True to get "
                        "text that can be written back."
                    )
                text = self._secrets.restore(content, old.text)
                return old, Version(now.mode if now else _NEW_FILE_MODE, old.encode(rewritten(old, text)))

            old, after = await sized(len(content) + len(now.data if now else b""), work)
            return await self._stage(file, old, after, seen=True, bytes_written=len(after.data))

    async def edit_file(
        self,
        path: str,
        old_string: str | None = None,
        new_string: str | None = None,
        replace_all: bool = False,
        edits: list[GivenEdit] | None = None,
    ) -> dict[str, Any]:
        wanted = edits_from(old_string, new_string, replace_all, edits)
        async with self._editing():
            file = await self._open(path)
            now = file.now
            if now is None:
                raise await missing(file.path, self._index)
            seen = self._changeset.has_seen(file)
            if not seen:
                self._check_editable_unread(path, file, wanted)
            self._check_writable(file)
            known = self._changeset.encodings.of(file.path, now)

            def work() -> tuple[Content, Version, int]:
                content = decode(now.data, known)
                if content is None:
                    raise ValueError(f"{file.path} is binary. Change it with bash.")
                text, count = make_all(content.text, wanted, partial(self._make_edit, file.path, content))
                return content, Version(now.mode, content.encode(text)), count

            old, after, count = await sized(len(now.data) * len(wanted), work)
            return await self._stage(file, old, after, seen=seen, replacements=count)

    async def delete_file(self, path: str) -> dict[str, Any]:
        async with self._editing():
            file = await self._existing(path)
            assert file.now
            seen = self._changeset.has_seen(file) or file.now.is_link
            # Where no reviewer will see the content and no undo will keep it, the model must know it.
            if not seen and (self._at_once or self._changed_since_read(file)):
                raise self._unread_error(file)
            self._changeset.stage(file, None, seen=seen)
            return {"path": file.path}

    async def move_file(self, path: str, to: str) -> dict[str, Any]:
        async with self._editing():
            source, target = await self._existing(path), await self._open(to, follow=False)
            if target.now:
                raise FileExistsError(f"{target.path} exists. Delete it first, or move to another name.")
            self._check_creatable(to, target)
            if is_secret_file(source.path) and not is_secret_file(target.path):
                raise PermissionError(
                    f"{source.path} may hold secrets, and under the name {target.path} it could be read "
                    "unasked. Move it with bash."
                )
            seen = self._changeset.has_seen(source)
            origin = source.moved_from
            if not origin and source.original:
                origin = source.path
            warning = source.staged.warning if source.staged else ""
            encoding = self._changeset.encodings.of(source.path, source.now)
            self._changeset.stage(
                target, source.now, seen=seen, moved_from=origin, warning=warning, encoding=encoding
            )
            self._changeset.stage(source, None, seen=seen)
            return {"path": target.path}

    @asynccontextmanager
    async def _editing(self) -> AsyncIterator[None]:
        """Run one edit at a time, and with `at_once` write it afterwards."""
        if self._policy.mode == "plan":
            raise PermissionError("Files cannot be changed in plan mode. Describe the change in your answer.")
        async with self._lock:
            yield
            if self._at_once:
                applied = await self._changeset.apply_at_once()
                if applied.conflicts:
                    names = ", ".join(applied.conflicts)
                    raise OSError(f"{names} changed on disk just now. Read it and try again.")

    async def _open(self, given: str, *, follow: bool = True) -> FileView:
        path = self._changeset.resolve(given, write=True, follow=follow)
        if self._at_once and (reason := ProtectedPaths(self._paths).reason(path)):
            raise PermissionError(f"Changing {path} needs an approval that nobody can give here. {reason}")
        return await self._changeset.open(path)

    async def _existing(self, given: str) -> FileView:
        """A file to delete or move. A link stands for itself."""
        try:
            file = await self._open(given, follow=False)
        except IsADirectoryError:
            raise IsADirectoryError(
                f"{given} is a folder. Loop over its files from glob, or use bash."
            ) from None
        if file.now is None:
            raise await missing(file.path, self._index)
        return file

    async def _stage(
        self, file: FileView, old: Content, after: Version, *, seen: bool, **counts: int
    ) -> dict[str, Any]:
        if len(after.data) > disk.LARGEST_FILE:
            raise disk.TooLarge(file.path, len(after.data), disk.LARGEST_FILE)
        warning = await syntax.check(file.path, self._changeset.before_staging(file), after, old.encoding)
        self._changeset.stage(file, after, seen=seen, warning=warning, encoding=old.encoding)
        result = {"path": file.path, **counts, **named_in_result(old)}
        if warning:
            result["warning"] = self._secrets.mask(warning)
        return result

    def _make_edit(self, path: str, content: Content, text: str, edit: Edit) -> Edited:
        """Make one edit in `text`, which is what earlier edits have made of the content."""
        old, new = edit.old_string, edit.new_string
        self._check_masks(new, allowed=self._secrets.holds_mask(old))
        notebook = parse_notebook(path, text)
        if notebook and (edited := edit_cells(notebook, edit, self._secrets)):
            return edited
        current = content._replace(text=text)
        return Edited(*replace(current, old, new, everywhere=edit.replace_all, secrets=self._secrets))

    def _check_editable_unread(self, given: str, file: FileView, edits: list[Edit]) -> None:
        """An exact match in one place shows that the model knows what it changes, so that needs no read."""
        # A miss shows lines of the file, and only read_file asks the user before it shows a secret one.
        if is_secret_file(file.path) or is_secret_file(given):
            raise self._unread_error(file)
        if any(edit.replace_all for edit in edits):
            raise PermissionError(f"{self._unread_error(file)} replace_all needs that.")

    def _check_writable(self, file: FileView) -> None:
        assert file.now
        if file.now.is_link:
            raise self._unread_error(file)
        if not file.now.mode & 0o222:
            raise PermissionError(
                f"{file.path} is marked read-only. If it should change, chmod it with bash."
            )

    def _check_creatable(self, given: str, file: FileView) -> None:
        if given.endswith("/"):
            raise IsADirectoryError(
                f"{given} names a folder. Give a file's name; its folders are made for it."
            )
        if blocker := self._changeset.file_above(file.path):
            raise NotADirectoryError(f"{blocker} is a file, so it cannot hold {file.path}.")

    def _check_masks(self, text: str, *, allowed: bool) -> None:
        if not allowed and self._secrets.holds_mask(text):
            raise ValueError(
                "The text holds a mask, which would be written in place of the secret that it stands for. "
                "Use edit_file on only the text beside the mask."
            )

    def _changed_since_read(self, unseen: FileView) -> bool:
        """For a file whose present content the model has not seen, whether it read an earlier one."""
        return not unseen.staged and self._changeset.was_read(unseen.path)

    def _unread_error(self, file: FileView) -> PermissionError:
        if self._changed_since_read(file):
            return PermissionError(f"{file.path} has changed since you read it. Call read_file on it again.")
        return PermissionError(f"{file.path} has not been read. Call read_file on it first.")
