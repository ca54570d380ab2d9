"""An agent's script on Monty: the `Interpreter` protocol, over the adapter."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from greenroom.core.events import Failure
from greenroom.core.runtime.adapter.pools import AGENTS
from greenroom.core.runtime.adapter.session import Adapter, open_adapter
from greenroom.core.runtime.adapter.source import return_last_tag
from greenroom.core.runtime.grants import Grants, Limits
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import Call, InterpreterLost, Outside, Step, Variables

_STEP_OUTPUT = 1 << 20

# It calls no `__repr__` and no `__len__` of the script's, which could be slow or call a tool.
_DESCRIBE = """
def __describe(name, value):
    kind = __type(value).__name__
    if kind in ("NoneType", "bool", "float") or (kind == "int" and -1e30 < value < 1e30):
        return __repr(value)
    if kind == "str" and __len(value) > 60:
        return __repr(value[:60]) + "…"
    if kind == "str":
        return __repr(value)
    if kind in ("list", "tuple", "dict", "set", "bytes"):
        return f"{kind} of {__len(value)}"
    if kind == "function" and __repr(value) == f"<function '{name}' external>":
        return "host function"
    return kind

{name: __describe(name, value) for name, value in __locals().items()}
"""
# A script may well name a variable `type`, so the description uses copies made before any script ran.
_PRELUDE = "\n".join(f"__{name} = {name}" for name in ("locals", "type", "len", "repr"))


@asynccontextmanager
async def open_interpreter(
    grants: Grants, limits: Limits, outside: Outside
) -> AsyncIterator["MontyInterpreter"]:
    async with AsyncExitStack() as stack:

        async def check_out(loading: bool) -> Adapter:
            return await stack.enter_async_context(
                open_adapter(AGENTS, grants, limits, ("call_tool",), outside, _StepOutput(), loading=loading)
            )

        yield MontyInterpreter(check_out)


class MontyInterpreter:
    """Runs one of an agent's scripts. It takes a worker only once it knows whether a dump is to be loaded."""

    _adapter: Adapter

    def __init__(self, check_out: Callable[[bool], Awaitable[Adapter]]) -> None:
        self._check_out = check_out

    async def start(self, code: str, state: bytes | None) -> Step:
        self._adapter = await self._check_out(state is not None)
        if state is None:
            await self._adapter.evaluate(_PRELUDE)
        else:
            await self._adapter.restore(state)
        return await self._adapter.start(return_last_tag(code))

    async def load(self, code: str, dump: bytes) -> Call:
        self._adapter = await self._check_out(True)
        return await self._adapter.load(return_last_tag(code), dump)

    async def resume(self, result: Any, error: Failure | None = None) -> Step:
        return await self._adapter.resume(result, error)

    async def dump(self) -> bytes:
        return await self._adapter.dump()

    async def variables(self) -> Variables:
        kinds: dict[str, str] = await self._adapter.evaluate(_DESCRIBE)
        if kinds.get("call_tool", "host function") != "host function":
            raise InterpreterLost("the script rebound call_tool, which it must not do")
        described = {
            name: kind
            for name, kind in kinds.items()
            if not name.startswith("__") and kind not in ("host function", "module")
        }
        return Variables(await self.dump(), described)


class _StepOutput:
    """Both streams as one text, as a terminal would show them."""

    def __init__(self) -> None:
        self._printed = Printed(_STEP_OUTPUT)

    def add(self, stream: str, text: str) -> None:
        self._printed.add(text)

    def take(self) -> str:
        if not self._printed.length:
            return ""
        text = str(self._printed)
        self._printed = Printed(_STEP_OUTPUT)
        return text
