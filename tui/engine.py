"""The live source: the engine in a thread of its own, imported and built only once the screen is drawn."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from greenroom.core import events as e
from greenroom.core.approval import Decision
from greenroom.core.errors import GreenroomError, SessionError
from greenroom.tui.bridge import Bridge
from greenroom.tui.options import Options
from greenroom.tui.prompt.finder import Finder
from greenroom.tui.source import Feed, Source

if TYPE_CHECKING:
    from greenroom.core.models.model import Model
    from greenroom.tui.setup import Setup

P = ParamSpec("P")
T = TypeVar("T")

_FIRST_PAGE = 30
"""Messages and turns that are shown when a session opens. Each scroll to the top doubles it."""


def _bridged(
    method: Callable[Concatenate["Engine", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Engine", P], Coroutine[Any, Any, T]]:
    """The method is awaited on the screen's loop, and runs on the engine's."""

    @wraps(method)
    async def call(self: "Engine", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return await self._bridge.call(method(self, *arguments, **keywords))

    return call


class Engine(Source):
    """`farewell` is said after each final result."""

    live = True

    def __init__(
        self,
        options: Options,
        *,
        model: "Model | None" = None,
        banner: str = "",
        hint: str = "",
        draft: str = "",
        farewell: str = "",
    ) -> None:
        self.root, self.options, self.draft = options.root, options, draft
        self.starts_empty = not (options.resume or options.continue_)
        self.last_session = ""
        """The id of the session that was open at the end, if it holds anything."""
        self._model, self._farewell, self._looks = model, farewell, {"banner": banner, "hint": hint}
        self.has_own_model = model is not None
        self._bridge = Bridge()
        self._built: Setup | None = None
        self._unsubscribe: Callable[[], None] = lambda: None
        self._task: asyncio.Task[Any] | None = None
        self._page = _FIRST_PAGE
        self._queued = 0
        self._finder: Finder | None = None

    def start(self, feed: Feed) -> None:
        self._feed = feed
        feed.status(**self._looks)
        self.begun = asyncio.wrap_future(self._bridge.post(self._begin()))
        """The setup once it is built, or None if that did not go as the command line asked."""
        self._bridge.start()

    def mask(self, text: str) -> str:
        return setup.workspace.secrets.mask(text) if (setup := self._built) else text

    # All below runs on the engine's loop.

    @property
    def _setup(self) -> "Setup":
        """Built on first use, and tried again on each use until what was wrong has been mended."""
        if self._built is None:
            from greenroom.tui.setup import Setup

            self._built = setup = Setup(self.options, model=self._model)
            setup.workspace.files.index.subscribe(self._feed.files_moved)
            self._open()
            self._feed.files_moved()
            self._warming = asyncio.create_task(self._warm(setup))
        return self._built

    def _open(self) -> None:
        self._unsubscribe()
        self._unsubscribe = self._setup.session.subscribe(self._take)
        self._page = _FIRST_PAGE
        self._show_log()

    def _take(self, entry: e.Entry) -> None:
        if isinstance(entry.event, e.Rewound):
            self._show_log()
        else:
            self._feed.add(entry)
        if isinstance(entry.event, e.UserMessage):
            self._queued = 0
        elif isinstance(entry.event, e.FinalResult) and self._farewell:
            self._feed.say(self._farewell, lasting=True)

    def _show_log(self, keep_place: bool = False) -> None:
        session = self._setup.session
        starts = session.entries(e.UserMessage, e.TurnStarted, last=self._page + 1)
        start = starts[1].seq if len(starts) > self._page else None
        todos = session.entries(e.TodosWritten, before=start, last=1) if start else []
        entries = session.entries(after=start - 1 if start else 0)
        self._feed.reset([*todos, *entries, *self._lost_jobs(entries)], start=start, keep_place=keep_place)
        self._report()

    def _lost_jobs(self, entries: list[e.Entry]) -> list[e.Entry]:
        """Jobs end with the process that started them, which may have had no chance to log that."""
        known = {job.call_id for job in self._setup.workspace.shell.jobs}
        known |= {event.call_id for _, _, event in entries if isinstance(event, e.JobEnded)}
        return [
            e.Entry(seq, at, e.JobEnded(event.job_id, event.call_id, None))
            for seq, at, event in entries
            if isinstance(event, e.JobStarted) and event.call_id not in known
        ]

    def _report(self) -> None:
        from greenroom.core.session.session import NAME

        setup = self._setup
        session, busy = setup.session, self._task is not None
        self._feed.status(
            name=NAME.get(session) or "",
            mode=setup.workspace.policy.mode,
            model=setup.agent.current_model().name,
            until=self.options.until or "",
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

    async def _work(self, activity: str, work: Callable[[], Awaitable[object]]) -> str:
        """Do one thing at a time, in a task that `stop` cancels. Messages that came too late for it start
        the next run. Returns those that no model will now see."""
        session = self._idle().session

        async def work_on() -> None:
            await work()
            while not session.pending and not _ended_badly(session.latest(e.RunStarted, e.RunStopped)):
                if not (late := session.take_steering()):
                    break
                await self._run("\n\n".join(late))

        self._feed.status(activity=activity, since=time.time(), pending=None)
        task = self._task = asyncio.create_task(work_on())
        try:
            await asyncio.wait([task])
        finally:
            self._task = None
            unheard = [] if session.pending else session.take_steering()
            self._queued -= min(self._queued, len(unheard))
            self._report()
        if not task.cancelled():
            task.result()
        return "\n".join(unheard)

    async def _run(self, text: str) -> None:
        setup = self._setup
        await setup.agent.run(
            text, session=setup.session, until=self.options.until, max_cost=setup.settings.max_cost
        )

    async def _begin(self) -> "Setup | None":
        """Build the engine. What goes wrong is said, and a session that cannot be opened gives way to a new
        one; the result is then None."""
        try:
            return self._setup
        except GreenroomError as error:
            problem = str(error)
            if isinstance(error, SessionError) and (self.options.resume or self.options.continue_):
                self.options = self.options._replace(resume=None, continue_=False)
                with suppress(GreenroomError):
                    self._idle()
                    problem += " This is a new session."
            self._feed.say(problem, "error", lasting=True)
            return None

    @_bridged
    async def use_model(self, name: str) -> str | None:
        """Returns the address at which the model is reached, if it has one of its own."""
        if self._built is None:  # The model that was named at first may be what is wrong.
            self.options = self.options._replace(model=name, api_base=None)
        setup = self._setup
        setup.use_model(name)
        self.options = self.options._replace(model=name, api_base=setup.settings.api_base)
        self._report()
        return setup.settings.api_base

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
    async def work(self, activity: str, action: Callable[["Setup"], Awaitable[object]]) -> str:
        """Like `use`, for what is shown as an activity and can be stopped. Returns unheard messages."""
        return await self._work(activity, lambda: action(self._setup))

    @_bridged
    async def send(self, text: str, known: object) -> str:
        """Start a run, or speak into the one that is on. `known` is what the user knew to be waiting: a
        message drops a waiting script, so one that crossed with the request is handed back."""
        session = self._setup.session
        if self._task:
            session.steer(text)
            self._queued += 1
            self._feed.status(queued=self._queued)
            return ""
        if session.pending and session.pending != known:
            return text
        return await self._work("Thinking", lambda: self._run(text))

    async def answer(self, decision: Decision | None) -> str:
        """With None, carry on a run that was cut short."""
        return await self.work("Carrying on", lambda setup: setup.agent.resume(setup.session, decision))

    @_bridged
    async def stop(self) -> None:
        if self._task and not self._task.cancelling():
            self._feed.status(activity="Stopping")
            self._task.cancel()

    @_bridged
    async def switch(self, session_id: str | None) -> None:
        """Open another session, or with None a new one."""
        self._idle().use_session(session_id)
        self._open()

    @_bridged
    async def reload(self) -> None:
        """Build everything again from the settings as they now are, on the same session."""
        self._idle()
        await self._release()
        self.options = self.options._replace(resume=self.last_session or None, continue_=False)
        self._idle()

    @_bridged
    async def entries(
        self, *kinds: type[e.Event], after: int = 0, before: int | None = None
    ) -> list[e.Entry]:
        return self._setup.session.entries(*kinds, after=after, before=before)

    @_bridged
    async def show_earlier(self) -> None:
        self._page *= 2
        self._show_log(keep_place=True)

    @_bridged
    async def children(self, folder: str) -> list[tuple[str, bool]]:
        if self._built is None:
            return []
        children = await asyncio.to_thread(self._built.workspace.files.index.children, folder)
        return [(child.name, child.is_folder) for child in children]

    @_bridged
    async def preview(self, path: str) -> str:
        return await asyncio.to_thread(self._setup.workspace.files.preview, path)

    @_bridged
    async def find_files(self, query: str, limit: int) -> Sequence[str]:
        def find(setup: "Setup") -> list[str]:
            listing = setup.workspace.files.index.listing()
            if self._finder is None and not listing.complete:
                self._feed.say(f"There are too many files: @ searches only {len(listing.paths):,} of them.")
            if self._finder is None or self._finder.source is not listing.paths:
                self._finder = Finder(listing.paths)
            return self._finder.find(query, limit)

        try:
            return await asyncio.to_thread(find, self._setup)
        except GreenroomError:  # What keeps the engine from starting is said elsewhere.
            return []

    async def _release(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])
            await asyncio.sleep(0)  # Lets `_work` make its last report.
        if setup := self._built:
            self._unsubscribe()
            self._unsubscribe = lambda: None
            self.last_session = setup.session.id if setup.session.entries(last=1) else ""
            self._warming.cancel()
            await setup.aclose()
            self._built = None

    async def aclose(self) -> None:
        if self._bridge.started:
            await self._bridge.call(self._release())
            await self._bridge.aclose()


def _ended_badly(last: e.Event | None) -> bool:
    return isinstance(last, e.RunStopped)
