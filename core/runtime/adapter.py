"""The Monty adapter, which agents and executors share: one checked-out worker, driven step by step."""

import builtins
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Literal, Protocol, get_args

import pydantic_monty as monty
from msgspec.structs import replace

from greenroom.core.events import Failure
from greenroom.core.runtime import access
from greenroom.core.runtime.compat import library
from greenroom.core.runtime.compat.rewrite import Rewritten, rewrite
from greenroom.core.runtime.compat.tracebacks import as_written
from greenroom.core.runtime.grants import Grants, Limits, Mount
from greenroom.core.runtime.runtime import (
    Call,
    Completed,
    InterpreterLost,
    Outside,
    Raised,
    Step,
    UnreadableState,
)
from greenroom.core.runtime.source import ScriptSource
from greenroom.core.runtime.workers import Workers

# The Unicode errors cannot be made from a message alone.
_KNOWN_ERRORS = frozenset(get_args(monty.ExcType)) - {"UnicodeDecodeError", "UnicodeEncodeError"}
_FEED = re.compile(r"<python-input-(\d+)>")
_CAP = re.compile(
    r"(?:TimeoutError: \w+ time|MemoryError: memory) limit exceeded: .* > ([\d.]+)(ms|s| bytes)"
)
_COUNTER_BYTES = 4
# Two bits of a dump's counter. A dump without the first is from before scripts were rewritten.
_REWRITTEN = 1 << 31
_HAS_MODULES = 1 << 30
_ROOM_TO_LOAD = 4


class Output(Protocol):
    def add(self, stream: Literal["stdout", "stderr"], text: str) -> None: ...

    def take(self) -> str:
        """What the next step reports as its output."""
        ...


@asynccontextmanager
async def open_adapter(
    workers: Workers,
    grants: Grants,
    limits: Limits,
    functions: Collection[str],
    outside: Outside,
    output: Output,
    *,
    loading: bool,
) -> AsyncIterator["Adapter"]:
    """`functions` are the names that a script may also pass around as values.

    Say `loading` only if a dump is loaded first. Loading can take more memory than saving did, so it gets more
    room; the dump brings back the cap that it was made under.
    """
    checkout = (await workers.pool()).checkout(
        limits={
            "max_turn_duration_secs": limits.seconds if math.isfinite(limits.seconds) else None,
            "max_memory": limits.memory * (_ROOM_TO_LOAD if loading else 1),
            "max_suspensions": limits.calls,
        },
        os_policy={"datetime": "call_host", "random_start": "call_host", "sleep": "call_host"},
    )
    with workers.holding_one(), ExitStack() as stack:
        mounts = [stack.enter_context(_open(mount)) for mount in grants.mounts]
        async with checkout as session:
            yield Adapter(session, mounts, grants, limits, functions, outside, output)


class Adapter:
    def __init__(
        self,
        session: monty.AsyncMontySession,
        mounts: list[monty.MountDir],
        grants: Grants,
        limits: Limits,
        functions: Collection[str],
        outside: Outside,
        output: Output,
    ) -> None:
        self._session = session
        self._grants = grants
        self._limits = limits
        self._functions = functions
        self._outside = outside
        self._output = output
        self._feed: dict[str, Any] = {
            "mount": mounts,
            "print_callback": output.add,
            "os": access.outside_mounts,
        }
        self._source = ScriptSource("")
        self._waiting: monty.AsyncFunctionSnapshot | None = None
        # Monty numbers its feeds, and only that number tells this script's lines from an earlier one's.
        self._feeds = 0
        self._marks = _REWRITTEN
        self._written = ""

    async def restore(self, state: bytes) -> None:
        """Bring back the variables of a dump that was made between scripts."""
        await _or_lost(self._session.load_session(self._unpack(state)), UnreadableState)

    async def evaluate(self, code: str) -> Any:
        """Run code of the host's own, which makes no calls."""
        return await _or_lost(self._run_own(code))

    async def start(self, code: str, inputs: dict[str, Any] | None = None) -> Step:
        script = self._prepare(code, rewritten=True)
        try:
            if not self._marks & _REWRITTEN:
                await library.replace_montys_re(self._run_own)
                self._marks = _REWRITTEN | _HAS_MODULES
            if script.modules:
                await library.load(script.modules, self._run_own, first=not self._marks & _HAS_MODULES)
                self._marks |= _HAS_MODULES
        except monty.MontyRuntimeError as error:  # Loading counts against the script's limits.
            return replace(self._raised(error), line=None)
        except monty.MontyCrashedError as error:
            raise InterpreterLost(str(error)) from error
        self._feeds += 1
        return await self._advance(lambda: self._session.feed_start(script.code, inputs=inputs, **self._feed))

    async def load(self, code: str, dump: bytes) -> Call:
        waiting = await _or_lost(self._session.load_snapshot(self._unpack(dump), **self._feed))
        self._prepare(code, rewritten=bool(self._marks & _REWRITTEN))
        if not isinstance(waiting, monty.AsyncFunctionSnapshot):
            raise InterpreterLost("the saved script does not wait at a call")
        return self._call(waiting)

    async def resume(self, result: Any, error: Failure | None = None) -> Step:
        waiting, self._waiting = self._waiting, None
        assert waiting, "No call is waiting."
        answer: Any = {"return_value": result}
        if error:
            answer = {"exc_type": _nearest_known(error.kind), "message": error.message}
        return await self._advance(lambda: waiting.resume(answer))

    async def dump(self) -> bytes:
        dump: bytes = await _or_lost(self._session.dump())
        return (self._feeds | self._marks).to_bytes(_COUNTER_BYTES) + dump

    async def _run_own(self, code: str) -> Any:
        self._feeds += 1
        return await self._session.feed_run(code, **self._feed)

    def _prepare(self, code: str, *, rewritten: bool) -> Rewritten:
        folder = Path(self._grants.mounts[0].host) if self._grants.mounts else None
        script = rewrite(code, library.supplied(folder)) if rewritten else Rewritten(code)
        self._written, self._source = code, ScriptSource(script.code)
        return script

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
            return Completed(value=snapshot.output, output=self._output.take())
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            return self._raised(error)
        except monty.MontyCrashedError as error:
            if not error.timed_out:
                raise InterpreterLost(str(error)) from error
            return Raised(error=f"TimeoutError: {self._too_slow()}", output=self._output.take(), limit=True)

    def _call(self, snapshot: monty.AsyncFunctionSnapshot) -> Call:
        self._waiting = snapshot
        position = snapshot.position
        return Call(
            name=snapshot.function_name,
            args=snapshot.args,
            kwargs=snapshot.kwargs,
            line=self._source.line_at(position.start) if self._is_ours(position.filename) else None,
            output=self._output.take(),
        )

    def _raised(self, error: monty.MontyRuntimeError | monty.MontySyntaxError) -> Raised:
        lines = [frame.line for frame in error.traceback() if self._is_ours(frame.filename)]
        text = _FEED.sub(
            lambda feed: "script" if self._is_ours(feed[0]) else "earlier script", error.display()
        )
        text = as_written(text, self._written)
        # Monty's limits are told from a script's own exceptions by their wording alone.
        summary = error.display("type-msg")
        limit, outgrown = True, self._was_raised(summary)
        if outgrown:
            text += "\nThe user has raised that limit since."
        elif re.match(r"TimeoutError: \w+ time limit exceeded", summary):
            text += f"\n{self._too_slow()}"
        elif re.match(r"RuntimeError: suspension limit \d+ exceeded", summary):
            text += f"\nA script may make {self._limits.calls:,} calls. Spread the work over several."
        elif summary.startswith("MemoryError"):
            text += f"\nAll variables together may take {self._limits.memory >> 20:,} MiB. Keep less."
        else:
            limit = False
        line = lines[-1] if lines else None
        return Raised(error=text, line=line, output=self._output.take(), limit=limit, outgrown=outgrown)

    def _was_raised(self, summary: str) -> bool:
        """Whether the limit that was hit is below the present one: a dump keeps the lowest that it has had."""
        if not (cap := _CAP.fullmatch(summary)):
            return False
        seconds = self._limits.seconds
        present = {"ms": seconds * 1000, "s": seconds, " bytes": self._limits.memory}[cap[2]]
        return math.isfinite(present) and float(cap[1]) < present * 0.999

    def _too_slow(self) -> str:
        return f"A script may compute for {self._limits.seconds:g} s between calls."

    def _is_ours(self, filename: str) -> bool:
        return filename == f"<python-input-{self._feeds - 1}>"

    def _unpack(self, dump: bytes) -> bytes:
        counter = int.from_bytes(dump[:_COUNTER_BYTES])
        self._marks = counter & (_REWRITTEN | _HAS_MODULES)
        self._feeds = counter - self._marks
        return dump[_COUNTER_BYTES:]


def _open(mount: Mount) -> monty.MountDir:
    mount.check()
    mode: Literal["read-write", "read-only"] = "read-write" if mount.writable else "read-only"
    return monty.MountDir(host_path=mount.host, virtual_path=mount.path, mode=mode)


async def _or_lost(operation: Awaitable[Any], refused: type[InterpreterLost] = InterpreterLost) -> Any:
    try:
        return await operation
    except monty.MontyCrashedError as error:
        raise InterpreterLost(str(error)) from error
    except monty.MontyError as error:
        raise refused(str(error)) from error


def _nearest_known(kind: str) -> str:
    """Monty lacks some built-in exceptions: a `ConnectionError` is still an `OSError` to a script."""
    names = [kind, *(base.__name__ for base in getattr(getattr(builtins, kind, None), "__mro__", ()))]
    return next((name for name in names if name in _KNOWN_ERRORS), "Exception")


def _named_function(name: str) -> Callable[[], None]:
    """Monty takes only the name: calling the result suspends the script like any call by that name."""

    def function() -> None: ...

    function.__name__ = name
    return function
