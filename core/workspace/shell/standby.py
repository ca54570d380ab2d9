"""Making the next command's sandbox ahead of time, since that takes longer than most commands. For Linux.

One is used only if a sandbox made now would be the same: the same order, for the very same files and mounts.
"""

import contextlib
import os
import re
import select
import shlex
import stat
import threading
import time
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from greenroom.core.approval import Reach
from greenroom.core.workspace.fs.disk import settled
from greenroom.core.workspace.shell.launcher.protocol import Order
from greenroom.core.workspace.shell.spawner import CommandChannel, Spawner

# A command that is cut short lacks its NUL, and does not run. The second shell starts as the first would have.
_WAIT = """IFS= LC_ALL=C read -rd '' greenroom_command && {}exec "$0" -c "$greenroom_command" </dev/null"""
_OBEYED = re.compile(r"BASH_.*|SHELLOPTS|TMOUT|SSH2?_CLIENT|LD_(PRELOAD|AUDIT|DEBUG)")
"""With these, a waiting shell would run the user's code before anything was approved, or would not just wait."""


def can_wait(variables: Iterable[str]) -> bool:
    return not any(map(_OBEYED.fullmatch, variables))


class Footing(NamedTuple):
    """What a sandbox takes from the disk as it is made."""

    named: list[str]
    """It binds to these files and folders, and not to others that later take their names."""
    listed: list[str]
    """It binds to the entries of these folders."""


class _Standby:
    def __init__(self, spawner: Spawner, order: Order, footing: Footing) -> None:
        self._order = order
        with contextlib.ExitStack() as stack:
            for path in footing.named:
                with contextlib.suppress(FileNotFoundError):
                    # While it is open, no other file can get its number.
                    stack.callback(os.close, os.open(path, os.O_PATH))
            self._stamp = _stamp(footing)
            reader, writer = os.pipe()
            self._input = stack.enter_context(open(writer, "wb"))
            with open(reader, "rb"):
                self._link = spawner.spawn(*_waiting(order), reader)
            # Finalizers, since a workspace may be dropped without being closed.
            self._close_files = weakref.finalize(self, stack.pop_all().close)
        self._close_link = weakref.finalize(self, self._link.close)

    def run(self, order: Order, footing: Footing, command: str) -> CommandChannel | None:
        """None if it is out of date, or has died. It cannot be used again."""
        with contextlib.closing(self), contextlib.suppress(BrokenPipeError), self._input:
            if order == self._order and _stamp(footing) == self._stamp and self._has_keeper():
                self._input.write(os.fsencode(command) + b"\0")
                self._input.flush()
                self._close_link.detach()
                return self._link
        return None

    def close(self) -> None:
        self._close_files()
        self._close_link()

    def _has_keeper(self) -> bool:
        hang_up = select.poll()
        hang_up.register(self._link.channel, select.POLLHUP)
        return not hang_up.poll(0)


class Standbys:
    """One for each reach that has been used. Any thread may start a command."""

    def __init__(self) -> None:
        self._waiting: dict[Reach, _Standby] = {}
        self._lock = threading.Lock()

    def start(
        self, spawner: Spawner, order: Order, command: str, reach: Reach, footing: Footing
    ) -> CommandChannel:
        with self._lock:
            standby = self._waiting.pop(reach, None)
            link = standby and standby.run(order, footing, command)
            link = link or spawner.spawn(order, command)
            with contextlib.suppress(OSError):  # The next command will meet the same fault, and report it.
                self._waiting[reach] = _Standby(spawner, order, footing)
            return link

    def close(self) -> None:
        with self._lock:
            while self._waiting:
                self._waiting.popitem()[1].close()


def _waiting(order: Order) -> tuple[Order, str]:
    """Bash complains of an LC_ALL that is not installed, and only the command's own shell should."""
    environment, restore = dict(order["environment"]), ""
    if "LC_ALL" in environment:
        restore = f"export LC_ALL={shlex.quote(environment.pop('LC_ALL'))} 2>/dev/null && "
    return order | {"environment": environment}, _WAIT.format(restore)


def _stamp(footing: Footing) -> list[object]:
    """While a change could go unseen, it equals no other."""
    now = time.time_ns()
    stamp: list[object] = [Path("/proc/self/mountinfo").read_bytes()]
    for path in (*footing.named, *footing.listed):
        try:
            status = os.stat(path)
        except OSError as error:
            stamp.append(error.errno)
            continue
        stamp += [status.st_dev, status.st_ino]
        if path in footing.listed or not stat.S_ISDIR(status.st_mode):
            stamp.append(status.st_ctime_ns if settled(status, now) else object())
    return stamp
