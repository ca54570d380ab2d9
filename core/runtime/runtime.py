"""The seam between the agent and whatever runs its scripts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from msgspec import Struct

from greenroom.core.events import Failure
from greenroom.core.tools.tool import Tool


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a runtime can do beyond running a script."""

    suspension: bool
    """Whether a script can be dumped at a call, and replayed from its start with the same results."""
    persistent_variables: bool


class Call(Struct, frozen=True, kw_only=True, tag=True):
    """The script called a function that it does not define, and waits for the result."""

    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    line: int | None = None
    output: str = ""
    """What was printed since the step before."""


class Completed(Struct, frozen=True, kw_only=True, tag=True):
    """The script ended, with this value."""

    value: Any = None
    output: str = ""


class Raised(Struct, frozen=True, kw_only=True, tag=True):
    """The script ended with an exception."""

    error: str
    """The traceback, as the model should read it."""
    line: int | None = None
    output: str = ""
    limit: bool = False
    """Whether a time or memory limit stopped it. The interpreter's state is then not to be kept."""
    outgrown: bool = False
    """Whether that limit came with the state, and is below the runtime's own. The state is then dropped."""


Step = Call | Completed | Raised


class Variables(Struct, frozen=True):
    """What a script leaves to the next one."""

    state: bytes
    described: dict[str, str]
    """Each name, with a few words on its value."""


class InterpreterLost(Exception):
    """The interpreter died, or cannot load or save its state. The message says why, to the model."""


class UnreadableState(InterpreterLost):
    """The variables that an earlier script left cannot be loaded."""


class Outside(Protocol):
    """Through this an interpreter learns what no tool told it, so that a replay learns the same."""

    def read(self, name: str, source: Callable[[], Any]) -> Any:
        """The JSON value of `source()`, or on replay the one it had then."""
        ...

    async def sleep(self, seconds: float) -> None: ...

    def unrecorded(self, *, effect: bool) -> None:
        """Call this before an access whose result cannot be recorded, such as to a mounted file."""
        ...


class Interpreter(Protocol):
    """Runs one script. Leaving its context stops the script, wherever it is."""

    async def start(self, code: str, state: bytes | None) -> Step:
        """Run a script on the `Variables.state` that an earlier one left."""
        ...

    async def resume(self, result: Any, error: Failure | None = None) -> Step:
        """Answer the waiting call with a value, or raise the error in it."""
        ...

    async def dump(self) -> bytes:
        """Save a script that waits at a call. Needed only with `Capabilities.suspension`."""
        ...

    async def load(self, code: str, dump: bytes) -> Call:
        """In place of `start`: bring back a dump, and report the call that it waits at."""
        ...

    async def variables(self) -> Variables:
        """Save what the ended script leaves. Needed only with `Capabilities.persistent_variables`."""
        ...


class CodeRuntime(Protocol):
    """What runs an agent's scripts, and tells the model how to write them."""

    @property
    def capabilities(self) -> Capabilities: ...

    def prompt(self) -> str:
        """What the model must know of this runtime's Python, and of what a script can reach."""
        ...

    def render_tools(self, tools: Sequence[Tool]) -> str:
        """The tools as the prompt shows them. `call_tool_lines` is the usual way."""
        ...

    def open(self, outside: Outside) -> AbstractAsyncContextManager[Interpreter]: ...


def call_tool_lines(tools: Sequence[Tool]) -> str:
    from greenroom.core.tools.schema import shape

    lines = []
    for tool in tools:
        arguments = ""
        if tool.parameters.get("properties"):
            arguments = f", {shape(tool.parameters)}"
        lines.append(f'call_tool("{tool.name}"{arguments}) -> {tool.returns or "any"}')
        notes = [
            f"{name}: {schema['description']}"
            for name, schema in tool.parameters.get("properties", {}).items()
            if isinstance(schema, dict) and schema.get("description")
        ]
        lines += [f"  {' '.join(note.split())}" for note in (tool.description, *notes) if note]
    return "\n".join(lines)
