"""Clearing what a crash, a suspension or a fork left open, before a session goes on."""

from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.calls import TOOL_RESULT
from greenroom.core.agent.script.checkpoint import Checkpoint
from greenroom.core.agent.script.runner import ScriptRunner, open_script
from greenroom.core.agent.turn.conversation import FRESH_START
from greenroom.core.agent.user_calls import close_user_call
from greenroom.core.agent.workspace_history import WorkspaceHistory
from greenroom.core.events import ModelTold
from greenroom.core.session.session import FORKED, Session


async def take_stock(root: AgentOptions, session: Session) -> None:
    """Bring the log level with what a crash left on disk. A script that was cut off can still go on."""
    await close_user_call(root, session)
    if not session.pending and (entry := open_script(session)):
        await ScriptRunner(await RunContext.current(root, session), entry).take_stock()


async def leave_script(root: AgentOptions, session: Session, reason: str) -> None:
    """End a script that is suspended, or that a crash left open."""
    if entry := open_script(session):
        _, finished = await ScriptRunner(await RunContext.current(root, session), entry).abandon(
            reason, crashed=True
        )
        session.record(finished, sync=True)


async def settle_fork(root: AgentOptions, session: Session) -> None:
    if FORKED.get(session):
        await leave_script(root, session, "the user forked the session")
        (await WorkspaceHistory.open(root, session)).forget_reads()
        # The copy of a damaged session may hold the remains of a script whose entries are lost.
        (await RunContext.current(root, session)).kit.discard()
        TOOL_RESULT.set(session, None)
        Checkpoint(session).keep_place(None)
        Checkpoint(session).keep_variables(None)
        FORKED.set(session, None)
        session.record(ModelTold(f"[The user forked this conversation. {FRESH_START}]", "state"))
