"""Whether the user trusts a project's settings file, and what the file may do until then."""

import hashlib
from pathlib import Path
from typing import Any, get_args

from greenroom.core.errors import ConfigurationError
from greenroom.core.folders import make_private, project_folder
from greenroom.core.settings.schema import Settings
from greenroom.core.settings.sources import project_file, read_file
from greenroom.core.workspace.policy import Mode


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def trust(root: Path, digest: str | None = None) -> None:
    """Trust the project's file until its content changes.

    Pass the `project_digest` of the settings that the user was shown, so that a file which changed in the
    meantime is not the one trusted.
    """
    record = _record(root)
    try:
        make_private(record.parent)
        record.write_text(digest or digest_of(read_file(project_file(root))))
    except OSError as error:
        raise ConfigurationError(f"Cannot write {record}: {error.strerror}.") from None


def is_trusted(root: Path, digest: str) -> bool:
    return read_file(_record(root)) == digest.encode()


def needs_trust(key: str, value: Any, users: Settings) -> bool:
    """Whether a project's value must wait for trust. Only appearance and narrower access need none.

    Key bindings need it, since they could put approval on Enter.
    """
    if key in ("theme", "bell", "notifications") or value == getattr(users, key):
        return False
    if key == "mode":
        narrowest_first = get_args(Mode)
        return narrowest_first.index(value) > narrowest_first.index(users.mode)
    return (key, value) not in (("read_only", True), ("allow_bash", False))


def _record(root: Path) -> Path:
    return project_folder(root) / "trusted-settings"
