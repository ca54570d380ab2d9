"""`CodeActAgent`, the library's entry point. It has options but no state: all of that is in the session."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from greenroom.core.agent import recovery, rewind, run
from greenroom.core.agent.config.option_checks import check_options, check_run_options
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.ownership import DEFAULT_USER, check_owner, claim, find_owner
from greenroom.core.agent.run import Outcome
from greenroom.core.agent.run_context import Approve, RunContext, RunProgress
from greenroom.core.agent.turn.compaction import Compactor
from greenroom.core.agent.user_calls import call_as_user, describe_outcome
from greenroom.core.approval import Answer, FileChange
from greenroom.core.checks import check_at_least, check_kind, one_or_many
from greenroom.core.errors import ConfigurationError, SessionError
from greenroom.core.events import USER_CALL, CallFinished, Event, ModelTold, Rewound
from greenroom.core.pictures.loading import PictureSource, load_pictures
from greenroom.core.session.saved_versions import SavedVersion, saved_versions
from greenroom.core.session.session import Session
from greenroom.core.tools.calling import run_outside_loop
from greenroom.core.values import json_text, to_json
from greenroom.core.waiting import uninterrupted


class CodeActAgent(AgentOptions):
    """A model that acts by writing Python scripts. Its options are those of `AgentOptions`."""

    def __post_init__(self) -> None:
        check_options(self)
        super().__post_init__()

    async def run(
        self,
        message: str,
        *,
        images: PictureSource | Iterable[PictureSource] = (),
        session: Session | str | None = None,
        approve: Approve | None = None,
        state: Mapping[str, Any] | None = None,
        user_id: str | None = None,
        scopes: Iterable[str] = (),
        until: str | None = None,
        max_rounds: int = 10,
        max_cost: float | None = None,
    ) -> Outcome:
        """Work on a message until there is an answer, a stop, or something to wait for.

        Without `approve`, a request for approval suspends the run. `until` is a command that must succeed
        before an answer counts. To stop the run, cancel its task.

        `images` are pictures for the model to see with the message, as paths, bytes or `Picture`s.

        A session belongs to the `user_id` of its first run, and any other is refused.
        """
        if not isinstance(message, str) or not message.strip():
            raise ConfigurationError("The message is empty. Say what the agent should do.")
        check_run_options(approve, until, max_cost)
        check_at_least("max_rounds", max_rounds, 1)
        check_kind("state", state, Mapping | None, "a dict")
        pictures = await load_pictures(images)
        user_to_check = _sender(session, user_id)
        if user_id is None:
            user_id = DEFAULT_USER
        progress = RunProgress(
            agent=self.name,
            message=message,
            user_id=user_id,
            scopes=frozenset(to_json(one_or_many(scopes))),
            until=to_json(until),
            max_rounds=max_rounds,
            max_cost=max_cost,
        )
        with self._opened(session, user_to_check) as opened, opened.in_use():
            claim(opened, progress.user_id)
            opened.state.update(to_json(state or {}))
            return await run.start(self, opened, progress, approve, pictures)

    async def resume(
        self,
        session: Session | str,
        answer: Answer | None = None,
        *,
        approve: Approve | None = None,
        user_id: str | None = None,
        until: str | None = None,
        max_cost: float | None = None,
    ) -> Outcome:
        """Carry on a suspended, interrupted or stopped run, with the answer to `session.pending` if any.

        With a `session_store`, the session may be given by its id. The run keeps its `until` and `max_cost`,
        unless new ones are given. A run that has finished gives its result again, once that passes `until`.
        With `user_id`, a session that belongs to another user is refused.
        """
        check_run_options(approve, until, max_cost)
        with self._opened(session, user_id) as opened, opened.in_use():
            return await run.resume(self, opened, answer, approve, to_json(until), max_cost)

    def run_sync(self, message: str, **options: Any) -> Outcome:
        """`run`, for a program that has no event loop."""
        return run_outside_loop(self.run, message, **options)

    def resume_sync(self, session: Session | str, answer: Answer | None = None, **options: Any) -> Outcome:
        """`resume`, for a program that has no event loop."""
        return run_outside_loop(self.resume, session, answer, **options)

    async def stream(
        self, message: str | Answer | None = None, *, session: Session | str | None = None, **options: Any
    ) -> AsyncIterator[Event]:
        """The events of `run`, or with an answer or nothing in the message's place, of `resume`.

        Closing the generator early cancels the run.
        """
        if session is None and not isinstance(message, str):
            raise ConfigurationError("To resume, pass the session too: stream(answer, session=...).")
        user_id = options.get("user_id")
        if isinstance(message, str):
            user_id = _sender(session, user_id)
        opened, newly_opened = self._open(session, user_id)
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = opened.subscribe(lambda entry: queue.put_nowait(entry.event))
        if isinstance(message, str):
            task = asyncio.ensure_future(self.run(message, session=opened, **options))
        else:
            task = asyncio.ensure_future(self.resume(opened, message, **options))
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield event
            await task
        finally:
            unsubscribe()
            if newly_opened:
                task.add_done_callback(lambda _: opened.close())
            task.cancel()
            await uninterrupted(asyncio.wait([task]))

    async def call(self, session: Session, name: str, arguments: dict[str, Any]) -> CallFinished:
        """Call a tool as the user, with no approval, and tell the model what came of it."""
        with session.in_use():
            await recovery.reconcile_files(self, session)
            context = await RunContext.current(self, session)
            finished = await call_as_user(context, USER_CALL, name, arguments)
            text = f"[The user called {name} with {json_text(to_json(arguments, context.tools.mask))}.]"
            outcome = describe_outcome(session, finished, context.agent.max_observation_chars)
            session.record(ModelTold(f"{text}\n{outcome}", "command", finished.pictures))
            return finished

    async def compact(self, session: Session) -> None:
        """Have the model summarise the conversation, and go on from that summary."""
        with session.in_use():
            compactor = Compactor(await RunContext.current(self, session))
            if not await compactor.summarise(keep=0):
                raise SessionError("There is nothing to compact yet.")

    async def rewind(
        self,
        session: Session,
        seq: int | None = None,
        *,
        dry_run: bool = False,
        leave_out: Iterable[str] = (),
    ) -> Rewound:
        """Take files and conversation back to before a `UserMessage` entry, by default the last.

        The files and folders in `leave_out` stay as they are.
        """
        paths = one_or_many(leave_out)
        with session.in_use():
            find_owner(session)
            return await rewind.rewind(self, session, seq, dry_run=dry_run, leave_out=paths)

    async def redo(self, session: Session) -> Rewound:
        """Bring back the turns that the last `rewind` took back."""
        with session.in_use():
            return await rewind.redo(self, session)

    def restorable(self, session: Session) -> list[SavedVersion]:
        """The versions of files that an undo, a redo or a restore has replaced, the latest first."""
        return saved_versions(session)

    async def restore(self, session: Session, what: str | Sequence[SavedVersion]) -> tuple[FileChange, ...]:
        """Bring back some of those versions, or by path the latest of a file or of each file in a folder."""
        with session.in_use():
            return await rewind.restore(self, session, what)

    async def staged_text(self, session: Session, path: str) -> str:
        """A staged file's true text, to edit and hand back in `ApprovalRequest.approve(edits=...)`."""
        context = await RunContext.current(self, session)
        return await context.tools.transaction_for(path).text(path)

    def _open(self, session: Session | str | None, user_id: str | None) -> tuple[Session, bool]:
        """The session, if this user may have it, and whether it was opened just now."""
        check_kind("user_id", user_id, str | None, "text, such as str(user.id)")
        opened, newly_opened = self._find(session)
        try:
            check_owner(opened, user_id)
        except SessionError:
            if newly_opened:
                opened.close()
            raise
        return opened, newly_opened

    def _find(self, session: Session | str | None) -> tuple[Session, bool]:
        check_kind("session", session, Session | str | None, "a Session, such as outcome.session, or its id")
        store = self.session_store
        if isinstance(session, Session):
            return session, False
        if not session:
            if store:
                return store.create(), True
            return Session(), True
        if store is None:
            raise ConfigurationError("To open a session by its id, give the agent a session_store.")
        if session in store.open_here:
            return store.open_here[session], False
        try:
            return store.open(session), True
        except SessionError:
            if any(info.id == session for info in store.list()):
                raise
        # The store's own message suggests other sessions, by their ids and first messages.
        raise SessionError(f"There is no session with the id {session!r} that can be opened.")

    @contextmanager
    def _opened(self, session: Session | str | None, user_id: str | None) -> Iterator[Session]:
        """The session. If it was opened here and the block raises, close it, since the caller never gets it."""
        opened, newly_opened = self._open(session, user_id)
        try:
            yield opened
        except BaseException:
            if newly_opened:
                opened.close()
            raise


def _sender(session: Session | str | None, user_id: str | None) -> str | None:
    """The user who must own the session for a message. Anyone can send an id, so that is always checked."""
    if user_id is None and isinstance(session, str):
        return DEFAULT_USER
    return user_id
