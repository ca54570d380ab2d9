"""The one way for a front end to work on a session: the workbench, `greenroom run`, or an editor."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from greenroom.core import events as e
from greenroom.core.agent.workspace_history import RewindConflict
from greenroom.core.approval import Answer, FileChange, Pending
from greenroom.core.errors import GreenroomError, SessionError
from greenroom.core.models.providers.catalogue import efforts_of
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.pictures.loading import PictureSource, load_picture
from greenroom.core.pictures.picture import Picture
from greenroom.core.service.connection import ModelConnection, provider_without_key, save_connection
from greenroom.core.service.git.requests import GitRequests
from greenroom.core.service.log_pages import LogPage, read_page
from greenroom.core.service.options import Mode
from greenroom.core.service.plans import go_ahead_message
from greenroom.core.service.results import JobInfo, RunEnd, SettingsInForce
from greenroom.core.service.updates import ActivityKind, MessageReturned, Plan
from greenroom.core.service.user_commands import OnTerminal, run_user_command
from greenroom.core.session.pictures import stored_pictures
from greenroom.core.session.saved_versions import SavedVersion
from greenroom.core.session.session import QueuedMessage, Session, joined
from greenroom.core.session.store import SessionInfo
from greenroom.core.settings import save_default_model, save_settings, trust
from greenroom.core.text.strings import counted
from greenroom.core.workspace.conventions.toolset import FoundConventions
from greenroom.core.workspace.index.file_index import Listing
from greenroom.core.workspace.shell.terminal import CommandTerminal

__all__ = ["CommandTerminal", "RewindConflict", "SessionController"]


class SessionController(GitRequests):
    """One open session. A front end calls these methods, and shows the updates that are published.

    Use it on one event loop. A request that cannot be met raises a `GreenroomError`, whose message is for the
    user. While a run is on, other tasks may steer it, stop it, read, and change the mode, model or effort.
    """

    # Runs.

    async def send(
        self, text: str, pictures: Sequence[Picture] = (), *, seen: Pending | None = None
    ) -> RunEnd | None:
        """Start a run and wait for its end. Returns None if the message started no run.

        During a run, the message steers that run. A message drops a script that waits for approval, so it is
        returned to the user unless `seen` is that request.
        """
        pending = self._setup().session.pending
        if self._work.activity:
            await self.steer(text, pictures)
            return None
        if pending and pending != seen:
            self._publish(MessageReturned(text, tuple(pictures)))
            return None
        return await self._do("run", partial(self._run, text, pictures))

    async def steer(self, text: str, pictures: Sequence[Picture] = ()) -> None:
        """Queue a message for the model's next turn. It is returned to the user if that turn never comes."""
        if not self._work.activity:
            raise GreenroomError("No run is on, so there is nothing to steer.")
        self._setup().session.steer(text, pictures)
        self._queued += 1
        self._publish_status()

    async def load_picture(self, source: PictureSource, name: str = "") -> Picture:
        """A file or bytes as a picture for `send`. The user chose the file, so it may be anywhere."""
        return await asyncio.to_thread(load_picture, source, name)

    async def decide(self, decision: Answer) -> RunEnd:
        """Answer the request or the question that waits, and carry the run on."""
        return await self._do("resume", partial(self._resume, decision))

    async def go_ahead(self, plan: Plan, mode: Mode, text: str) -> RunEnd:
        """Switch to a mode, and have the model carry out the status's plan. `text` is the plan with any edits."""
        if plan != self._waiting_plan():
            raise GreenroomError("The session has moved on since that plan.")
        await self.set_mode(mode)
        return await self._do("run", partial(self._run, go_ahead_message(plan, text), ()))

    async def resume(self) -> RunEnd:
        """Carry on a run that was cut short."""
        return await self._do("resume", partial(self._resume, None))

    async def can_resume_after_crash(self) -> bool:
        """Whether the last run has no recorded end, and there is a model to carry it on."""
        setup = self._setup()
        return setup.session.interrupted and bool(setup.config.model_name)

    async def stop(self) -> None:
        """Ask the run, command or compaction to end, or else the commands that outlasted it. Returns at once."""
        if self._work.activity:
            self._work.stop()
            self._publish_status()
        else:
            self._side_commands.stop()

    async def require_idle(self) -> None:
        """Raise if work is under way. Ask this before a dialog whose answer could not be acted on."""
        self._idle_setup()

    async def run_command(self, command: str, on_terminal: OnTerminal | None = None) -> RunEnd:
        """Run what the user typed, outside the sandbox and also during a run. The model is told what came of it.

        With `on_terminal` it has a pseudo-terminal, and that is called, in another thread, if it wants the keys.
        """
        setup = self._setup()
        if self._work.activity:
            return await self._side_commands.run(setup, command, on_terminal)

        async def call() -> RunEnd:
            await run_user_command(setup, command, on_terminal)
            return "done"

        return await self._do("command", call)

    async def compact(self) -> RunEnd:
        """Have the model summarise the conversation, and go on from that summary."""
        setup = self._setup()

        async def summarise() -> RunEnd:
            await setup.agent.compact(setup.session)
            return "done"

        return await self._do("compact", summarise)

    async def staged_text(self, path: str) -> str:
        """The text of a file that waits for approval, for the user to edit."""
        setup = self._setup()
        return await setup.agent.staged_text(setup.session, path)

    async def _do(self, kind: ActivityKind, work: Callable[[], Awaitable[RunEnd]]) -> RunEnd:
        """Do one piece of work. Messages that came too late for it start the next run.

        Nothing is awaited between a run's last event and the end of this, so whoever has seen that event finds
        the session idle.
        """
        self._work.require_idle()
        session = self._setup().session
        try:
            with self._work.doing(kind):
                self._publish_status()
                end = await work()
                while late := _late_messages(session):
                    end = await self._run(*joined(late, "\n\n"))
                return end
            return "cancelled"
        finally:
            if not session.pending:
                self._return_queued(session)
            self._publish_status()

    async def _run(self, message: str, pictures: Sequence[Picture]) -> RunEnd:
        setup = self._setup()
        config = setup.config
        outcome = await setup.agent.run(
            message,
            images=pictures,
            session=setup.session,
            until=config.options.until,
            max_cost=config.settings.max_cost,
        )
        return outcome.status

    async def _resume(self, decision: Answer | None) -> RunEnd:
        """A run keeps its own cost limit, which a flag replaces and a setting does not."""
        setup = self._setup()
        options = setup.config.options
        last_result = setup.session.entries(e.FinalResult, last=1)
        outcome = await setup.agent.resume(
            setup.session, decision, until=options.until, max_cost=options.max_cost
        )
        if outcome.status == "done" and setup.session.entries(e.FinalResult, last=1) == last_result:
            return "already done"
        return outcome.status

    # Going back. `undo` and `redo` raise `RewindConflict` rather than overwrite the user's later edits.

    async def undo_points(self) -> list[e.Entry]:
        """The user's messages that `undo` can go back to, oldest first."""
        return self._idle_setup().session.messages()

    async def undo_point(self, turns: int) -> int | None:
        """The seq to give `undo` so that it takes back this many turns."""
        messages = self._idle_setup().session.messages(last=turns)
        if not messages:
            return None
        if len(messages) < turns:
            raise SessionError(f"The session has only {counted(len(messages), 'turn')}.")
        return messages[0].seq

    async def attachments(self, seq: int) -> tuple[Picture, ...]:
        """The pictures that were sent with the message at this entry. Ask before it is taken back."""
        session = self._setup().session
        for _, _, message in session.entries(e.UserMessage, after=seq - 1, before=seq + 1):
            assert isinstance(message, e.UserMessage)
            return stored_pictures(session, message.pictures)
        return ()

    async def undo(
        self, seq: int | None = None, *, leave_out: Iterable[str] = (), dry_run: bool = False
    ) -> e.Rewound:
        """Take files and conversation back to before a message, by default the last."""
        setup = self._idle_setup()
        return await setup.agent.rewind(setup.session, seq, dry_run=dry_run, leave_out=leave_out)

    async def redo(self) -> e.Rewound:
        setup = self._idle_setup()
        return await setup.agent.redo(setup.session)

    async def restorable(self) -> list[SavedVersion]:
        """The versions of files that an undo has removed or overwritten, the latest first."""
        setup = self._idle_setup()
        return setup.agent.restorable(setup.session)

    async def restore(self, what: str | Sequence[SavedVersion]) -> tuple[FileChange, ...]:
        """Bring back those versions, or by path the latest of a file or of each file in a folder."""
        setup = self._idle_setup()
        return await setup.agent.restore(setup.session, what)

    # Settings and the model.

    async def settings(self) -> SettingsInForce:
        setup = self._setup()
        config = setup.config
        return SettingsInForce(config.settings, config.model_name, setup.model_guessed, config.why_no_model)

    async def set_mode(self, mode: Mode) -> None:
        setup = self._setup()
        setup.workspace.policy.mode = mode
        setup.config.options = setup.config.options._replace(mode=mode)
        self._publish_status()

    async def set_until(self, command: str | None) -> None:
        """Set the command that must pass before an answer counts."""
        config = self._setup().config
        config.options = config.options._replace(until=command)
        self._publish_status()

    async def set_model(self, name: str, *, make_default: bool = False) -> None:
        if not self.is_open:  # The model that was named at first may be what keeps the session from opening.
            self._options = self._options._replace(model=name, api_base=None)
            self._check_effort = False
        self._setup().use_model(name)
        self._publish_status()
        if make_default:
            await asyncio.to_thread(save_default_model, self.root, name)

    async def efforts(self) -> tuple[Effort, ...]:
        """The levels of reasoning effort that the model has, which may be none."""
        return await asyncio.to_thread(efforts_of, self._setup().config.model_name)

    async def set_effort(self, effort: Effort, *, make_default: bool = False) -> None:
        """Set the reasoning effort from the next request on. It stays for later models that have that level."""
        if not self.is_open:  # As with the model.
            self._options = self._options._replace(effort=effort)
        self._setup().use_effort(effort)
        self._publish_status()
        if make_default:
            await asyncio.to_thread(save_settings, effort=effort)

    async def connect(self, connection: ModelConnection) -> list[str]:
        """Use a model and its key, now and by default. Returns warnings about what could not be saved.

        Unlike `set_model` this builds everything again, so that a new key is masked.
        """
        config = self._idle_setup().config
        keyless = await asyncio.to_thread(provider_without_key, config.model_name, config.settings.api_base)
        only_a_key = keyless is not None and connection.provider is keyless
        warnings = await asyncio.to_thread(
            save_connection, connection, self.root, make_default=not only_a_key
        )
        options = config.options._replace(model=connection.model, api_base=connection.api_base)
        await self._rebuild(options, keep_model=False)
        return warnings

    async def trust_project(self, digest: str) -> None:
        """Put the project's settings in force. `digest` is the `project_digest` of those that the user saw."""
        await asyncio.to_thread(trust, self.root, digest)
        await self.reload()

    async def reload(self) -> None:
        """Read the settings again. A session that waits for the user to choose its model goes on waiting."""
        config = self._setup().config
        await self._rebuild(config.options, keep_model=not config.model_name)

    # Sessions.

    async def sessions(self, query: str = "") -> Sequence[SessionInfo]:
        """The workspace's sessions whose names, messages or answers hold the query, the latest first."""
        return await asyncio.to_thread(self._setup().store.list, query)

    async def switch_session(self, session_id: str | None) -> str | None:
        """Open another session, or with None a new one. Returns its model, if that is another than before."""
        setup = self._idle_setup()
        left = setup.session
        if session_id == left.id:
            return None
        model_before = setup.config.model_name
        setup.use_session(session_id)
        self._return_queued(left)
        self._follow_session()
        if setup.config.model_name in ("", model_before):
            return None
        return setup.config.model_name

    async def fork_session(self, session_id: str | None = None) -> str:
        """Copy a session, by default the open one. Returns the copy's id."""
        setup = self._idle_setup()
        return await asyncio.to_thread(setup.store.fork, session_id or setup.session.id)

    async def rename_session(self, session_id: str, name: str) -> None:
        setup = self._setup()
        if session_id == setup.session.id:
            setup.session.rename(name)
            self._publish_status()
        else:
            setup.store.rename(session_id, name)

    async def delete_session(self, session_id: str) -> None:
        """If it is the open one, a new session takes its place."""
        setup = self._setup()
        if session_id == setup.session.id:
            await self.switch_session(None)
        setup.store.delete(session_id)

    # The log.

    async def entries(
        self, *kinds: type[e.Event], after: int = 0, before: int | None = None, last: int | None = None
    ) -> list[e.Entry]:
        return self._setup().session.entries(*kinds, after=after, before=before, last=last)

    def log_page(self, size: int | None = None) -> LogPage:
        """The last `size` messages and turns, or all. Call it from `publish` to miss and repeat no entry."""
        setup = self._setup()
        known_jobs = {job.call_id for job in setup.workspace.shell.jobs}
        return read_page(setup.session, size, lambda call_id: call_id in known_jobs)

    # The workspace.

    async def jobs(self) -> list[JobInfo]:
        jobs = self._setup().workspace.shell.jobs
        return [JobInfo(job.id, job.call_id, job.command, job.running) for job in jobs]

    async def stop_job(self, job_id: int) -> None:
        for job in self._setup().workspace.shell.jobs:
            if job.id == job_id:
                job.stop()

    async def conventions(self) -> FoundConventions:
        """The instructions, skills and slash commands that the project and the user have written."""
        return await asyncio.to_thread(self._setup().conventions.survey)

    async def expand(self, text: str, built_in: Iterable[str] = ()) -> str:
        """The message that a user's `/command` stands for. `built_in` are suggested for a misspelt name."""
        return await asyncio.to_thread(self._setup().conventions.expand, text, built_in)

    async def folder_entries(self, folder: str) -> list[tuple[str, bool]]:
        """The names in a folder that git does not ignore, each with whether it is a folder."""
        children = await asyncio.to_thread(self._setup().workspace.files.index.children, folder)
        return [(child.name, child.is_folder) for child in children]

    async def file_listing(self) -> Listing:
        return await asyncio.to_thread(self._setup().workspace.files.index.listing)

    async def preview(self, path: str) -> str:
        """A file's text, for the user to look at."""
        return await asyncio.to_thread(self._setup().workspace.files.preview, path)

    def mask(self, text: str) -> str:
        """The text without the secrets that are known. Any thread may call this."""
        setup = self._opened
        if setup is None:
            return text
        return setup.workspace.secrets.mask(text)


def _late_messages(session: Session) -> list[QueuedMessage]:
    """Take the messages that a run did not get to read, unless it waits, failed or was stopped."""
    if session.pending or isinstance(session.latest(e.RunStarted, e.RunStopped), e.RunStopped):
        return []
    return session.take_steering()
