"""What the undone turns did to git's refs in all, compared with the refs as they are now."""

import os
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from greenroom.core.errors import SessionError
from greenroom.core.events import FilesChanged, Loss, RefChange
from greenroom.core.text.strings import native
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.undo.baseline import refs


class RefHistory:
    """Undo never writes a ref. It names those that changed, and refuses where files would not match HEAD."""

    def __init__(self, root: str, commands: Sequence[FilesChanged]) -> None:
        self._commands = commands
        self._net: dict[tuple[str, str], RefChange] = {}
        for command in commands:
            for change in command.refs:
                key = change.repository, change.name
                self._net[key] = replace(self._net.get(key, change), after=change.after)
        self._now = {repository: _read(root, repository) for repository, _ in self._net}

    def still_changed(self) -> list[RefChange]:
        """The net changes, without those that the turns themselves or the user have reversed."""
        return [
            change
            for change in self._net.values()
            if change.before not in (change.after, self._value_now(change)) and self._now[change.repository]
        ]

    def losses(self) -> list[Loss]:
        """A stash that was popped lives on only in the files."""
        dropped = [
            each for each in self.still_changed() if each.name.startswith(refs.STASH) and not each.after
        ]
        return [Loss("a stash", size=0)] if dropped else []

    def refuse_other_checkout(self, to_write: Collection[str]) -> None:
        """Putting one branch's files back under another would leave a tree that belongs to neither."""
        for change in self._net.values():
            now = self._value_now(change)
            if change.name != refs.HEAD or not now or not refs.left_its_checkout(change, now):
                continue
            if any(path in to_write for path in self._files_checked_out(change.repository)):
                raise SessionError(
                    "Nothing was changed, because git has checked out another branch since, and the earlier files "
                    f"would not match it. Go back with {refs.way_back(replace(change, after=now))}, and undo again."
                )

    def _value_now(self, change: RefChange) -> str:
        return self._now[change.repository].get(change.name, "")

    def _files_checked_out(self, repository: str) -> list[str]:
        """The files of a repository that changed in the same command as its HEAD."""
        paths = []
        for command in self._commands:
            if any((change.repository, change.name) == (repository, refs.HEAD) for change in command.refs):
                paths += [
                    file.path for file in command.files if not repository or within(file.path, repository)
                ]
        return paths


def _read(root: str, repository: str) -> dict[str, str]:
    if repository:
        return refs.RefReader(os.path.join(root, native(repository))).read()
    return refs.RefReader(Repository.around(root).top).read()
