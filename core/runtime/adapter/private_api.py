"""All that the runtime relies on and that Python or Monty does not promise. A test checks each."""

import re
import sys
import threading
from typing import Literal

LimitKind = Literal["time", "calls", "memory"]

_FEED_NAME = re.compile(r"<python-input-\d+>")
_LIMIT_AND_CAP = re.compile(
    r"(?:TimeoutError: \w+ time|MemoryError: memory) limit exceeded: .* > ([\d.]+)(ms|s| bytes)"
)


def has_foreign_thread() -> bool:
    """Whether a thread that Python did not start is inside Python."""
    ours = {thread.ident for thread in threading.enumerate() if not thread.name.startswith("Dummy-")}
    # Unlike `_current_frames`, this also lists a thread that has no frame left.
    return not sys._current_exceptions().keys() <= ours


def feed_name(number: int) -> str:
    """The file name that Monty gives to a piece of code, by how many the session had run before it."""
    return f"<python-input-{number}>"


def rename_feeds(traceback: str, current: str) -> str:
    """Call the feed named `current` the script, and any other an earlier one."""
    return _FEED_NAME.sub("earlier script", traceback.replace(current, "script"))


def limit_kind(summary: str) -> LimitKind | None:
    """The limit that an exception reports. Only its wording tells it from one that the script raised."""
    if re.match(r"TimeoutError: \w+ time limit exceeded", summary):
        return "time"
    if re.match(r"RuntimeError: suspension limit \d+ exceeded", summary):
        return "calls"
    if summary.startswith("MemoryError"):
        return "memory"
    return None


def reported_cap(summary: str) -> float | None:
    """The seconds or bytes that a time or memory limit allowed, by its exception."""
    found = _LIMIT_AND_CAP.fullmatch(summary)
    if found is None:
        return None
    if found[2] == "ms":
        return float(found[1]) / 1000
    return float(found[1])


def could_not_pause(summary: str) -> bool:
    """Whether the exception says that the script called the host from inside a built-in function."""
    return summary.endswith("cannot suspend in this synchronous context")
