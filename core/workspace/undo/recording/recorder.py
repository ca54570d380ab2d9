"""Noticing, for one session, what its commands and background jobs do to files."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import msgspec

from greenroom.core.events import FilesChanged, by_user
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import printable
from greenroom.core.waiting import finish_in_thread
from greenroom.core.workspace.changes.records import FileRecords, digest_in
from greenroom.core.workspace.fs import activity
from greenroom.core.workspace.fs.activity import Activity
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.verdict import only_looks
from greenroom.core.workspace.undo.baseline import budget
from greenroom.core.workspace.undo.baseline.baseline import Baseline
from greenroom.core.workspace.undo.baseline.scanner import NoBaseline
from greenroom.core.workspace.undo.baseline.timeline import Moment
from greenroom.core.workspace.undo.recording.attribution import Attribution
from greenroom.core.workspace.undo.recording.effects import EffectFinder, Effects

_KEPT_ONCE_A_TURN = MIB
"""Undo goes back by turns, so of a larger file only the version before the turn's first change is stored."""
_CALL = "before"
_JOBS = "jobs"


class RunningJob(NamedTuple):
    """A background job that the model started."""

    call_id: str
    command: str
    ended: Future[None]


class _Mark(msgspec.Struct):
    """The moment before a call, or since which jobs have been running."""

    moment: Moment | None
    at: int
    excuse: str = ""
    """Why there is no moment."""
    window: str = ""
    command: str = ""
    job_call_id: str = ""
    """The call that started the newest of the jobs."""


class ChangeRecorder:
    """Turns what happened between two moments into a `FilesChanged`, and stores the earlier versions.

    Its marks are in the vault, so another process can finish what a crashed one began.
    """

    def __init__(
        self,
        policy: Policy,
        secrets: Secrets,
        baseline: Baseline,
        vault: Vault,
        running_jobs: Callable[[], Sequence[RunningJob]],
    ) -> None:
        self._policy = policy
        self._root = str(policy.root)
        self._secrets = secrets
        self._baseline = baseline
        self._running_jobs = running_jobs
        self._records = FileRecords(vault)
        self._folder = vault.folder
        self._session_id = vault.session_id
        self._marks = vault.table("files.marks")
        self._turns_kept = vault.table("files.kept in turn")

    async def before_effect(self, command: str) -> None:
        try:
            mark = _Mark(await asyncio.to_thread(self._baseline.mark), time.time_ns(), command=command)
        except (NoBaseline, Stopped) as excuse:
            mark = _Mark(None, time.time_ns(), str(excuse), command=command)
        if jobs := self._load(_JOBS):  # What they write from here on counts as the call's.
            self._close(_JOBS, jobs)
        self._open(_CALL, mark)

    async def after_effect(self, call_id: str, turn: int) -> FilesChanged | None:
        return await self._collect(_CALL, call_id, turn)

    async def job_effects(self, turn: int) -> FilesChanged | None:
        return await self._collect(_JOBS, "", turn)

    async def _collect(self, key: str, call_id: str, turn: int) -> FilesChanged | None:
        if (mark := self._load(key)) is None:
            return None
        jobs = self._running_jobs()
        now = time.time_ns()
        effects, moment = await finish_in_thread(lambda: self._find_effects(mark))
        self._close(key, mark)
        if jobs and moment:
            self._watch_jobs(jobs, moment, now)
        if not by_user(call_id):  # Undo leaves alone what the user's own command changed.
            self._store(effects, f"{turn} {mark.job_call_id}".encode())
        return effects.event(mark.job_call_id or call_id, by_job=key == _JOBS)

    def _find_effects(self, mark: _Mark) -> tuple[Effects, Moment | None]:
        try:
            if mark.moment is None:
                raise NoBaseline(mark.excuse)
            pairs, now = self._baseline.changes_since(mark.moment)
            if not pairs:
                return Effects(), now
            own = msgspec.structs.replace(self._activity(mark), ended=activity.end_of(mark.window))
            others = activity.others_during(mark.window, self._root)
            if self._session_id:  # A crash can leave the window of a call that this session never began.
                others = [other for other in others if other.session != self._session_id]
            attribution = Attribution(own, others, lambda command: only_looks(command, self._policy))
            finder = EffectFinder(self._root, pairs, mark.at, attribution)
            return finder.find(self._baseline, self._secrets, budget.room(self._folder)), now
        except (NoBaseline, Stopped) as excuse:
            return Effects(irreversible=[f"whatever commands did to files, since {excuse}"]), None

    def _store(self, effects: Effects, turn: bytes) -> None:
        needed = {}
        for change in (*effects.files, *effects.left_alone):
            digest = digest_in(change.before)
            if (packed := effects.contents.get(digest)) is None:
                continue
            if len(packed) > _KEPT_ONCE_A_TURN:
                if self._turns_kept.get(change.path) == turn:
                    continue
                self._turns_kept[change.path] = turn
            needed[digest] = packed
        self._records.keep(needed)
        self._records.note((), effects.replaced)

    def _watch_jobs(self, jobs: Sequence[RunningJob], moment: Moment, since: int) -> None:
        """Keep a window open until the last of the jobs has ended."""
        commands = "\n".join(job.command for job in jobs)
        mark = _Mark(moment, since, command=commands, job_call_id=jobs[-1].call_id)
        self._open(_JOBS, mark)

        def end_with_the_last(_: object) -> None:
            if all(job.ended.done() for job in jobs):
                activity.end_window(mark.window)

        for job in jobs:
            job.ended.add_done_callback(end_with_the_last)

    def _activity(self, mark: _Mark) -> Activity:
        return Activity(
            printable(self._root),
            began=mark.at,
            command=mark.command,
            is_job=bool(mark.job_call_id),
            session=self._session_id,
            baseline=mark.moment,
        )

    def _load(self, key: str) -> _Mark | None:
        saved = self._marks.get(key)
        return None if saved is None else msgspec.json.decode(saved, type=_Mark)

    def _open(self, key: str, mark: _Mark) -> None:
        mark.window = activity.open_window(self._activity(mark))
        self._marks[key] = msgspec.json.encode(mark)

    def _close(self, key: str, mark: _Mark) -> None:
        del self._marks[key]
        activity.remove_window(mark.window)
