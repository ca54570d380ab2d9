"""An agent's script on Monty: the `Interpreter` protocol, over the adapter."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from greenroom.core.events import Failure
from greenroom.core.runtime.adapter import Adapter, open_adapter
from greenroom.core.runtime.grants import Grants, Limits
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import Call, InterpreterLost, Outside, Step, Variables
from greenroom.core.runtime.source import return_last_tag
from greenroom.core.runtime.workers import AGENTS

_STEP_OUTPUT = 1 << 20

# It calls no `__repr__` and no `__len__` of the script's, which could be slow or call a tool.
_DESCRIBE = """
(lambda names, type, len, repr: {
    name: repr(value) if kind in ("NoneType", "bool", "float") or kind == "int" and -1e30 < value < 1e30
    else repr(value[:60]) + ("…" if len(value) > 60 else "") if kind == "str"
    else f"{kind} of {len(value)}" if kind in ("list", "tuple", "dict", "set", "bytes")
    else "host function" if kind == "function" and repr(value) == f"<function '{name}' external>"
    else kind
    for name, value, kind in [(name, value, type(value).__name__) for name, value in names.items()]
})(__locals(), __type, __len, __repr)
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
    _adapter: Adapter

    def __init__(self, check_out: Callable[[bool], Awaitable[Adapter]]) -> None:
        self._check_out = check_out

    async def start(self, code: str, state: bytes | None) -> Step:
        self._adapter = await self._check_out(state is not None)
        await (self._adapter.evaluate(_PRELUDE) if state is None else self._adapter.restore(state))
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
        printed, self._printed = self._printed, Printed(_STEP_OUTPUT)
        return str(printed)
