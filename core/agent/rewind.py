"""Undo and redo."""

import asyncio

from msgspec.structs import replace

from greenroom.core.agent.checkpoint import Checkpoint
from greenroom.core.agent.options import AgentOptions
from greenroom.core.agent.recovery import leave_script, take_stock
from greenroom.core.agent.scene import PROGRESS
from greenroom.core.agent.script import open_script
from greenroom.core.agent.traces import Traces
from greenroom.core.agent.user_calls import by_user
from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import (
    CallRunning,
    ChangesApplied,
    Entry,
    FilesChanged,
    JobStarted,
    Rewound,
    UserMessage,
)
from greenroom.core.session.session import Session
from greenroom.core.text import printable
from greenroom.core.waiting import uninterrupted


async def rewind(root: AgentOptions, session: Session, seq: int | None, *, dry_run: bool) -> Rewound:
    found = [entry for entry in session.messages() if entry.seq == seq] if seq else session.messages(last=1)
    if not found:
        raise SessionError(
            f"Entry {seq} is no message of the user's." if seq else "There is nothing to undo."
        )
    to, _, message = found[0]
    assert isinstance(message, UserMessage)
    await take_stock(root, session)
    traces = await Traces.open(root, session)
    started = [
        event for _, _, event in session.entries(JobStarted, after=to) if isinstance(event, JobStarted)
    ]
    # Like its changes, a job that the user's own command started is the user's.
    jobs = [job for each in started if not by_user(each.call_id) and (job := traces.running_job(each.job_id))]
    undo = Rewound(to, message.text, jobs=tuple(printable(job.command) for job in jobs))
    if dry_run or jobs or open_script(session):  # A conflict must be found before anything is ended.
        planned = await _undo(traces, session, undo, dry_run=True)
        if dry_run:
            return planned
        await leave_script(root, session, "the user took this turn back")
        await asyncio.gather(*(job.end() for job in jobs))
    return await uninterrupted(_undo(traces, session, undo, dry_run=False))


async def redo(root: AgentOptions, session: Session) -> Rewound:
    undos = [
        entry
        for entry in session.entries(Rewound)
        if isinstance(entry.event, Rewound) and not entry.event.redo
    ]
    if not undos or session.entries(UserMessage, after=undos[-1].seq, last=1):
        raise SessionError(
            "There is nothing to redo: a turn can be brought back only until the next message."
        )
    return await uninterrupted(_redo(await Traces.open(root, session), session, undos[-1]))


async def _undo(traces: Traces, session: Session, undo: Rewound, *, dry_run: bool) -> Rewound:
    changes: list[FileChange] = []
    irreversible: list[str] = []
    for _, _, event in session.entries(ChangesApplied, FilesChanged, CallRunning, after=undo.to):
        match event:
            case ChangesApplied(files):
                changes += files
            case FilesChanged(call_id, files, others):
                # What the user's own command changed is the user's own edit.
                changes += () if by_user(call_id) else files
                irreversible += others
            case CallRunning(tool=tool) if tool != "bash":
                irreversible.append(f"whatever {tool} did outside the workspace")
    files = await traces.restore(changes, dry_run=dry_run)
    done = replace(undo, files=files, irreversible=tuple(dict.fromkeys(irreversible)))
    return done if dry_run else _record(session, done)


async def _redo(traces: Traces, session: Session, entry: Entry) -> Rewound:
    undo = entry.event
    assert isinstance(undo, Rewound)
    return _record(session, Rewound(undo.to, undo.message, await traces.restore(undo.files), redo=True))


def _record(session: Session, event: Rewound) -> Rewound:
    Checkpoint(session).keep_variables(None)
    PROGRESS.set(session, None)
    session.record(event, sync=True)
    return event
