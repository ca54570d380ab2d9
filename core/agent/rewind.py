"""Leaving the present behind: an abandoned script, a fork, undo and redo."""

from collections.abc import Sequence

from greenroom.core.agent.barrier import uninterrupted
from greenroom.core.agent.calls import TOOL_RESULT
from greenroom.core.agent.checkpoint import Checkpoint
from greenroom.core.agent.history import FRESH_START
from greenroom.core.agent.options import AgentOptions
from greenroom.core.agent.scene import PROGRESS, Scene
from greenroom.core.agent.script import Script, open_script
from greenroom.core.agent.user_calls import USER, close_user_call
from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import (
    CallRunning,
    ChangesApplied,
    Entry,
    FilesChanged,
    ModelTold,
    Rewound,
    UserMessage,
)
from greenroom.core.session.session import FORKED, Session
from greenroom.core.tools.toolset import FileHistory


class RewindConflict(SessionError):
    """Going back would overwrite the user's own later edits, so nothing was changed."""

    def __init__(self, files: Sequence[FileChange], conflicts: Sequence[str]) -> None:
        super().__init__(
            f"Nothing was changed, because that would overwrite later edits to {', '.join(conflicts)}. "
            "Put those edits aside, and try again."
        )
        self.files = tuple(files)
        self.conflicts = tuple(conflicts)


async def take_stock(root: AgentOptions, session: Session) -> None:
    """Bring the log level with what a crash left on disk. A script that was cut off can still go on."""
    await close_user_call(root, session)
    if not session.pending and (entry := open_script(session)):
        await Script(await Scene.current(root, session), entry).take_stock()


async def leave_script(root: AgentOptions, session: Session, reason: str) -> None:
    """End a script that is suspended, or that a crash left open."""
    if entry := open_script(session):
        _, finished = await Script(await Scene.current(root, session), entry).abandon(reason, crashed=True)
        session.record(finished, sync=True)


async def settle_fork(root: AgentOptions, session: Session) -> None:
    if FORKED.get(session):
        await leave_script(root, session, "the user forked the session")
        await _restore(await _history(root, session), ())
        # The copy of a damaged session may hold the remains of a script whose entries are lost.
        (await Scene.current(root, session)).kit.discard()
        TOOL_RESULT.set(session, None)
        Checkpoint(session).keep_place(None)
        Checkpoint(session).keep_variables(None)
        FORKED.set(session, None)
        session.record(ModelTold(f"[The user forked this conversation. {FRESH_START}]", "state"))


async def rewind(root: AgentOptions, session: Session, seq: int | None, *, dry_run: bool) -> Rewound:
    found = [entry for entry in session.messages() if entry.seq == seq] if seq else session.messages(last=1)
    if not found:
        raise SessionError(
            f"Entry {seq} is no message of the user's." if seq else "There is nothing to undo."
        )
    to, _, message = found[0]
    assert isinstance(message, UserMessage)
    await take_stock(root, session)
    history = await _history(root, session)
    if dry_run or open_script(session):
        planned = await _undo(history, session, Rewound(to, message.text), dry_run=True)
        if dry_run:
            return planned
        await leave_script(root, session, "the user took this turn back")
    return await uninterrupted(_undo(history, session, Rewound(to, message.text), dry_run=False))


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
    return await uninterrupted(_redo(await _history(root, session), session, undos[-1]))


async def _undo(history: FileHistory | None, session: Session, undo: Rewound, *, dry_run: bool) -> Rewound:
    changes: list[FileChange] = []
    irreversible: list[str] = []
    for _, _, event in session.entries(ChangesApplied, FilesChanged, CallRunning, after=undo.to):
        match event:
            case ChangesApplied(files):
                changes += files
            case FilesChanged(call_id, files, others):
                # What the user's own command changed is the user's own edit.
                changes += () if call_id.startswith(USER) else files
                irreversible += others
            case CallRunning(tool=tool) if tool != "bash":
                irreversible.append(f"whatever {tool} did outside the workspace")
    files = await _restore(history, changes, dry_run=dry_run)
    done = Rewound(undo.to, undo.message, files, tuple(dict.fromkeys(irreversible)))
    return done if dry_run else _record(session, done)


async def _redo(history: FileHistory | None, session: Session, entry: Entry) -> Rewound:
    undo = entry.event
    assert isinstance(undo, Rewound)
    return _record(session, Rewound(undo.to, undo.message, await _restore(history, undo.files), redo=True))


def _record(session: Session, event: Rewound) -> Rewound:
    Checkpoint(session).keep_variables(None)
    PROGRESS.set(session, None)
    session.record(event, sync=True)
    return event


async def _restore(
    history: FileHistory | None, changes: Sequence[FileChange], *, dry_run: bool = False
) -> tuple[FileChange, ...]:
    if history is None:
        if changes:
            raise SessionError(
                "This turn changed files, and only an agent with their workspace can take that back."
            )
        return ()
    try:
        restored = await history.restore(changes, dry_run=dry_run)
    except OSError as error:
        raise SessionError(f"Nothing was changed, because the files cannot be written: {error}") from error
    if restored.conflicts:
        raise RewindConflict(restored.files, restored.conflicts)
    return restored.files


async def _history(root: AgentOptions, session: Session) -> FileHistory | None:
    kits = [await lineage[-1].open_kit(session.vault, root) for lineage in root.lineages()]
    histories = {kit.labels.get("root"): kit.history for kit in kits if kit.history}
    if len(histories) > 1:
        raise SessionError(
            "These agents work in several workspaces, and a session can rewind or fork only one."
        )
    return next(iter(histories.values()), None)
