"""Describing staged files to whoever approves them."""

from collections.abc import Mapping, Sequence

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.charsets import Encoding
from greenroom.core.workspace.changes.encodings import ByDigest
from greenroom.core.workspace.changes.protected_paths import ProtectedPaths
from greenroom.core.workspace.changes.records import describe
from greenroom.core.workspace.changes.staged import FileView, moves
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.policy import Policy


class ChangeDescriber:
    """Makes the diff and warnings of each staged file. It touches no vault, so a thread may use it."""

    def __init__(self, policy: Policy, paths: Paths, secrets: Secrets) -> None:
        self._policy = policy
        self._paths = paths
        self._secrets = secrets
        self._cache: dict[tuple[object, ...], FileChange] = {}
        """A change is described for its approval and again when it is written."""

    def describe_all(
        self, files: Sequence[FileView], shown_secrets: set[str], encodings: Mapping[str, ByDigest]
    ) -> list[FileChange]:
        """`shown_secrets` are the secret files whose text may be shown."""
        protected = ProtectedPaths(self._paths)
        sources = {file.path: source for file, source in moves(files)}
        moved_away = {source.path for source in sources.values() if source.now is None}
        changes = []
        for file in files:
            assert file.staged
            source = sources.get(file.path)
            change = self._describe(
                file,
                origin=source.original if source else None,
                private=is_secret_file(file.path) and file.path not in shown_secrets,
                encoding=_written_in(file, encodings.get(file.path, {})),
            )
            protection = protected.reason(file.path)
            notes = [protection]
            if file.path in moved_away:
                change = msgspec.structs.replace(change, diff="", removed=0)
            else:
                notes += [file.staged.warning, change.warning]
                if file.now is None and not file.staged.seen:
                    notes.append("The model did not read it.")
            changes.append(
                msgspec.structs.replace(
                    change,
                    moved_from=source.path if source else "",
                    warning=self._secrets.mask(" ".join(filter(None, notes))),
                    asks=bool(protection) or self._policy.mode not in ("edits", "auto"),
                )
            )
        return changes

    def clear(self) -> None:
        self._cache.clear()

    def _describe(
        self, file: FileView, *, origin: Version | None, private: bool, encoding: Encoding | None
    ) -> FileChange:
        key = (file.path, private, encoding, name_of(file.original), name_of(file.now), name_of(origin))
        if key not in self._cache:
            self._cache[key] = describe(
                file.path,
                file.original,
                file.now,
                self._secrets.mask,
                private=private,
                origin=origin,
                encoding=encoding,
            )
        return self._cache[key]


def _written_in(file: FileView, known: ByDigest) -> Encoding | None:
    """The encoding of both sides of the diff, if the session knows it."""
    # A file that takes another's place says nothing of that one's encoding.
    if file.now is None or (file.is_another_file and file.original):
        return None
    return known.get(file.now.digest)
