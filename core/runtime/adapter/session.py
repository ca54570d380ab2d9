"""One session in a Monty worker, driven from one call of the script's to the next."""

import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Literal, Protocol

import pydantic_monty as monty
from msgspec.structs import replace

from greenroom.core.events import Failure
from greenroom.core.runtime.adapter import dumps, errors, private_api
from greenroom.core.runtime.adapter.os_calls import OsCalls
from greenroom.core.runtime.adapter.pools import MontyPools
from greenroom.core.runtime.adapter.source import ScriptSource
from greenroom.core.runtime.compat import library
from greenroom.core.runtime.compat.host_regex import run_regex
from greenroom.core.runtime.compat.rewriting.script import Rewritten, rewrite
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

_MEMORY_FACTOR_TO_LOAD = 4


class OutputCollector(Protocol):
    """Receives what a script prints."""

    def add(self, stream: Literal["stdout", "stderr"], text: str) -> None: ...

    def take(self) -> str:
        """What the next step reports as its output."""
        ...


@asynccontextmanager
async def open_adapter(
    pools: MontyPools,
    grants: Grants,
    limits: Limits,
    functions: Collection[str],
    outside: Outside,
    output: OutputCollector,
    *,
    loading: bool,
) -> AsyncIterator["Adapter"]:
    """`functions` are the names that a script may also pass around as values.

    Say `loading` only if a dump is loaded first. Loading can take more memory than saving did, so it gets more
    room; the dump brings back the cap that it was made under.
    """
    seconds = None
    if math.isfinite(limits.seconds):
        seconds = limits.seconds
    memory = limits.memory
    if loading:
        memory *= _MEMORY_FACTOR_TO_LOAD
    pool = await pools.pool()
    checkout = pool.checkout(
        limits={"max_turn_duration_secs": seconds, "max_memory": memory, "max_suspensions": limits.calls},
        os_policy={"datetime": "call_host", "random_start": "call_host", "sleep": "call_host"},
    )
    with pools.nested(), ExitStack() as stack:
        mounts = [stack.enter_context(_open(mount)) for mount in grants.mounts]
        async with checkout as session:
            yield Adapter(session, mounts, grants, limits, functions, outside, output)


class Adapter:
    """Runs scripts in a Monty session, and reports each call, result or exception as a `Step`."""

    def __init__(
        self,
        session: monty.AsyncMontySession,
        mounts: list[monty.MountDir],
        grants: Grants,
        limits: Limits,
        functions: Collection[str],
        outside: Outside,
        output: OutputCollector,
    ) -> None:
        self._session = session
        self._grants = grants
        self._limits = limits
        self._functions = functions
        self._os_calls = OsCalls(grants, outside)
        self._output = output
        self._feed_options: dict[str, Any] = {
            "mount": mounts,
            "print_callback": output.add,
            "os": self._os_calls.fall_back,
        }
        self._header = dumps.DumpHeader()
        self._original_code = ""
        self._source = ScriptSource("")
        self._waiting: monty.AsyncFunctionSnapshot | None = None

    async def restore(self, state: bytes) -> None:
        """Bring back the variables of a dump that was made between scripts."""
        self._header, dump = dumps.unpack(state)
        await _or_lost(self._session.load_session(dump), UnreadableState)

    async def evaluate(self, code: str) -> Any:
        """Run code of the host's own, which makes no calls."""
        return await _or_lost(self._run_own(code))

    async def start(self, code: str, inputs: dict[str, Any] | None = None) -> Step:
        script = self._rewrite(code)
        self._original_code = code
        self._source = ScriptSource(script.code)
        self._header.checks_truth = script.checks_truth
        try:
            if not self._header.rewritten:
                await self._upgrade_variables()
            if script.modules:
                await library.load(script.modules, self._run_own, first=not self._header.has_modules)
                self._header.has_modules = True
        except monty.MontyRuntimeError as error:  # Loading counts against the script's limits.
            return replace(self._raised(error), line=None)
        except monty.MontyCrashedError as error:
            raise InterpreterLost(str(error)) from error
        self._header.feeds += 1
        return await self._advance(
            lambda: self._session.feed_start(script.code, inputs=inputs, **self._feed_options)
        )

    async def load(self, code: str, stored: bytes) -> Call:
        """Bring back a script that was dumped at a call."""
        self._header, dump = dumps.unpack(stored)
        waiting = await _or_lost(self._session.load_snapshot(dump, **self._feed_options))
        self._original_code = code
        if self._header.rewritten:
            code = self._rewrite(code).code
        self._source = ScriptSource(code)
        if not isinstance(waiting, monty.AsyncFunctionSnapshot):
            raise InterpreterLost("the saved script does not wait at a call")
        return self._call(waiting)

    async def resume(self, result: Any, error: Failure | None = None) -> Step:
        waiting = self._waiting
        assert waiting, "No call is waiting."
        self._waiting = None
        answer: Any = {"return_value": result}
        if error:
            answer = {"exc_type": errors.nearest_known(error.kind), "message": error.message}
        return await self._advance(lambda: waiting.resume(answer))

    async def dump(self) -> bytes:
        return self._header.pack(await _or_lost(self._session.dump()))

    async def _run_own(self, code: str) -> Any:
        self._header.feeds += 1
        return await self._session.feed_run(code, **self._feed_options)

    def _rewrite(self, code: str) -> Rewritten:
        import_folder = None
        if self._grants.mounts:
            import_folder = Path(self._grants.mounts[0].host)
        return rewrite(code, library.supplied(import_folder), checks_truth=self._header.checks_truth)

    async def _upgrade_variables(self) -> None:
        stale = await library.replace_montys_re(self._run_own)
        self._header.rewritten = True
        self._header.has_modules = True
        if stale:
            self._output.add(
                "stderr",
                "[These were defined under an earlier version, whose `re` and iterators differ from Python's. "
                f"Define them again before you rely on them: {', '.join(stale)}]\n",
            )

    async def _advance(self, proceed: Callable[[], Awaitable[monty.AsyncSnapshot]]) -> Step:
        try:
            return await self._run_to_next_step(proceed)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            return self._raised(error)
        except TimeoutError:
            return errors.timed_out(self._limits, self._output.take())
        except monty.MontyCrashedError as error:
            if not error.timed_out:
                raise InterpreterLost(str(error)) from error
            return errors.timed_out(self._limits, self._output.take())

    async def _run_to_next_step(self, proceed: Callable[[], Awaitable[monty.AsyncSnapshot]]) -> Step:
        # Monty's clock starts again at each pause. One for `re` is still computing, so the time is also kept here.
        seconds_left = self._limits.seconds
        resumed_at = time.monotonic()
        snapshot = await proceed()
        while not isinstance(snapshot, monty.MontyComplete):
            if not isinstance(snapshot, monty.AsyncFunctionSnapshot):
                snapshot = await self._look_up(snapshot)
            elif snapshot.function_name == "import" and snapshot.args[:1] == (library.HOST_REGEX,):
                snapshot = await snapshot.resume({"return_value": _named_function(library.HOST_REGEX)})
            elif snapshot.is_os_function:
                snapshot = await self._os_calls.answer(snapshot)
                seconds_left = self._limits.seconds
                resumed_at = time.monotonic()
            elif snapshot.function_name == library.HOST_REGEX:
                seconds_left -= time.monotonic() - resumed_at
                answer = await run_regex(snapshot.args, seconds=seconds_left, most_bytes=self._limits.memory)
                seconds_left -= answer.seconds
                resumed_at = time.monotonic()
                snapshot = await snapshot.resume(answer.for_monty)
            else:
                return self._call(snapshot)
        return Completed(value=snapshot.output, output=self._output.take())

    async def _look_up(
        self, snapshot: monty.AsyncNameLookupSnapshot | monty.AsyncFutureSnapshot
    ) -> monty.AsyncSnapshot:
        if isinstance(snapshot, monty.AsyncNameLookupSnapshot) and snapshot.variable_name in self._functions:
            return await snapshot.resume(value=_named_function(snapshot.variable_name))
        return await snapshot.resume_auto()

    def _call(self, snapshot: monty.AsyncFunctionSnapshot) -> Call:
        self._waiting = snapshot
        line = None
        if snapshot.position.filename == self._feed_name():
            line = self._source.line_at(snapshot.position.start)
        return Call(
            name=snapshot.function_name,
            args=snapshot.args,
            kwargs=snapshot.kwargs,
            line=line,
            output=self._output.take(),
        )

    def _raised(self, error: errors.ScriptError) -> Raised:
        return errors.describe(
            error, self._feed_name(), self._original_code, self._limits, self._output.take()
        )

    def _feed_name(self) -> str:
        return private_api.feed_name(self._header.feeds - 1)


def _open(mount: Mount) -> monty.MountDir:
    mount.check()
    mode: Literal["read-write", "read-only"] = "read-only"
    if mount.writable:
        mode = "read-write"
    return monty.MountDir(host_path=mount.host, virtual_path=mount.path, mode=mode)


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
