"""The source of a live session: a `SessionController` in a thread of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError
from greenroom.core.pictures.picture import Picture
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.updates import SessionOpened, SessionUpdate
from greenroom.tui.sources.engine_thread import EngineThread
from greenroom.tui.sources.feed import Feed
from greenroom.tui.sources.fuzzy_paths import Finder
from greenroom.tui.sources.source import Source

if TYPE_CHECKING:
    from greenroom.core.models.model import Model
    from greenroom.core.service.controller import SessionController

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_LAUNCH = 10.0
_FIRST_PAGE = 30
"""Messages and turns that are shown when a session opens. Each scroll to the top doubles it."""


class LiveSource(Source):
    """Carries requests from the screen's loop to the controller, and its updates back through the feed.

    `farewell` is added to the conversation after each answer.
    """

    live = True

    def __init__(
        self,
        options: SessionOptions,
        *,
        model: "Model | None" = None,
        banner: str = "",
        hint: str = Source.hint,
        draft: str = "",
        farewell: str = "",
    ) -> None:
        self.options = options
        self.root = options.root
        self.banner = banner
        self.hint = hint
        self.draft = draft
        self.starts_empty = not options.resumes
        self.last_session = ""
        """After closing, the id of the session that was open, if it holds anything."""
        self._model = model
        self._farewell = farewell
        self._thread = EngineThread()
        self._launched = threading.Event()
        self._page_size = _FIRST_PAGE
        self._finder: Finder | None = None

    def start(self, feed: Feed) -> None:
        from greenroom.core.service.controller import SessionController  # `preload` has loaded it.

        self._feed = feed
        self._controller = SessionController(
            self.options, self._on_update, model=self._model, watch_files=True
        )
        self.opened = self._thread.call(self._open())
        """Whether the session opened as the command line asked. If not, the user has been told why."""
        self._thread.start()

    async def call(
        self,
        method: Callable[Concatenate["SessionController", P], Awaitable[T]],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> T:
        """Run one of the controller's methods in its thread: `call(SessionController.set_mode, "plan")`."""

        async def in_thread() -> T:
            return await method(self._controller, *arguments, **keywords)

        return await self._thread.call(in_thread())

    def mask(self, text: str) -> str:
        """During launch this waits, since no secret is known yet."""
        if not self._launched.wait(_LONGEST_LAUNCH):
            return text
        return self._controller.mask(text)

    async def entries(
        self, *kinds: type[e.Event], after: int = 0, before: int | None = None
    ) -> list[e.Entry]:
        return await self._thread.call(self._controller.entries(*kinds, after=after, before=before))

    async def show_earlier(self) -> None:
        await self._thread.call(self._show_longer_page())

    async def children(self, folder: str) -> list[tuple[str, bool]]:
        if self._thread.started:
            return await self._thread.call(self._children(folder))
        from greenroom.core.service.first_listing import (
            first_listing,  # The first frame does not wait for it.
        )

        return await asyncio.to_thread(first_listing, self.root, folder)

    async def preview(self, path: str) -> str:
        return await self._thread.call(self._controller.preview(path))

    async def find_files(self, query: str, limit: int) -> Sequence[str]:
        return await self._thread.call(self._find_files(query, limit))

    async def load_picture(self, source: Path | bytes, name: str) -> Picture:
        return await self._thread.call(self._load_picture(source, name))

    async def aclose(self) -> None:
        if self._thread.started:
            await self._thread.call(self._controller.aclose())
            await self._thread.aclose()
            self.last_session = self._controller.last_session

    # All below runs in the engine's thread.

    async def _open(self) -> bool:
        try:
            problem = await self._controller.open_or_start_anew()
        finally:
            self._launched.set()
        if problem:
            self._feed.note(problem, "error")
        return not problem

    def _on_update(self, update: SessionUpdate) -> None:
        match update:
            case SessionOpened(model_problem=problem):
                self._page_size = _FIRST_PAGE
                self._show_page()
                if problem:
                    self._feed.note(problem, "warning")
                self._warming = asyncio.create_task(self._warm())
            case e.Entry(event=e.Rewound()):
                self._show_page()
            case e.Entry(event=e.FinalResult()) if self._farewell:
                self._feed.add(update)
                self._feed.note(self._farewell)
            case _:
                self._feed.add(update)

    def _show_page(self, *, keep_place: bool = False) -> None:
        page = self._controller.log_page(self._page_size)
        self._feed.reset(page.entries, start=page.start, keep_place=keep_place)

    async def _show_longer_page(self) -> None:
        self._page_size *= 2
        self._show_page(keep_place=True)
        self._feed.add(await self._controller.status())

    async def _warm(self) -> None:
        while self._feed.behind:  # Warming imports modules, which would slow the showing of a long session.
            await asyncio.sleep(0.01)
        self._controller.warm()

    async def _children(self, folder: str) -> list[tuple[str, bool]]:
        if not self._controller.is_open:  # `FilesMoved` has the pane ask again once it is.
            return []
        return await self._controller.folder_entries(folder)

    async def _load_picture(self, source: Path | bytes, name: str) -> Picture:
        return await self._controller.load_picture(source, name)  # During launch there is no controller yet.

    async def _find_files(self, query: str, limit: int) -> list[str]:
        try:
            listing = await self._controller.file_listing()
        except GreenroomError:  # `_open` says what keeps the session from opening.
            return []

        def search() -> list[str]:
            if self._finder is None and not listing.complete:
                self._feed.say(f"There are too many files: @ searches only {len(listing.paths):,} of them.")
            if self._finder is None or self._finder.source is not listing.paths:
                self._finder = Finder(listing.paths)
            return self._finder.find(query, limit)

        return await asyncio.to_thread(search)
