"""What the parts of a run share: the session, the agent in charge, and the run's stored progress."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from greenroom.core.agent.config.guardrails import apply_guardrails
from greenroom.core.agent.config.options import AgentOptions, hooks_of, transfer_targets
from greenroom.core.agent.config.resolved_tools import ResolvedTools
from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.events import Event
from greenroom.core.session.session import Session, Slot
from greenroom.core.tools.context import ToolContext

Approve = Callable[[ApprovalRequest], Decision | bool | Awaitable[Decision | bool]]


class Stop(GreenroomError):
    """A limit ends the run."""


class Suspended(Exception):
    """Unwinds a run that waits for the session's `pending`."""


class Proposal(Struct):
    value: Any


class Progress(Struct, kw_only=True):
    """Where a run stands. It is stored, so that any process can carry the run on."""

    agent: str
    message: str = ""
    user_id: str = ""
    scopes: frozenset[str] = frozenset()
    until: str | None = None
    max_rounds: int = 10
    max_cost: float | None = None
    cost_before: float = 0.0
    unpriced: str = ""
    """The name of a model that has replied in this run without giving a cost."""
    turns: int = 0
    rounds: int = 0
    transfers: int = 0
    arriving: bool = False
    """Whether `agent` was handed the run, and its hooks have yet to let it start."""
    output_retries: int = 0
    repeats: int = 0
    """How often in a row `last_failure` has been the reply."""
    last_failure: str = ""
    tool_failures: dict[str, int] = {}
    proposal: Proposal | None = None
    """An answer that has yet to pass the checks."""

    def renew(self, cost: float) -> None:
        """Whoever carries on a stopped run grants it its limits afresh."""
        self.turns = self.rounds = self.transfers = self.output_retries = self.repeats = 0
        self.cost_before, self.unpriced, self.tool_failures = cost, "", {}


PROGRESS: Slot[Progress] = Slot("progress", Progress)
FINISHED: Slot[Progress] = Slot("finished", Progress)
"""The progress of the last run that gave a result, in case that is put to a new check."""


class RunContext:
    def __init__(
        self,
        session: Session,
        progress: Progress,
        lineage: list[AgentOptions],
        kit: ResolvedTools,
        approve: Approve | None,
    ) -> None:
        self.session = session
        self.progress = progress
        self.lineage = lineage
        self.agent = lineage[-1]
        self.kit = kit
        self.approve = approve
        self.hooks = hooks_of(lineage)
        self.targets = transfer_targets(lineage)
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()

    @classmethod
    async def open(
        cls, root: AgentOptions, session: Session, progress: Progress, approve: Approve | None = None
    ) -> "RunContext":
        lineage = root.lineage_of(progress.agent)
        progress.agent = lineage[-1].name
        return cls(session, progress, lineage, await lineage[-1].open_kit(session.vault, root), approve)

    @classmethod
    async def current(cls, root: AgentOptions, session: Session) -> "RunContext":
        """The scene of the session's unfinished run, or else of the root."""
        return await cls.open(root, session, PROGRESS.get(session) or Progress(agent=root.name))

    async def guarded(self, message: str) -> str:
        """A user's message as the input guardrails leave it, with known secrets masked: it may be piped in unread."""
        guardrails = [guardrail for agent in self.lineage for guardrail in agent.input_guardrails]
        guarded = await apply_guardrails(guardrails, message, "message")
        if not isinstance(guarded, str):
            raise ConfigurationError(
                f"An input guardrail returned a {type(guarded).__name__}. Return text, True, False or None."
            )
        return self.kit.mask(guarded)

    def save(self) -> None:
        """Have the progress stored with the next step."""
        PROGRESS.set(self.session, self.progress)

    def context(self, call_id: str = "") -> ToolContext:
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
            mask=self.kit.mask,
        )

    def _emit(self, event: Event) -> None:
        if threading.get_ident() == self._thread:
            self.session.emit(event)
        else:
            with suppress(RuntimeError):  # A tool's thread can outlive the loop.
                self._loop.call_soon_threadsafe(self.session.emit, event)
