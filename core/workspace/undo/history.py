"""A workspace's undo, and the part of it that each session gets."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from greenroom.core.folders import path_digest
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import BASELINES, Vault
from greenroom.core.text.strings import printable
from greenroom.core.tools.history import FileHistory
from greenroom.core.workspace.fs import activity
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.undo.baseline import timeline
from greenroom.core.workspace.undo.baseline.baseline import Baseline
from greenroom.core.workspace.undo.cover import Cover
from greenroom.core.workspace.undo.recording.attribution import USER_SESSION
from greenroom.core.workspace.undo.recording.recorder import ChangeRecorder, RunningJob
from greenroom.core.workspace.undo.reverting.reverter import Reverter


class Undo:
    """Holds one baseline for each session store that works in the workspace."""

    def __init__(self, policy: Policy, secrets: Secrets, paths: Paths, index: FileIndex) -> None:
        self._policy = policy
        self._secrets = secrets
        self._paths = paths
        self._index = index
        self._baselines: dict[Path | None, Baseline] = {}

    def history(self, vault: Vault, running_jobs: Callable[[], Sequence[RunningJob]] = tuple) -> FileHistory:
        recorder = ChangeRecorder(self._policy, self._secrets, self._baseline(vault), vault, running_jobs)
        return FileHistory(recorder, Reverter(str(self._policy.root), self._secrets, vault))

    def user_recorder(self, vault: Vault) -> ChangeRecorder:
        """For one command that the user typed. To the model's commands, it is like another Greenroom's."""
        scratch = Vault(folder=vault.folder, session_id=USER_SESSION)
        return ChangeRecorder(self._policy, self._secrets, self._baseline(vault), scratch, tuple)

    def note_user_job(self, command: str, ended: Future[None]) -> None:
        """Let the model's commands know of a job of the user's, until it has ended."""
        root = printable(str(self._policy.root))
        job = activity.Activity(root, time.time_ns(), command=command, is_job=True, session=USER_SESSION)
        window = activity.open_window(job)
        ended.add_done_callback(lambda _: activity.remove_window(window))

    def cover(self, vault: Vault) -> Cover:
        return Cover(self._paths, self._baseline(vault))

    def warm(self, vault: Vault) -> None:
        """Fill the baseline in the background, so that the first command need not wait for it."""
        self._baseline(vault).warm()

    def close(self) -> None:
        for baseline in self._baselines.values():
            baseline.close()

    def _baseline(self, vault: Vault) -> Baseline:
        if vault.folder not in self._baselines:
            name = path_digest(self._policy.root) + timeline.SUFFIX
            file = vault.folder / BASELINES / name if vault.folder else None
            self._baselines[vault.folder] = Baseline(self._paths, self._index, file)
        return self._baselines[vault.folder]
