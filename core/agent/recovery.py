"""Closes what a crash, a suspension or a fork left unfinished, before a session goes on."""

from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.arguments import TrueArguments
from greenroom.core.agent.script.calls import TOOL_RESULT
from greenroom.core.agent.script.checkpoint import Checkpoint
from greenroom.core.agent.script.runner import ScriptRunner, unfinished_script
from greenroom.core.agent.turn.conversation import STATE_WAS_RESET
from greenroom.core.agent.user_calls import close_interrupted_user_call
from greenroom.core.agent.workspace_history import WorkspaceHistory
from greenroom.core.events import ChangesDiscarded, ModelTold
from greenroom.core.session.session import FORKED, Session


async def reconcile_files(root: AgentOptions, session: Session) -> None:
    """Make the log agree with the files that a crash left on disk. An interrupted script can still go on."""
    await close_interrupted_user_call(root, session)
    entry = unfinished_script(session)
    if entry and not session.pending:
        run = await RunContext.current(root, session)
        await ScriptRunner(run, entry).reconcile_files()


async def abandon_script(root: AgentOptions, session: Session, reason: str) -> None:
    """End a script that is suspended, or that a crash interrupted."""
    entry = unfinished_script(session)
    if entry:
        run = await RunContext.current(root, session)
        _, finished = await ScriptRunner(run, entry).abandon(reason, crashed=True)
        session.record(finished, sync=True)


async def discard_held_edits(root: AgentOptions, session: Session) -> None:
    """Drop the edits that the user sent back, and that no script has settled since."""
    run = await RunContext.current(root, session)
    if run.tools.held():
        run.tools.hold(())
        told = ModelTold("[The edits that were still staged are discarded.]", "state")
        session.record(ChangesDiscarded(run.tools.discard()), told, sync=True)


async def initialise_fork(root: AgentOptions, session: Session) -> None:
    """On a fork's first use, drop the script, variables and read records that it copied from its original."""
    if not FORKED.get(session):
        return
    await abandon_script(root, session, "the user forked the session")
    history = await WorkspaceHistory.open(root, session)
    history.forget_reads()
    # The copy of a damaged session may hold the remains of a script whose entries are lost.
    run = await RunContext.current(root, session)
    run.tools.hold(())
    run.tools.discard()
    TOOL_RESULT.set(session, None)
    TrueArguments(session, run.tools.mask).clear()
    checkpoint = Checkpoint(session)
    checkpoint.clear_position()
    checkpoint.clear_variables()
    FORKED.set(session, None)
    session.record(ModelTold(f"[The user forked this conversation. {STATE_WAS_RESET}]", "state"))
