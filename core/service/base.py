"""The part of the controller that opens and closes a session, and publishes what happens in it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError, SessionError
from greenroom.core.models.model import Model
from greenroom.core.service.no_model import NO_MODEL
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.plans import latest_plan
from greenroom.core.service.setup import SessionSetup
from greenroom.core.service.updates import (
    FilesMoved,
    MessageReturned,
    Plan,
    SessionOpened,
    SessionStatus,
    SessionUpdate,
)
from greenroom.core.service.user_commands import SideCommands, close_interrupted_commands
from greenroom.core.service.work import CurrentWork
from greenroom.core.session.session import NAME, Session, joined
from greenroom.core.workspace.git_commands.follower import StatusFollower


class ControllerBase:
    """The lifetime and the updates of a `SessionController`, which adds the requests.

    `publish` is called on the controller's event loop with each update, in order, and must not block. `model`
    takes the place of the one that the settings name. With `watch_files`, `FilesMoved` is published too, and
    after `warm` each new `GitStatus`.
    """

    def __init__(
        self,
        options: SessionOptions,
        publish: Callable[[SessionUpdate], None] = lambda update: None,
        *,
        model: Model | None = None,
        watch_files: bool = False,
    ) -> None:
        self.root = options.root
        self.last_session = ""
        """After closing, the id of the session that was open, if it holds anything."""
        self._publish = publish
        self._model = model
        self._watch_files = watch_files
        # These four say how the next setup is built. While one is open, it holds the options.
        self._options = options
        self._start_anew = False
        self._keep_model = True
        self._check_effort = True
        self._opened: SessionSetup | None = None
        self._work = CurrentWork()
        self._side_commands = SideCommands(self._publish_status)
        self._unsubscribe: Callable[[], None] | None = None
        self._sandbox_check: asyncio.Task[None] | None = None
        self._git_status: StatusFollower | None = None
        self._sandbox = ""
        self._queued = 0

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    async def open(self) -> None:
        """Open the session that the options ask for, or raise a `GreenroomError` that says why not.

        Any other request opens it too, so the user can mend the settings and simply try again.
        """
        self._setup()

    async def open_or_start_anew(self) -> str:
        """Like `open`, but a stored session that cannot be opened gives way to a new one.

        Returns what went wrong, or an empty string.
        """
        try:
            self._setup()
        except GreenroomError as error:
            if isinstance(error, SessionError) and self._options.resumes:
                self._start_anew = True
                with suppress(GreenroomError):
                    self._setup()
                    return f"{error} This is a new session."
            return str(error)
        return ""

    def warm(self) -> None:
        """Start what the first run would wait for, and find out how commands are confined."""
        if self._opened and not self._sandbox_check:
            self._opened.warm()
            self._sandbox_check = asyncio.create_task(self._check_sandbox(self._opened))
            if self._watch_files:
                self._git_status = StatusFollower(self._opened.workspace, self._publish)

    async def status(self) -> SessionStatus:
        return self._status()

    async def aclose(self) -> None:
        """Stop what is under way, end the jobs and close the session."""
        self._work.stop()
        self._side_commands.stop()
        await self._work.ended()
        await self._side_commands.ended()
        setup = self._opened
        if setup is None:
            return
        self._stop_following()
        self.last_session = setup.session.id if setup.session.entries(last=1) else ""
        self._options = setup.config.options
        if self._sandbox_check:
            self._sandbox_check.cancel()
        if self._git_status:
            await self._git_status.aclose()
        await setup.aclose()
        self._git_status = None
        self._opened = None
        self._sandbox_check = None
        self._sandbox = ""

    def _setup(self) -> SessionSetup:
        if self._opened is None:
            self._opened = SessionSetup(
                self._options,
                model=self._model,
                start_anew=self._start_anew,
                keep_model=self._keep_model,
                check_effort=self._check_effort,
            )
            self._start_anew = False
            self._keep_model = True
            self._check_effort = False  # From now on the effort may be one that was chosen for another model.
            self._follow_session()
            if self._watch_files:
                self._follow_files(self._opened)
        return self._opened

    def _idle_setup(self) -> SessionSetup:
        self._work.require_idle()
        if self._side_commands.activity:
            raise GreenroomError("That has to wait until your command has ended. Esc stops it.")
        return self._setup()

    async def _rebuild(self, options: SessionOptions, *, keep_model: bool) -> None:
        """Build everything again from the settings as they now are, on the same session."""
        self._return_queued(self._idle_setup().session)
        await self.aclose()
        self._options = options._replace(resume=self.last_session or None, continue_=False)
        self._keep_model = keep_model
        self._setup()

    # Updates.

    def _follow_session(self) -> None:
        setup = self._setup()
        self._stop_following()
        with suppress(SessionError):  # The next step reports a full disk.
            close_interrupted_commands(setup)
        self._unsubscribe = setup.session.subscribe(self._on_entry)
        model_problem = ""
        if not setup.config.model_name and setup.config.why_no_model != NO_MODEL:
            model_problem = setup.config.why_no_model
        self._publish(SessionOpened(setup.session.id, model_problem))
        self._publish_status()

    def _stop_following(self) -> None:
        if self._unsubscribe:
            self._unsubscribe()
            self._unsubscribe = None

    def _follow_files(self, setup: SessionSetup) -> None:
        loop = asyncio.get_running_loop()

        def on_change() -> None:
            with suppress(RuntimeError):  # The watcher's thread can outlive the loop.
                loop.call_soon_threadsafe(self._publish, FilesMoved())
                loop.call_soon_threadsafe(self._refresh_git_status)

        setup.workspace.files.index.subscribe(on_change)
        self._publish(FilesMoved())

    def _refresh_git_status(self) -> None:
        if self._git_status:
            self._git_status.refresh()

    def _on_entry(self, entry: e.Entry) -> None:
        self._publish(entry)
        if isinstance(entry.event, e.ChangesApplied | e.FilesChanged | e.Rewound):
            self._refresh_git_status()
        if isinstance(entry.event, e.Rewound):
            self._return_queued(self._setup().session)
            self._publish_status()
        elif isinstance(entry.event, e.UserMessage) and self._queued:
            self._queued = 0
            self._publish_status()

    def _return_queued(self, session: Session) -> None:
        """Give back the messages that were queued for a run which will not now read them."""
        self._queued = 0
        if unread := session.take_steering():
            self._publish(MessageReturned(*joined(unread, "\n")))

    async def _check_sandbox(self, setup: SessionSetup) -> None:
        self._sandbox = (await setup.workspace.shell.enforcement()).label
        self._publish_status()

    def _publish_status(self) -> None:
        self._publish(self._status())

    def _status(self) -> SessionStatus:
        setup = self._setup()
        session = setup.session
        return SessionStatus(
            session_id=session.id,
            name=NAME.get(session) or "",
            mode=setup.workspace.policy.mode,
            model=setup.agent.current_model().name,
            effort=setup.config.shown_effort(),
            sandbox=self._sandbox,
            until=setup.config.options.until or "",
            cost=session.usage.cost,
            activity=self._work.activity or self._side_commands.activity,
            queued=self._queued,
            pending=None if self._work.activity else session.pending,
            plan=self._waiting_plan(),
        )

    def _waiting_plan(self) -> Plan | None:
        setup = self._setup()
        if self._work.activity or setup.workspace.policy.mode != "plan":
            return None
        return latest_plan(setup.session)
