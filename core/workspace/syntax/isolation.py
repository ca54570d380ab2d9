"""Running parsers in a worker process.

They are native code. Deep nesting overruns a buffer or the stack in several grammars, each in its own way, and
some hold the interpreter's lock for as long as they work.
"""

import atexit
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from greenroom.core.workers.channel import Channel, ChannelClosed
from greenroom.core.workers.child import cpu_limit, limit_memory, messages, run_worker
from greenroom.core.workers.parent import WorkerProcess

T = TypeVar("T")

_SECONDS_PER_FILE = 10.0
"""Of processor time, so that a busy machine does not cut a parse short."""
_MAX_MEMORY = 2 << 30
_IDLE_SECONDS = 120


class Unparsed(Exception):
    """A file could not be parsed. The message completes "the file is …"."""

    def __init__(self, reason: str = "too deeply nested or too complex to parse") -> None:
        super().__init__(reason)


class _ParserProcess:
    """The one worker that parses. It starts on first use, and again after it has crashed or been idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: WorkerProcess | None = None

    def request(self, job: object) -> object:
        with self._lock:
            if self._worker:
                # A worker that has been used may have ended for another reason than this job.
                with suppress(ChannelClosed):
                    return self._worker.channel.request(job)
                self.stop()
            try:
                self._worker = WorkerProcess(__name__)
            except OSError as error:
                raise Unparsed(f"not parsed, since no process could start ({error.strerror})") from None
            try:
                return self._worker.channel.request(job)
            except ChannelClosed:
                self.stop()
                raise Unparsed from None

    def stop(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None


_parser_process = _ParserProcess()
atexit.register(_parser_process.stop)


def run_isolated(function: Callable[..., T], *arguments: object) -> T:
    """Call a module's function in the worker. Raises `Unparsed` if the worker does not survive it."""
    result = _parser_process.request((_SECONDS_PER_FILE, function, arguments))
    if isinstance(result, Exception):
        raise result
    return cast(T, result)


def _serve(channel: Channel) -> None:
    warnings.simplefilter("ignore")  # PYTHONWARNINGS could turn those of the compiler into errors.
    limit_memory(_MAX_MEMORY)
    for seconds, function, arguments in messages(channel, idle_seconds=_IDLE_SECONDS):
        try:
            with cpu_limit(seconds):
                result = function(*arguments)
        except (RecursionError, MemoryError):
            return
        except Exception as error:
            result = error
        channel.send(result)


if __name__ == "__main__":
    run_worker(_serve)
