"""Drives one execution to its end, answering its calls, within its time."""

import asyncio
import math
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from greenroom.core.runtime.adapter.session import Adapter
from greenroom.core.runtime.execution import Status
from greenroom.core.runtime.functions import HostFunction
from greenroom.core.runtime.runtime import Call, Raised
from greenroom.core.tools.calling import failure
from greenroom.core.values import to_json

_GRACE = 1.0
"""What a script gets to handle the `TimeoutError`, when its time runs out inside a host function."""


class Result(NamedTuple):
    """How an execution ended, without what it printed."""

    status: Status
    output: Any = None
    error: str = ""
    sound: bool = True
    """Whether the interpreter's state can be kept."""


class Unjournalled:
    """The `Outside` of a script that is never replayed."""

    def read(self, name: str, source: Callable[[], Any]) -> Any:
        return source()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def unrecorded(self, *, effect: bool) -> None:
        pass


class Driver:
    """Runs an executor's script, and answers its calls from the host functions."""

    def __init__(self, functions: Mapping[str, HostFunction], function_timeout: float, memory: int) -> None:
        self._functions = functions
        self._function_timeout = function_timeout
        self._memory = memory

    async def run(self, adapter: Adapter, code: str, inputs: dict[str, Any], seconds: float) -> Result:
        # Monty's own limit would not do: it leaves out waiting, and a dump keeps the lowest that it ever had.
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        late = Result("timeout", None, f"TimeoutError: The execution took more than {seconds:g} s.", False)
        try:
            async with asyncio.timeout_at(deadline) as limit:
                step = await adapter.start(code, inputs)
                while isinstance(step, Call):
                    left = deadline - now()
                    if left <= 0:
                        return late
                    limit.reschedule(deadline + _GRACE)
                    result, error = None, None
                    try:
                        result = await self._answer(step, min(left, self._function_timeout))
                    except Exception as raised:
                        error = failure(raised)
                    if now() < deadline:
                        limit.reschedule(deadline)
                    step = await adapter.resume(result, error)
        except TimeoutError:
            return late
        if not isinstance(step, Raised):
            return self._completed(step.value)
        if now() >= deadline:
            return late._replace(error=f"{step.error}\n{late.error}")
        traceback = step.error
        last_line = traceback.rpartition("\n")[2]
        if last_line.startswith("NameError") and last_line.endswith("defined"):
            traceback += self._known()
        return Result("failed", None, traceback, not step.limit)

    async def _answer(self, call: Call, seconds: float) -> Any:
        if call.name not in self._functions:
            raise NameError(f"name {call.name!r} is not defined{self._known()}")
        limit = asyncio.timeout(seconds)
        try:
            async with limit:
                return await self._functions[call.name](call.args, call.kwargs)
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"{call.name}() gave no result in {seconds:.3g} s.") from None
            raise

    def _known(self) -> str:
        if not self._functions:
            return ""
        return f". The host functions are: {', '.join(self._functions)}."

    def _completed(self, value: Any) -> Result:
        room = self._memory

        def count(text: str) -> str:
            """A list can hold one long string a million times, which as JSON would fill any machine."""
            nonlocal room
            room -= len(text)
            if room < 0:
                raise ValueError(f"The value is too large: it holds over {self._memory:,} characters.")
            return text

        try:
            if not _is_plain_json(value, room):
                value = to_json(value, count)
            return Result("success", value)
        except (ValueError, RecursionError) as error:
            return Result("failed", None, f"ValueError: {error} End on a smaller one.")


def _is_plain_json(value: Any, most_characters: int) -> bool:
    """Most results need no converting. Seeing that, a level at a time, is several times quicker than converting."""
    level = [value]
    items = 0
    characters = 0
    for _ in range(16):
        kinds: dict[type, list[Any]] = {kind: [] for kind in (str, int, float, bool, type(None), list, dict)}
        if not kinds.keys() >= set(map(type, level)):
            return False
        for item in level:
            kinds[type(item)].append(item)
        lists, dicts = kinds[list], kinds[dict]
        items += sum(map(len, lists)) + sum(map(len, dicts))
        if items > 1_000_000:
            return False
        keys = list(chain.from_iterable(dicts))
        if set(map(type, keys)) - {str}:
            return False
        characters += sum(map(len, kinds[str])) + sum(map(len, keys))
        huge = max(map(int.bit_length, kinds[int]), default=0) > 64
        if huge or characters > most_characters or not all(map(math.isfinite, kinds[float])):
            return False
        level = [*chain.from_iterable(lists), *chain.from_iterable(map(dict.values, dicts))]
        if not level:
            return True
    return False
