"""Answers a Monty script's calls to the operating system from its grants."""

import os
import time
from datetime import UTC, datetime
from typing import Any

import pydantic_monty as monty

from greenroom.core.runtime.grants import Grants
from greenroom.core.runtime.runtime import Outside

_CLOCKS = {"time.time", "datetime.now", "date.today"}
_QUESTIONS = {"Path.exists", "Path.is_file", "Path.is_dir", "Path.is_symlink"}
_READS = _QUESTIONS | {
    *("import", "Path.read_text", "Path.read_bytes", "Path.iterdir", "Path.scan"),
    *("Path.stat", "Path.resolve", "Path.absolute"),
}
_LONGEST_SLEEP = 300
_MOST_RANDOM_BYTES = 1 << 20


def outside_mounts(*, name: str, **_: Any) -> Any:
    return False if name in _QUESTIONS else monty.NOT_HANDLED


async def answer(call: monty.AsyncFunctionSnapshot, grants: Grants, outside: Outside) -> monty.AsyncSnapshot:
    name, args = call.function_name, call.args
    value: Any = None
    if name in _CLOCKS:
        if not grants.clock:
            return await _refuse(call, "OSError", "The clock is not granted to this script.")
        value = _clock(name, outside.read("clock", time.time), args)
    elif name == "os.urandom":
        if args[0] > _MOST_RANDOM_BYTES:
            return await _refuse(call, "ValueError", f"Ask for at most {_MOST_RANDOM_BYTES:,} random bytes.")
        value = bytes.fromhex(outside.read("random", lambda: os.urandom(args[0]).hex()))
    elif name in ("time.sleep", "asyncio.sleep"):
        if args[0] > _LONGEST_SLEEP:
            return await _refuse(call, "ValueError", f"Sleep for at most {_LONGEST_SLEEP} seconds at a time.")
        await outside.sleep(args[0])
    elif name == "os.getenv":
        value = grants.environ.get(*args)
    elif name == "os.environ":
        value = dict(grants.environ)
    else:
        if grants.mounts:
            reads = name in _READS or (name == "open" and not set(args[1]) - set("rbt"))
            outside.unrecorded(effect=not reads and any(mount.writable for mount in grants.mounts))
        return await call.resume_auto()
    return await call.resume({"return_value": value})


def _clock(name: str, seconds: float, args: tuple[Any, ...]) -> Any:
    if name == "time.time":
        return seconds
    now = datetime.fromtimestamp(seconds, UTC)  # Monty's local zone is UTC.
    if name == "date.today":
        return now.date()
    return now.astimezone(args[0]) if args[0] else now.replace(tzinfo=None)


async def _refuse(
    call: monty.AsyncFunctionSnapshot, kind: monty.ExcType, message: str
) -> monty.AsyncSnapshot:
    return await call.resume({"exc_type": kind, "message": message})
