"""What the parts of a run share: the session, the agent in charge, its tools, and the run's stored progress."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from greenroom.core.agent.config.guardrails import apply_guardrails
from greenroom.core.agent.config.options import AgentOptions, hooks_of, transfer_targets
from greenroom.core.agent.config.resolved_tools import ResolvedTools
from greenroom.core.approval import ApprovalRequest, Decision, Pending
from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.events import Event, Notice, UserMessage
from greenroom.core.pictures.picture import Picture
from greenroom.core.session.pictures import store_pictures
from greenroom.core.session.session import Session, Slot
from greenroom.core.text.strings import printable
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.toolset import Attachments

Approve = Callable[[ApprovalRequest], Decision | bool | Awaitable[Decision | bool]]


class RunAborted(GreenroomError):
    """Ends a run as failed, because it has reached a limit or its check cannot run."""


class Suspended(Exception):
    """Unwinds a run that must wait for an approval or a long-running call. `pending` is fit for the log."""

    def __init__(self, pending: Pending) -> None:
        super().__init__()
        self.pending = pending


class ProposedAnswer(Struct):
    """A final result from the model that has yet to pass the output schema and the `until` check."""

    value: Any


class RunProgress(Struct, kw_only=True):
    """A run's settings and counters. They are stored, so that any process can carry the run on."""

    agent: str
    message: str = ""
    user_id: str = ""
    scopes: frozenset[str] = frozenset()
    until: str | None = None
    max_rounds: int = 10
    max_cost: float | None = None
    cost_before: float = 0.0
    """What the session had cost when the run began."""
    unpriced: str = ""
    """The name of a model that has replied in this run without giving a cost."""
    turns: int = 0
    rounds: int = 0
    """How often the `until` check has failed."""
    transfers: int = 0
    arriving: bool = False
    """Whether `agent` was handed the run, and its hooks have yet to let it start."""
    output_retries: int = 0
    repeats: int = 0
    """How often in a row `last_failure` has been the reply."""
    last_failure: str = ""
    """The digest of the last reply, if that failed."""
    failed_script: str = ""
    """The last script that an exception ended, until edits are written. The model may correct it and run it again."""
    tool_failures: dict[str, int] = {}
    """Each tool's failed calls in a row, for the circuit breaker."""
    left_out: frozenset[str] = frozenset()
    """The files of which the user has left out a change in this run. Another edit of one always asks."""
    proposal: ProposedAnswer | None = None

    def reset_limits(self, cost_so_far: float) -> None:
        """Start the counters again. Whoever carries on a stopped run grants it its limits afresh."""
        self.turns = 0
        self.rounds = 0
        self.transfers = 0
        self.output_retries = 0
        self.repeats = 0
        self.cost_before = cost_so_far
        self.unpriced = ""
        self.tool_failures = {}


PROGRESS: Slot[RunProgress] = Slot("progress", RunProgress)
FINISHED: Slot[RunProgress] = Slot("finished", RunProgress)
"""The progress of the last run that gave a result, in case that is put to a new check."""


class RunContext:
    """One agent at work on one session. A transfer to another agent makes a new context."""

    def __init__(
        self,
        session: Session,
        progress: RunProgress,
        lineage: list[AgentOptions],
        tools: ResolvedTools,
        approve: Approve | None,
    ) -> None:
        self.session = session
        self.progress = progress
        self.lineage = lineage
        """The agents from the root down to the one in charge."""
        self.agent = lineage[-1]
        self.tools = tools
        self.approve = approve
        self.hooks = hooks_of(lineage)
        self.targets = transfer_targets(lineage)
        """The agents that the run may be handed to."""
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()

    @classmethod
    async def open(
        cls, root: AgentOptions, session: Session, progress: RunProgress, approve: Approve | None = None
    ) -> "RunContext":
        lineage = root.lineage_of(progress.agent)
        progress.agent = lineage[-1].name
        tools = await lineage[-1].resolve_tools(session.vault, root)
        return cls(session, progress, lineage, tools, approve)

    @classmethod
    async def current(cls, root: AgentOptions, session: Session) -> "RunContext":
        """The context of the session's unfinished run, or else of the root agent."""
        return await cls.open(root, session, PROGRESS.get(session) or RunProgress(agent=root.name))

    async def screen_message(self, message: str) -> str:
        """A user's message as the input guardrails leave it, with known secrets masked: it may be piped in unread."""
        guardrails = [guardrail for agent in self.lineage for guardrail in agent.input_guardrails]
        guarded = await apply_guardrails(guardrails, message, "message")
        if not isinstance(guarded, str):
            raise ConfigurationError(
                f"An input guardrail returned a {type(guarded).__name__}. Return text, True, False or None."
            )
        return self.tools.mask(guarded)

    async def user_message(
        self, text: str, pictures: Sequence[Picture], *, during_run: bool = False
    ) -> UserMessage:
        """The event for a screened message, with what the toolsets have to tell the model beside it."""
        is_first = not self.session.messages(last=1)
        is_all_it_sees = self.agent.include_contents == "message" and not during_run
        context = Attachments("", [])
        if not self._guards_reading():
            context = await self.tools.context_for(text, with_overview=is_first or is_all_it_sees)
        attached = store_pictures(self.session, pictures, self.tools.mask)
        mentioned = store_pictures(self.session, context.pictures, self.tools.mask)
        return UserMessage(printable(text), during_run, attached, printable(context.text), mentioned)

    def _guards_reading(self) -> bool:
        """Whether a hook or a confirmation decides what the model may read. Then it must ask for everything."""
        if self.hooks.has("before_tool") or self.hooks.has("after_tool"):
            return True
        return any(map(self.agent.confirms, ("read_file", "glob")))

    def new_warnings(self, texts: Sequence[str]) -> list[Notice]:
        """Those of these warnings that the session has not logged yet. Each run or request may bring them again."""
        if not texts:
            return []
        logged = [entry.event for entry in self.session.entries(Notice)]
        warnings = [Notice(printable(text), "warning") for text in texts]
        return [warning for warning in warnings if warning not in logged]

    def save_progress(self) -> None:
        """Have the progress stored with the next step."""
        PROGRESS.set(self.session, self.progress)

    def tool_context(self, call_id: str = "") -> ToolContext:
        """What a tool, a hook or an instruction's function is given."""
        root = self.lineage[0]
        return ToolContext(
            call_id=call_id,
            app_name=root.app_name or root.name,
            user_id=self.progress.user_id,
            session_id=self.session.id,
            state=self.session.state,
            artifacts=self.session.artifacts,
            scopes=self.progress.scopes,
            secrets=self.agent.secrets,
            memory=next((agent.memory for agent in reversed(self.lineage) if agent.memory), None),
            emit=self._emit,
            mask=self.tools.mask,
        )

    def _emit(self, event: Event) -> None:
        if threading.get_ident() == self._thread:
            self.session.emit(event)
        else:
            with suppress(RuntimeError):  # A tool's thread can outlive the loop.
                self._loop.call_soon_threadsafe(self.session.emit, event)
