"""The Monty adapter: one checked-out worker, driven step by step."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import ExitStack, asynccontextmanager
from typing import Any, Literal, get_args

import pydantic_monty as monty

from greenroom.core.events import Failure
from greenroom.core.runtime import access
from greenroom.core.runtime.grants import Grants, Limits
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import (
    Call,
    Completed,
    InterpreterLost,
    Outside,
    Raised,
    Step,
    UnreadableState,
    Variables,
)
from greenroom.core.runtime.source import Source

_KNOWN_ERRORS = frozenset(get_args(monty.ExcType))
_STEP_OUTPUT = 1 << 20
_FEED = re.compile(r"<python-input-(\d+)>")
_COUNTER_BYTES = 4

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


class Workers:
    """A pool of worker processes that starts on first use, and serves any event loop."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool: monty.AsyncMonty | None = None

    async def pool(self) -> monty.AsyncMonty:
        if self._pool is None:
            started = await monty.AsyncMonty(max_processes=self._most).__aenter__()
            self._pool = self._pool or started
        return self._pool


@asynccontextmanager
async def open_interpreter(
    workers: Workers, grants: Grants, limits: Limits, functions: Collection[str], outside: Outside
) -> AsyncIterator["MontyInterpreter"]:
    """`functions` are the names that a script may also pass around as values."""
    checkout = (await workers.pool()).checkout(
        limits={
            "max_turn_duration_secs": limits.seconds,
            "max_memory": limits.memory,
            "max_suspensions": limits.calls,
        },
        os_policy={"datetime": "call_host", "random_start": "call_host", "sleep": "call_host"},
    )
    with ExitStack() as stack:
        mounts = [
            stack.enter_context(
                monty.MountDir(
                    host_path=mount.host,
                    virtual_path=mount.path,
                    mode="read-write" if mount.writable else "read-only",
                )
            )
            for mount in grants.mounts
        ]
        async with checkout as session:
            yield MontyInterpreter(session, mounts, grants, limits, functions, outside)


class MontyInterpreter:
    def __init__(
        self,
        session: monty.AsyncMontySession,
        mounts: list[monty.MountDir],
        grants: Grants,
        limits: Limits,
        functions: Collection[str],
        outside: Outside,
    ) -> None:
        self._session = session
        self._grants = grants
        self._limits = limits
        self._functions = functions
        self._outside = outside
        self._feed: dict[str, Any] = {
            "mount": mounts,
            "print_callback": self._print,
            "os": access.outside_mounts,
        }
        self._printed = Printed(_STEP_OUTPUT)
        self._source = Source("")
        self._waiting: monty.AsyncFunctionSnapshot | None = None
        # Monty numbers its feeds, and only that number tells this script's lines from an earlier one's.
        self._feeds = 0

    async def start(self, code: str, state: bytes | None) -> Step:
        self._source = Source(code)
        if state is None:
            await _or_lost(self._session.feed_run(_PRELUDE, **self._feed))
            self._feeds = 1
        else:
            await _or_lost(self._session.load_session(self._unpack(state)), UnreadableState)
        return await self._advance(lambda: self._session.feed_start(code, **self._feed))

    async def load(self, code: str, dump: bytes) -> Call:
        self._source = Source(code)
        waiting = await _or_lost(self._session.load_snapshot(self._unpack(dump), **self._feed))
        if not isinstance(waiting, monty.AsyncFunctionSnapshot):
            raise InterpreterLost("the saved script does not wait at a call")
        return self._call(waiting)

    async def resume(self, result: Any, error: Failure | None = None) -> Step:
        waiting, self._waiting = self._waiting, None
        assert waiting, "No call is waiting."
        answer: Any = {"return_value": result}
        if error:
            kind = error.kind if error.kind in _KNOWN_ERRORS else "Exception"
            answer = {"exc_type": kind, "message": error.message}
        return await self._advance(lambda: waiting.resume(answer))

    async def dump(self) -> bytes:
        dump: bytes = await _or_lost(self._session.dump())
        return self._feeds.to_bytes(_COUNTER_BYTES) + dump

    async def variables(self) -> Variables:
        kinds: dict[str, str] = await _or_lost(self._session.feed_run(_DESCRIBE))
        self._feeds += 2
        for name in self._functions:
            if kinds.get(name, "host function") != "host function":
                raise InterpreterLost(f"the script rebound {name}, which it must not do")
        described = {
            name: kind
            for name, kind in kinds.items()
            if not name.startswith("__") and kind not in ("host function", "module")
        }
        return Variables(await self.dump(), described)

    async def _advance(self, first: Callable[[], Awaitable[monty.AsyncSnapshot]]) -> Step:
        try:
            snapshot = await first()
            while not isinstance(snapshot, monty.MontyComplete):
                if isinstance(snapshot, monty.AsyncFunctionSnapshot):
                    if not snapshot.is_os_function:
                        return self._call(snapshot)
                    snapshot = await access.answer(snapshot, self._grants, self._outside)
                elif isinstance(snapshot, monty.AsyncNameLookupSnapshot) and (
                    snapshot.variable_name in self._functions
                ):
                    snapshot = await snapshot.resume(value=_named_function(snapshot.variable_name))
                else:
                    snapshot = await snapshot.resume_auto()
            return Completed(value=snapshot.output, output=self._output())
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            return self._raised(error)
        except monty.MontyCrashedError as error:
            if not error.timed_out:
                raise InterpreterLost(str(error)) from error
            return Raised(error=f"TimeoutError: {self._too_slow()}", output=self._output(), limit=True)

    def _call(self, snapshot: monty.AsyncFunctionSnapshot) -> Call:
        self._waiting = snapshot
        position = snapshot.position
        return Call(
            name=snapshot.function_name,
            args=snapshot.args,
            kwargs=snapshot.kwargs,
            line=self._source.line_at(position.start) if self._is_ours(position.filename) else None,
            output=self._output(),
        )

    def _raised(self, error: monty.MontyRuntimeError | monty.MontySyntaxError) -> Raised:
        lines = [frame.line for frame in error.traceback() if self._is_ours(frame.filename)]
        text = _FEED.sub(
            lambda feed: "script" if self._is_ours(feed[0]) else "earlier script", error.display()
        )
        # Monty's limits are told from a script's own exceptions by their wording alone.
        summary = error.display("type-msg")
        limit = True
        if re.match(r"TimeoutError: \w+ time limit exceeded", summary):
            text += f"\n{self._too_slow()}"
        elif re.match(r"RuntimeError: suspension limit \d+ exceeded", summary):
            text += f"\nA script may make {self._limits.calls:,} calls. Spread the work over several."
        elif summary.startswith("MemoryError"):
            text += f"\nAll variables together may take {self._limits.memory >> 20:,} MiB. Keep less."
        else:
            limit = False
        return Raised(error=text, line=lines[-1] if lines else None, output=self._output(), limit=limit)

    def _too_slow(self) -> str:
        return f"A script may compute for {self._limits.seconds:g} s between calls."

    def _is_ours(self, filename: str) -> bool:
        return filename == f"<python-input-{self._feeds}>"

    def _unpack(self, dump: bytes) -> bytes:
        self._feeds = int.from_bytes(dump[:_COUNTER_BYTES])
        return dump[_COUNTER_BYTES:]

    def _print(self, stream: Literal["stdout", "stderr"], text: str) -> None:
        self._printed.add(text)

    def _output(self) -> str:
        if not self._printed.length:
            return ""
        printed, self._printed = self._printed, Printed(_STEP_OUTPUT)
        return str(printed)


async def _or_lost(operation: Awaitable[Any], refused: type[InterpreterLost] = InterpreterLost) -> Any:
    try:
        return await operation
    except monty.MontyCrashedError as error:
        raise InterpreterLost(str(error)) from error
    except monty.MontyError as error:
        raise refused(str(error)) from error


def _named_function(name: str) -> Callable[[], None]:
    """Monty takes only the name: calling the result suspends the script like any call by that name."""

    def function() -> None: ...

    function.__name__ = name
    return function
