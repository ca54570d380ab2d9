"""Running parsers in a process of their own.

They are native code. Deep nesting overruns a buffer or the stack in several grammars, each in its own way, and
some hold the interpreter's lock for as long as they work.
"""

import atexit
import os
import pickle
import resource
import signal
import socket
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from greenroom.core.children import python_environment, start_module

T = TypeVar("T")

_SECONDS_A_FILE = 10.0
"""Of processor time, so that a busy machine does not cut a parse short."""
_MOST_MEMORY = 2 << 30
_IDLE_SECONDS = 120


class Unparsed(Exception):
    def __init__(self, reason: str = "too deeply nested or too complex to parse") -> None:
        super().__init__(reason)


class _Process:
    """It starts on first use, and ends with its parent or when it has been idle for a while."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channel: socket.socket | None = None
        atexit.register(self._hang_up)

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """What a module's function returns there. It raises `Unparsed` if the process does not survive."""
        order = pickle.dumps((_SECONDS_A_FILE, function, arguments))
        with self._lock:
            # A process that has been used may have ended for another reason than this file.
            answer = (self._channel and self._ask(self._channel, order)) or self._ask(self._start(), order)
        if answer is None:
            raise Unparsed
        if isinstance(answer[0], Exception):
            raise answer[0]
        return cast(T, answer[0])

    def _start(self) -> socket.socket:
        self._channel, theirs = socket.socketpair()
        with theirs:
            try:
                process = start_module(__name__, channel=theirs.fileno(), environment=python_environment())
            except OSError as error:
                self._hang_up()
                raise Unparsed(f"not parsed, since no process could start ({error.strerror})") from None
        threading.Thread(target=process.wait, name="parser", daemon=True).start()
        return self._channel

    def _ask(self, channel: socket.socket, order: bytes) -> tuple[object] | None:
        with suppress(OSError, EOFError, pickle.UnpicklingError), channel.makefile("rb") as answers:
            channel.sendall(order)
            return (pickle.load(answers),)
        self._hang_up()
        return None

    def _hang_up(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel = None


apart = _Process().run


def _serve() -> None:
    """A timer's signal ends the process even in the middle of native code."""
    warnings.simplefilter("ignore")  # PYTHONWARNINGS could turn those of the compiler into errors.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # There is a lower limit already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    orders, answers = os.fdopen(0, "rb"), os.fdopen(0, "wb")
    while True:
        signal.alarm(_IDLE_SECONDS)
        seconds, function, arguments = pickle.load(orders)
        signal.alarm(0)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer: Any
        try:
            answer = function(*arguments)
        except (RecursionError, MemoryError):
            return
        except Exception as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    try:
        _serve()
    finally:
        os._exit(0)
