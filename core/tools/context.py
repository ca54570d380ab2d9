"""What a tool can see and do beside its arguments."""

import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from greenroom.core.approval import Decision
from greenroom.core.events import CallProgress, Event
from greenroom.core.secrets.masks import MaskedStream, masker
from greenroom.core.tools.calling import call

MemorySearch = Callable[[str], Sequence[Any] | Awaitable[Sequence[Any]]]


@dataclass(slots=True, kw_only=True)
class ToolContext:
    """A tool's function gets this through a parameter annotated `ToolContext`."""

    call_id: str = ""
    app_name: str = ""
    user_id: str = ""
    session_id: str = ""
    state: MutableMapping[str, Any] = field(default_factory=dict)
    """The session's shared state. Its values must be JSON."""
    artifacts: MutableMapping[str, bytes] = field(default_factory=dict)
    scopes: frozenset[str] = frozenset()
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Their values are masked in results, errors and progress."""
    mask: Callable[[str], str] | None = None
    """Hides all the secrets that the run knows, these and a workspace's. With no run, there is none."""
    memory: MemorySearch | None = None
    decision: Decision | None = None
    """The user's approval of this very call, if they gave one."""
    emit: Callable[[Event], None] = lambda event: None
    """Logs and publishes an event. Any thread may call it, also after the call has ended."""
    skip_summarization: bool = False
    """Set it to end the run at once, with this call's result as the final result."""
    transfer_to_agent: str | None = None
    """Set it to hand the run to that agent after this call."""
    _stream: MaskedStream | None = field(default=None, init=False, repr=False)
    _reporting: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def emit_progress(self, text: str) -> None:
        """Show the user some output of the call while it runs."""
        text = str(text)
        with self._reporting:
            if self._stream:
                text = self._stream.feed(text)
            self._report(text)

    @contextmanager
    def streaming(self, stream: MaskedStream) -> Iterator[None]:
        """Within this block, mask the progress as one text, so that a secret cannot pass in pieces."""
        self._stream = stream
        try:
            yield
        finally:
            with self._reporting:
                self._stream = None
                self._report(stream.finish())

    def _report(self, text: str) -> None:
        if text:
            mask = self.mask or masker(self.secrets.items())
            self.emit(CallProgress(self.call_id, mask(text)))

    async def search_memory(self, query: str) -> Sequence[Any]:
        if self.memory is None:
            raise RuntimeError("This agent has no memory to search. Give it one with memory=.")
        found: Sequence[Any] = await call(self.memory, query)
        return found
