"""Running Python with no agent: once, or in a REPL."""

import asyncio
import copy
import math
import time
from dataclasses import replace
from typing import Any, Self
from weakref import WeakValueDictionary

from msgspec import UNSET

from greenroom.core.checks import check_kind, check_positive
from greenroom.core.errors import ConfigurationError
from greenroom.core.runtime.adapter.pools import EXECUTORS
from greenroom.core.runtime.adapter.session import Adapter, open_adapter
from greenroom.core.runtime.driver import Driver, Result, Unjournalled
from greenroom.core.runtime.execution import Execution, Streams
from greenroom.core.runtime.functions import Functions, host_functions
from greenroom.core.runtime.grants import Grants, Limits
from greenroom.core.runtime.monty import DIALECT
from greenroom.core.runtime.narrowing import ExecutionPolicy, narrow, widest
from greenroom.core.runtime.runtime import InterpreterLost
from greenroom.core.text.strings import printable
from greenroom.core.tools.calling import run_outside_loop
from greenroom.core.values import to_json

_RESTORED = "Variables are as they were before this execution."
_TOO_MUCH_TO_KEEP = "The variables are too large to keep: saving them counts against the memory limit too."


class OneShotExecutor:
    """Runs each script in a fresh interpreter. It can run many at once."""

    _MODE = "Each execution starts afresh: nothing is kept from one to the next."
    _state: bytes | None = None

    def __init__(
        self,
        *,
        grants: Grants | None = None,
        functions: Functions = (),
        timeout: float = 30,
        function_timeout: float = 30,
        memory: int = Limits.memory,
        max_output_bytes: int = 1 << 20,
    ) -> None:
        check_positive(timeout=timeout, function_timeout=function_timeout, max_output_bytes=max_output_bytes)
        check_kind("grants", grants, Grants | None, "Grants(...)")
        grants = grants or Grants()
        self.grants = replace(grants, clock=bool(grants.clock))
        self.functions = host_functions(functions)
        self.timeout = timeout
        self._limits = Limits(seconds=math.inf, memory=memory, calls=1 << 31)  # The driver keeps the time.
        self._driver = Driver(self.functions, function_timeout, self._limits.memory)
        self._max_output_bytes = int(max_output_bytes)

    async def execute(
        self,
        code: str,
        *,
        input: Any = UNSET,
        timeout: float | None = None,
        policy: ExecutionPolicy | None = None,
    ) -> Execution:
        """Run a script. Whatever is wrong with it or with the request is in the result, and is not raised."""
        try:
            if not isinstance(code, str) or not code.strip():
                raise ValueError("There is no code to run. Give `code` as a string of Python.")
            if timeout is None:
                timeout = self.timeout
            check_positive(timeout=timeout)
            inputs = {}
            if input is not UNSET:
                inputs["input"] = to_json(input)
            return await self._execute(printable(code), inputs, timeout, policy)
        except ValueError as refusal:
            return Execution(status="rejected", stderr=printable(str(refusal)))

    def execute_sync(self, code: str, **options: Any) -> Execution:
        return run_outside_loop(self.execute, code, **options)

    def granted_policy(self) -> ExecutionPolicy:
        """The most that a request's policy may name."""
        return widest(self.grants)

    def prompt_snippet(self, policy: ExecutionPolicy | None = None) -> str:
        """What a model must know to write scripts for this executor, under this policy if one is given."""
        grants = self._narrowed(policy)
        lines = [
            DIALECT,
            f"- {self._MODE}",
            "- The value of the last expression is returned as `output`, in JSON. What you print is returned "
            "as `stdout`, and a traceback as `stderr`. The request's JSON input is in the variable `input`.",
            f"- An execution may take {self.timeout:g} s and {self._limits.memory >> 20:,} MiB.",
        ]
        if grants.clock:
            lines.append("- The clock works, in UTC.")
        lines.append(grants.describe())
        if self.functions:
            lines.append("Call these functions by name, with JSON values. Never import or await them.")
            lines += [function.stub() for function in self.functions.values()]
        return "\n".join(lines)

    def _narrowed(self, policy: ExecutionPolicy | None) -> Grants:
        check_kind("policy", policy, ExecutionPolicy | None, "an ExecutionPolicy")
        if policy is None:
            return self.grants
        return narrow(self.grants, policy)

    async def _execute(
        self, code: str, inputs: dict[str, Any], seconds: float, policy: ExecutionPolicy | None
    ) -> Execution:
        streams = Streams(self._max_output_bytes)
        grants = self._narrowed(policy)
        began = time.perf_counter()
        try:
            async with open_adapter(
                EXECUTORS,
                grants,
                self._limits,
                self.functions,
                Unjournalled(),
                streams,
                loading=bool(self._state),
            ) as adapter:
                began = time.perf_counter()
                result = await self._run(adapter, code, inputs, seconds, policy)
        except ConfigurationError:
            raise
        except Exception as error:  # A worker died, or none could be started.
            result = Result("failed", None, f"RuntimeError: The interpreter failed: {printable(str(error))}")
        return streams.finish(result.status, result.output, result.error, time.perf_counter() - began)

    async def _run(
        self,
        adapter: Adapter,
        code: str,
        inputs: dict[str, Any],
        seconds: float,
        policy: ExecutionPolicy | None,
    ) -> Result:
        return await self._driver.run(adapter, code, {"input": None} | inputs, seconds)


class ReplExecutor(OneShotExecutor):
    """Keeps variables from one script to the next, and runs them in turn.

    Between scripts its state is a dump, so an idle REPL holds no worker.
    """

    _MODE = "Variables, functions and imports persist from one execution to the next, also after an error."

    _policy: ExecutionPolicy | None = None
    """What the state was made under. Under a narrower one it would still show what this one let it read."""
    _locks: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] | None = None
    running = False

    async def start(self) -> None:
        """Get a worker ready. It is optional: the first execution starts the REPL too, and sets its policy."""
        async with (await EXECUTORS.pool()).checkout():
            self.running = True

    async def stop(self) -> None:
        """Drop the state, once the execution under way has ended."""
        async with self._turn():
            self._state = None
            self._policy = None
            self.running = False

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    def fresh(self) -> Self:
        """Another REPL with the same options, and no state."""
        other = copy.copy(self)
        other._state = other._policy = other._locks = None
        other.running = False
        return other

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()

    async def _execute(
        self, code: str, inputs: dict[str, Any], seconds: float, policy: ExecutionPolicy | None
    ) -> Execution:
        async with self._turn():
            if self._policy not in (None, policy or self.granted_policy()):
                raise ConfigurationError("This REPL runs under another policy. Restart it to change that.")
            return await super()._execute(code, inputs, seconds, policy)

    async def _run(
        self,
        adapter: Adapter,
        code: str,
        inputs: dict[str, Any],
        seconds: float,
        policy: ExecutionPolicy | None,
    ) -> Result:
        self.running = True
        if self._state is None:
            inputs = {"input": None} | inputs
        else:
            await adapter.restore(self._state)
        result = await self._driver.run(adapter, code, inputs, seconds)
        if not result.sound:
            return result._replace(error=f"{result.error}\n{_RESTORED}")
        try:
            self._state = await adapter.dump()
        except InterpreterLost:
            error = f"{result.error}\nMemoryError: {_TOO_MUCH_TO_KEEP} {_RESTORED}"
            return result._replace(status="failed", error=error.lstrip())
        self._policy = policy or self.granted_policy()
        return result

    def _turn(self) -> asyncio.Lock:
        """A lock belongs to one event loop, and each `execute_sync` has its own."""
        if self._locks is None:
            self._locks = WeakValueDictionary()
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())
