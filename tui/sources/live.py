"""The live source: the engine in a thread of its own, imported and built only once the screen is drawn."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from greenroom.core import events as e
from greenroom.core.approval import Decision
from greenroom.core.errors import GreenroomError, SessionError
from greenroom.core.service.options import SessionOptions
from greenroom.core.workspace.policy import Mode
from greenroom.tui.sources.engine_thread import Bridge
from greenroom.tui.sources.source import Feed, Source

if TYPE_CHECKING:
    from greenroom.core.models.model import Model
    from greenroom.core.service.setup import Setup
    from greenroom.core.session.session import Session

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_LAUNCH = 10.0


def _bridged(
    method: Callable[Concatenate["LiveSource", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["LiveSource", P], Coroutine[Any, Any, T]]:
    """The method is awaited on the screen's loop, and runs on the engine's."""

    @wraps(method)
    async def call(self: "LiveSource", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return await self._bridge.call(method(self, *arguments, **keywords))

    return call


class LiveSource(Source):
    """`farewell` is said after each final result."""

    live = True

    def __init__(
        self,
        options: SessionOptions,
        *,
        model: "Model | None" = None,
        banner: str = "",
        hint: str = "",
        draft: str = "",
        farewell: str = "",
    ) -> None:
        self.root, self.task, self.draft = options.root, options.task, draft
        self._options = options
        """What the next setup is built from. While there is one, it holds the options."""
        self.starts_empty = not (options.resume or options.continue_)
        self.last_session = ""
        """The id of the session that was open at the end, if it holds anything."""
        self._model, self._farewell, self._looks = model, farewell, {"banner": banner, "hint": hint}
        self._bridge = Bridge()
        self._built: Setup | None = None
        self._anew = self._follow_settings = False
        """For the next setup: see `Setup`."""
        self._unsubscribe: Callable[[], None] = lambda: None
        self._task: asyncio.Task[Any] | None = None
        self._queued = 0
        self._launched = threading.Event()

    def start(self, feed: Feed) -> None:
        self._feed = feed
        feed.status(**self._looks)
        self.begun = asyncio.wrap_future(self._bridge.post(self._begin()))
        """The setup once it is built, or None if that did not go as the command line asked."""
        self._bridge.start()

    def mask(self, text: str) -> str:
        """During launch this waits, since no secret is known yet."""
        self._launched.wait(_LONGEST_LAUNCH)
        return setup.workspace.secrets.mask(text) if (setup := self._built) else text

    # All below runs on the engine's loop.

    @property
    def _setup(self) -> "Setup":
        """Built on first use, and tried again on each use until what was wrong has been mended."""
        if self._built is None:
            from greenroom.core.service.setup import Setup
            from greenroom.tui.sources.file_browser import Browser

            self._built = setup = Setup(
                self._options, model=self._model, anew=self._anew, follow_settings=self._follow_settings
            )
            self._anew = self._follow_settings = False
            self._browser = Browser(setup.workspace.files.index, self._feed)
            self._open()
            self._feed.files_moved()
            self._warming = asyncio.create_task(self._warm(setup))
        return self._built

    def _open(self) -> None:
        from greenroom.core.service.setup import NO_MODEL
        from greenroom.tui.sources.paging import Pager

        setup = self._setup
        self._unsubscribe()
        self._unsubscribe = setup.session.subscribe(self._take)
        self._pager = Pager(setup.session, setup.workspace.shell.jobs, self._feed)
        self._pager.show()
        self._report()
        if not setup.model_name and setup.why_no_model != NO_MODEL:
            self._feed.say(setup.why_no_model, "warning", lasting=True)

    def _take(self, entry: e.Entry) -> None:
        if isinstance(entry.event, e.Rewound):
            self._hand_back(self._setup.session)
            self._pager.show()
            self._report()
        else:
            self._feed.add(entry)
        if isinstance(entry.event, e.UserMessage):
            self._queued = 0
        elif isinstance(entry.event, e.FinalResult) and self._farewell:
            self._feed.say(self._farewell, lasting=True)

    def _hand_back(self, session: "Session") -> None:
        """The messages that were queued for a run which will not now read them."""
        self._queued = 0
        if unheard := session.take_steering():
            self._feed.give_back("\n".join(unheard))

    def _report(self) -> None:
        from greenroom.core.session.session import NAME

        setup = self._setup
        session, busy = setup.session, self._task is not None
        self._feed.status(
            name=NAME.get(session) or "",
            mode=setup.workspace.policy.mode,
            model=setup.agent.current_model().name,
            until=setup.options.until or "",
            cost=session.usage.cost,
            pending=None if busy else session.pending,
            queued=self._queued,
            **({} if busy else {"activity": ""}),
        )

    async def _warm(self, setup: "Setup") -> None:
        while self._feed.behind:  # Imports would slow the showing of a long session.
            await asyncio.sleep(0.01)
        setup.warm()
        self._feed.status(sandbox=(await setup.workspace.shell.enforcement()).label)

    def _idle(self) -> "Setup":
        if self._task:
            raise GreenroomError("That has to wait until the run has ended. Esc stops it.")
        return self._setup

    async def _work(self, activity: str, work: Callable[[], Awaitable[object]]) -> None:
        """Do one thing at a time, in the caller's task, which `stop` cancels. Messages that came too late
        for it start the next run.

        Nothing is awaited between a run's last event and the end of this, so whoever has seen that event
        finds the engine idle.
        """
        session = self._idle().session
        self._feed.status(activity=activity, since=time.time(), pending=None)
        self._task = asyncio.current_task()
        try:
            with suppress(asyncio.CancelledError):
                await work()
                while not session.pending and not _ended_badly(session.latest(e.RunStarted, e.RunStopped)):
                    if not (late := session.take_steering()):
                        break
                    await self._setup.run("\n\n".join(late))
        finally:
            self._task = None
            if not session.pending:
                self._hand_back(session)
            self._report()

    async def _begin(self) -> "Setup | None":
        """Build the engine. What goes wrong is said, and a session that cannot be opened gives way to a new
        one; the result is then None."""
        try:
            return self._setup
        except GreenroomError as error:
            problem = str(error)
            if isinstance(error, SessionError) and (self._options.resume or self._options.continue_):
                self._anew = True
                with suppress(GreenroomError):
                    self._idle()
                    problem += " This is a new session."
            self._feed.say(problem, "error", lasting=True)
            return None
        finally:
            self._launched.set()

    @_bridged
    async def use_model(self, name: str) -> None:
        if self._built is None:  # The model that was named at first may be what is wrong.
            self._options = self._options._replace(model=name, api_base=None)
        self._setup.use_model(name)
        self._report()

    @_bridged
    async def set_mode(self, mode: Mode) -> None:
        self._setup.set_mode(mode)
        self._report()

    @_bridged
    async def set_until(self, command: str | None) -> None:
        self._setup.set_until(command)
        self._report()

    @_bridged
    async def use(self, action: Callable[["Setup"], T], *, idle: bool = False) -> T:
        """Read or change something of the engine's, and bring the status bar up to date."""
        result = action(self._idle() if idle else self._setup)
        self._report()
        return result

    @_bridged
    async def wait_for(self, action: Callable[["Setup"], Awaitable[T]], *, idle: bool = False) -> T:
        """Like `use`, for what takes time and cannot be stopped."""
        result = await action(self._idle() if idle else self._setup)
        self._report()
        return result

    @_bridged
    async def work(self, activity: str, action: Callable[["Setup"], Awaitable[object]]) -> None:
        """Like `use`, for what is shown as an activity and can be stopped."""
        await self._work(activity, lambda: action(self._setup))

    @_bridged
    async def send(self, text: str, known: object) -> None:
        """Start a run, or speak into the one that is on. `known` is what the user knew to be waiting: a
        message drops a waiting script, so one that crossed with the request is handed back."""
        session = self._setup.session
        if self._task:
            session.steer(text)
            self._queued += 1
            self._feed.status(queued=self._queued)
        elif session.pending and session.pending != known:
            self._feed.give_back(text)
        else:
            await self._work("Thinking", lambda: self._setup.run(text))

    async def answer(self, decision: Decision | None) -> None:
        """With None, carry on a run that was cut short."""
        await self.work("Carrying on", lambda setup: setup.resume(decision))

    @_bridged
    async def stop(self) -> None:
        if self._task and not self._task.cancelling():
            self._feed.status(activity="Stopping")
            self._task.cancel()

    @_bridged
    async def switch(self, session_id: str | None) -> None:
        """Open another session, or with None a new one."""
        setup = self._idle()
        left, model = setup.session, setup.model_name
        setup.use_session(session_id)
        self._hand_back(left)
        self._open()
        if setup.model_name not in ("", model):
            self._feed.say(f"Using {setup.model_name}, as this session did. /model changes it.", lasting=True)

    @_bridged
    async def reload(self) -> None:
        """Build everything again from the settings as they now are, on the same session."""
        await self._rebuild()

    @_bridged
    async def use_connection(self, model: str, api_base: str | None) -> None:
        """Unlike `use_model` this builds everything again, so that a new key is masked."""
        await self._rebuild(model=model, api_base=api_base)

    async def _rebuild(self, **changes: Any) -> None:
        self._hand_back(self._idle().session)
        self._follow_settings = bool(changes or self._setup.model_name)
        await self._release()
        self._feed.status(sandbox="")
        self._options = self._options._replace(resume=self.last_session or None, continue_=False, **changes)
        self._idle()

    @_bridged
    async def entries(
        self, *kinds: type[e.Event], after: int = 0, before: int | None = None
    ) -> list[e.Entry]:
        return self._setup.session.entries(*kinds, after=after, before=before)

    @_bridged
    async def show_earlier(self) -> None:
        self._pager.show_earlier()
        self._report()

    @_bridged
    async def children(self, folder: str) -> list[tuple[str, bool]]:
        return await asyncio.to_thread(self._browser.children, folder) if self._built else []

    @_bridged
    async def preview(self, path: str) -> str:
        return await asyncio.to_thread(self._setup.workspace.files.preview, path)

    @_bridged
    async def find_files(self, query: str, limit: int) -> Sequence[str]:
        try:
            _ = self._setup  # What is typed during launch is asked before the engine has begun.
        except GreenroomError:  # What keeps it from starting is said elsewhere.
            return []
        return await asyncio.to_thread(self._browser.find, query, limit)

    async def _release(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])
        if setup := self._built:
            self._unsubscribe()
            self._unsubscribe = lambda: None
            self.last_session = setup.session.id if setup.session.entries(last=1) else ""
            self._options = setup.options
            self._warming.cancel()
            await setup.aclose()
            self._built = None

    async def aclose(self) -> None:
        if self._bridge.started:
            await self._bridge.call(self._release())
            await self._bridge.aclose()


def _ended_badly(last: e.Event | None) -> bool:
    return isinstance(last, e.RunStopped)
