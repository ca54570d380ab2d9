"""Undo, redo, and bringing back what they replaced."""

import asyncio
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.recovery import abandon_script, discard_held_edits, reconcile_files
from greenroom.core.agent.run_context import PROGRESS
from greenroom.core.agent.script.checkpoint import Checkpoint
from greenroom.core.agent.script.runner import unfinished_script
from greenroom.core.agent.workspace_history import WorkspaceHistory
from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import (
    CallRunning,
    ChangesApplied,
    Entry,
    FilesChanged,
    JobStarted,
    Loss,
    ModelTold,
    Notice,
    Rewound,
    ScriptFinished,
    UserMessage,
    by_user,
)
from greenroom.core.session.saved_versions import SavedVersion, latest_at, saved_versions
from greenroom.core.session.session import Session
from greenroom.core.text.strings import did_you_mean, first_few, printable
from greenroom.core.tools.history import Change, Reverted
from greenroom.core.tools.toolset import BackgroundJob
from greenroom.core.waiting import uninterrupted

_MOST_NAMED = 12


class _UndoneTurns:
    """The changes that the log holds from one of the user's messages on, sorted for an undo."""

    def __init__(self, session: Session, message_seq: int) -> None:
        self.began = session.entries(UserMessage, before=message_seq + 1, last=1)[0].at
        self.changes: list[Change] = []
        self.by_earlier_jobs: list[FilesChanged] = []
        """What jobs of earlier turns wrote meanwhile. That belongs to those turns."""
        self.lasting: list[str] = []
        """What an undo cannot take back, beside what the commands' own events say."""
        calls: set[str] = set()
        seen: set[FilesChanged] = set()
        kinds = ChangesApplied, FilesChanged, CallRunning, Rewound, Notice
        for _, _, event in session.entries(*kinds, after=message_seq):
            match event:
                case CallRunning(call_id, tool):
                    calls.add(call_id)
                    if tool != "bash":
                        self.lasting.append(f"whatever {tool} did outside the workspace")
                case Notice(lasting=lasting) if lasting:
                    self.lasting.append(lasting)
                case ChangesApplied() | Rewound(redo=False):
                    self.changes.append(event)
                case FilesChanged(call_id, by_job=True):
                    if event not in seen:  # An undo and a redo leave it in the log twice.
                        seen.add(event)
                        if call_id in calls:
                            self.changes.append(event)
                        else:
                            self.by_earlier_jobs.append(event)
                case FilesChanged(call_id) if not by_user(call_id):
                    self.changes.append(_with_unlisted_losses(event))


async def rewind(
    root: AgentOptions, session: Session, seq: int | None, *, dry_run: bool, leave_out: Collection[str]
) -> Rewound:
    """Take files and conversation back to before the user's message at `seq`, or before their last."""
    to, _, message = _find_message(session, seq)
    assert isinstance(message, UserMessage)
    await reconcile_files(root, session)
    history = await WorkspaceHistory.open(root, session)
    jobs = _jobs_to_stop(history, session, to)
    undo = Rewound(to, message.text, jobs=tuple(printable(job.command) for job in jobs))
    if dry_run or jobs or unfinished_script(session):  # A conflict must be found before anything is ended.
        await history.note_job_effects()
        turns = _UndoneTurns(session, to)
        unsettled: set[str] = set()
        for event in turns.changes:
            if jobs and isinstance(event, FilesChanged) and event.by_job:
                unsettled.update(file.path for file in event.files)
        planned = await history.revert(
            turns.changes, leave_out=leave_out, unsettled=unsettled, since=turns.began, dry_run=True
        )
        if dry_run:
            return _with_outcome(undo, planned, turns.lasting)
        await abandon_script(root, session, "the user took this turn back")
        await asyncio.gather(*(job.end() for job in jobs))
    last_script = session.latest(ScriptFinished)
    done = await uninterrupted(_undo(history, session, undo, leave_out))
    if isinstance(last_script, ScriptFinished) and last_script.held:
        await uninterrupted(discard_held_edits(root, session))
    return done


async def redo(root: AgentOptions, session: Session) -> Rewound:
    """Bring back what the last undo took back."""
    undos = [
        (seq, event)
        for seq, _, event in session.entries(Rewound)
        if isinstance(event, Rewound) and not event.redo
    ]
    if not undos or session.entries(UserMessage, after=undos[-1][0], last=1):
        raise SessionError(
            "There is nothing to redo: a turn can be brought back only until the next message."
        )
    history = await WorkspaceHistory.open(root, session)
    return await uninterrupted(_redo(history, session, undos[-1][1]))


async def restore(
    root: AgentOptions, session: Session, what: str | Sequence[SavedVersion]
) -> tuple[FileChange, ...]:
    """Write back these saved versions, or by path the latest of a file or of each file in a folder."""
    if not isinstance(what, str):
        chosen = what
    else:
        saved = saved_versions(session)
        chosen = latest_at(saved, what)
        if not chosen:
            hint = did_you_mean(what, {each.path for each in saved})
            raise SessionError(
                f"No undo in this session has removed or overwritten {what or 'a file'}.{hint}"
            )
    await reconcile_files(root, session)
    history = await WorkspaceHistory.open(root, session)
    return await uninterrupted(_restore(history, session, chosen))


def _find_message(session: Session, seq: int | None) -> Entry:
    if seq:
        for entry in session.messages():
            if entry.seq == seq:
                return entry
        raise SessionError(f"Entry {seq} is no message of the user's.")
    latest = session.messages(last=1)
    if not latest:
        raise SessionError("There is nothing to undo.")
    return latest[0]


def _jobs_to_stop(history: WorkspaceHistory, session: Session, message_seq: int) -> list[BackgroundJob]:
    """The running jobs that the model has started since that message. Those of `!command` are the user's."""
    jobs = []
    for _, _, event in session.entries(JobStarted, after=message_seq):
        if isinstance(event, JobStarted) and not by_user(event.call_id):
            job = history.running_job(event.job_id)
            if job:
                jobs.append(job)
    return jobs


async def _undo(
    history: WorkspaceHistory, session: Session, undo: Rewound, leave_out: Collection[str]
) -> Rewound:
    await history.note_job_effects()
    turns = _UndoneTurns(session, undo.to)
    reverted = await history.revert(turns.changes, leave_out=leave_out, since=turns.began)
    done = _with_outcome(undo, reverted, turns.lasting)
    _record(session, done, turns.by_earlier_jobs)
    return done


async def _redo(history: WorkspaceHistory, session: Session, undo: Rewound) -> Rewound:
    await history.note_job_effects()
    reverted = await history.revert([FilesChanged("", undo.files, folders=undo.folders)])
    done = _with_outcome(Rewound(undo.to, undo.message, redo=True), reverted._replace(observed=()), [])
    _record(session, done, [])
    return done


async def _restore(
    history: WorkspaceHistory, session: Session, chosen: Sequence[SavedVersion]
) -> tuple[FileChange, ...]:
    await history.note_job_effects()
    files = await history.restore(chosen)
    if files:
        names = first_few([file.path for file in files], _MOST_NAMED)
        session.record(
            ModelTold(f"[The user brought back an earlier version of {names}.]", "state"), sync=True
        )
    return files


def _with_outcome(event: Rewound, reverted: Reverted, lasting: Sequence[str]) -> Rewound:
    return replace(
        event,
        files=reverted.files,
        observed=reverted.observed,
        folders=reverted.folders,
        left=reverted.left,
        lost=reverted.lost,
        irreversible=tuple(dict.fromkeys([*reverted.irreversible, *lasting])),
    )


def _with_unlisted_losses(event: FilesChanged) -> FilesChanged:
    """Add as `lost` the files with no copy, which the first release named only in a note's words."""
    for note in event.irreversible:
        if note.startswith(
            ("changes to ignored files: ", "changes to files over ", "changes to files that could ")
        ):
            event = replace(event, lost=(*event.lost, Loss(note.partition(": ")[2], certain=False)))
    return event


def _record(session: Session, event: Rewound, carried_over: Sequence[FilesChanged]) -> None:
    Checkpoint(session).clear_variables()
    PROGRESS.set(session, None)
    session.record(event, *carried_over, sync=True)
