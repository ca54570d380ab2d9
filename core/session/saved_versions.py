"""The list of a session's versions of files that `restore` can bring back."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from greenroom.core.events import Rewound
from greenroom.core.session.vault import Vault

if TYPE_CHECKING:
    from greenroom.core.session.session import Session

Replacer = Literal["undo", "restore", "command"]

_TABLE = "files.saved"


class SavedVersion(msgspec.Struct, frozen=True):
    """A file as it was before it was removed or overwritten."""

    path: str
    version: str
    """Names its content in the session's vault."""
    at: float
    """When it was set aside, in seconds since the epoch."""
    replaced_by: Replacer
    """An undo or a redo, a restore, or a turn whose change to this file an undo left in place."""


def note_saved(vault: Vault, versions: Iterable[SavedVersion]) -> None:
    """Add versions to the session's list."""
    table = vault.table(_TABLE)
    for saved in versions:
        table[f"{saved.version} {saved.path}"] = msgspec.json.encode(saved)


def saved_versions(session: "Session") -> list[SavedVersion]:
    """The session's saved versions, the latest first."""
    # An undo by version 1 left no list, but its event names what it replaced.
    found = {
        (file.path, file.before): SavedVersion(file.path, file.before, at, "undo")
        for _, at, event in session.log.entries_with_rewound(Rewound)
        if isinstance(event, Rewound)
        for file in event.files
        if file.before
    }
    for data in session.vault.table(_TABLE).values():
        saved = msgspec.json.decode(data, type=SavedVersion)
        found[saved.path, saved.version] = saved
    return sorted(found.values(), key=lambda saved: (-saved.at, saved.path))


def latest_at(versions: Sequence[SavedVersion], path: str) -> list[SavedVersion]:
    """Of versions given latest first, the one to bring back for a file, or for each file below a folder.

    What a restore replaced comes last, so that restoring twice does not swap two versions.
    """
    latest: dict[str, SavedVersion] = {}
    for saved in sorted(versions, key=lambda saved: saved.replaced_by == "restore"):
        if not path or saved.path == path or saved.path.startswith(f"{path}/"):
            latest.setdefault(saved.path, saved)
    if path in latest:
        return [latest[path]]
    return list(latest.values())
