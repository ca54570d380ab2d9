"""Runs CPython's own `re` for a script, where Monty's engine would be wrong or slow.

A match can take exponential time and holds Python's lock meanwhile, so it runs in a worker process.
"""

import asyncio
import atexit
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from greenroom.core.workers.channel import ChannelClosed
from greenroom.core.workers.parent import WorkerProcess

_WORKER = "greenroom.core.runtime.compat.regex_worker"
_LONGEST_SECONDS = 600.0
"""Even for a script with no limit, so that a worker ends though its parent was killed."""

_idle: deque[WorkerProcess] = deque()


class RegexAnswer(NamedTuple):
    """The outcome of one operation."""

    for_monty: Any
    """A value or an exception, in the form that a paused script is resumed with."""
    seconds: float
    """The processor time that it took."""


async def run_regex(arguments: tuple[Any, ...], *, seconds: float, most_bytes: int) -> RegexAnswer:
    """Raises `TimeoutError` once it has taken so much processor time. Cancelling stops the work."""
    if seconds <= 0:
        raise TimeoutError
    if not all(isinstance(argument, str | int | None) for argument in arguments):
        return _failure("a count or a position must be an integer", "TypeError")
    request = (arguments, min(seconds, _LONGEST_SECONDS), most_bytes)
    with suppress(IndexError, ChannelClosed):  # No worker is idle, or this one has ended meanwhile.
        return await _ask(_idle.pop(), request)
    try:
        worker = WorkerProcess(_WORKER)
    except OSError as error:
        return _failure(f"No process could start for a regular expression: {error.strerror}")
    try:
        return await _ask(worker, request)
    except ChannelClosed:
        return _failure("The process that ran a regular expression died.")


async def _ask(worker: WorkerProcess, request: object) -> RegexAnswer:
    try:
        answer = RegexAnswer(*await asyncio.to_thread(worker.channel.request, request))
    except BaseException:
        worker.stop()
        raise
    _idle.append(worker)
    if answer.for_monty.get("exc_type") == "TimeoutError":
        raise TimeoutError
    return answer


def _failure(message: str, kind: str = "RuntimeError") -> RegexAnswer:
    return RegexAnswer({"exc_type": kind, "message": message}, 0.0)


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()
