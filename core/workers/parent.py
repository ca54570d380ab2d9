"""The parent's side of a worker: starting the process, stopping it, and reaping it."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping

from greenroom.core.workers.channel import Channel

_NEEDED_BY_PYTHON = re.compile(r"PYTHON[A-Z0-9]+|LD_LIBRARY_PATH|DYLD_\w+|HOME|LANG|LC_[A-Z]+|TMPDIR")


def python_environment() -> dict[str, str]:
    """The variables that Python needs to start. They hold no key, since other processes can read them in /proc."""
    return {name: os.environ[name] for name in os.environ if _NEEDED_BY_PYTHON.fullmatch(name)}


class WorkerProcess:
    """A child process that runs one of Greenroom's modules, with no keys and nothing from the workspace.

    The module calls `child.run_worker`. If the process dies, `channel` raises `ChannelClosed`. If this process
    dies, the worker ends too.
    """

    def __init__(self, module: str, *arguments: str, environment: Mapping[str, str] | None = None) -> None:
        """`environment` is added to `python_environment()`. Raises `OSError` if no process can start."""
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        try:
            self._process = subprocess.Popen(
                # -P, and a start in the root folder, keep the workspace's files from being imported.
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={**python_environment(), **(environment or {})},
                process_group=0,  # Ctrl+C is for the parent to handle.
            )
        except OSError:
            self.channel.close()
            raise
        finally:
            theirs.close()
        self.pid = self._process.pid
        self._parent_pid = os.getpid()
        threading.Thread(target=self._process.wait, name="worker reaper", daemon=True).start()

    def stop(self) -> None:
        """Kill the process, whatever it is doing, without waiting for it."""
        if os.getpid() == self._parent_pid:  # A fork must leave its parent's workers alone.
            self._process.kill()
        self.channel.close()
