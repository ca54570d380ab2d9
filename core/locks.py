"""Locks between processes."""

import fcntl
import time


def take_lock(descriptor: int, seconds: float) -> bool:
    """Lock an open file until it is closed. Says whether its holder let go in time."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        else:
            return True
