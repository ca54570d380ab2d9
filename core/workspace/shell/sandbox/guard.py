"""The check that puts back changes to git hooks and settings, where a sandbox cannot prevent them."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from greenroom.core.folders import data_folder, project_folder, replace_file
from greenroom.core.workspace.shell.launcher.snapshots import (
    ProtectedChange,
    SettingsSnapshot,
    encode_snapshots,
)


class SettingsGuard:
    """Keeps a snapshot of hooks and settings for each running command, and puts back what changes.

    Git and Greenroom obey those files outside any sandbox, so a change needs the user's approval.
    """

    def __init__(self, root: Path) -> None:
        self.copies = project_folder(root) / "taken-back"
        """The folder with a copy of everything that was overwritten in putting back."""
        self.snapshots_file = data_folder() / f".snapshots-{os.urandom(8).hex()}"
        """Holds the snapshots while commands run, so that the launcher can restore them if Greenroom dies."""
        self._launcher_report = project_folder(root) / "taken-back-by-launcher"
        self._snapshots: list[SettingsSnapshot] = []
        self._saved: list[tuple[list[str], object]] = []
        self._changes: list[ProtectedChange] = []
        self._approvals = 0
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def watching(self, paths: list[str]) -> Iterator[None]:
        """Guard these paths while a command runs, and check them once more at its end."""
        with self._lock:
            self.check()
            snapshot = SettingsSnapshot.take(paths)
            self._snapshots.append(snapshot)
            self._save()
        try:
            yield
        finally:
            with self._lock:
                try:
                    self._restore()
                finally:
                    self._snapshots.remove(snapshot)
                    self._save()

    @contextlib.contextmanager
    def approved(self) -> Iterator[None]:
        """What changes meanwhile has the user's consent, and is not held against running jobs."""
        with self._lock:
            self.check()
            self._approvals += 1
            self._save()
        try:
            yield
        finally:
            with self._lock:
                self._approvals -= 1
                for snapshot in self._snapshots:
                    snapshot.retake()
                self._save()

    def check(self) -> None:
        """Put back whatever has changed up to now."""
        with self._lock:
            self._restore()
            self._save()

    def collect(self) -> list[ProtectedChange]:
        """Check, and return all that was put back since the last call."""
        with self._lock:
            self.check()
            changes = self._changes
            self._changes = []
            return changes

    def collect_from_launcher(self) -> list[str]:
        """The paths that a launcher put back after an earlier Greenroom had died. Each is returned once."""
        try:
            listing = self._launcher_report.read_bytes()
            self._launcher_report.unlink()
        except OSError:
            return []
        return sorted({os.fsdecode(path) for path in listing.split(b"\0") if path})

    def _in_force(self) -> list[SettingsSnapshot]:
        if self._approvals:
            return []
        return [snapshot for snapshot in self._snapshots if snapshot.paths]

    def _restore(self) -> None:
        for snapshot in self._in_force():
            self._changes += snapshot.restore(self.copies)

    def _save(self) -> None:
        """Bring `snapshots_file` up to date. On a full disk there is none, which is better than an old one."""
        snapshots = self._in_force()
        state: list[tuple[list[str], object]] = [(each.paths, each.files) for each in snapshots]
        if state == self._saved:
            return
        if snapshots:
            with contextlib.suppress(OSError):
                data = encode_snapshots(snapshots, self.copies, self._launcher_report)
                replace_file(self.snapshots_file, data)
                self._saved = state
                return
        self.snapshots_file.unlink(missing_ok=True)
        self._saved = []
