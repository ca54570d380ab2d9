"""Answers a Monty script's calls to the operating system from its grants."""

import os
import time
from datetime import UTC, datetime
from typing import Any

import pydantic_monty as monty

from greenroom.core.runtime.compat.mounted import corrected_source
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


class OsCalls:
    """Answers a script's calls for the clock, random bytes, sleep, the environment and files."""

    def __init__(self, grants: Grants, outside: Outside) -> None:
        self._grants = grants
        self._outside = outside
        self._importing = False

    async def answer(self, call: monty.AsyncFunctionSnapshot) -> monty.AsyncSnapshot:
        name = call.function_name
        args = call.args
        value: Any = None
        if name in _CLOCKS:
            if not self._grants.clock:
                return await _refuse(call, "OSError", "The clock is not granted to this script.")
            value = _clock(name, self._outside.read("clock", time.time), args)
        elif name == "os.urandom":
            if args[0] > _MOST_RANDOM_BYTES:
                return await _refuse(
                    call, "ValueError", f"Ask for at most {_MOST_RANDOM_BYTES:,} random bytes."
                )
            value = bytes.fromhex(self._outside.read("random", lambda: os.urandom(args[0]).hex()))
        elif name in ("time.sleep", "asyncio.sleep"):
            if args[0] > _LONGEST_SLEEP:
                return await _refuse(
                    call, "ValueError", f"Sleep for at most {_LONGEST_SLEEP} seconds at a time."
                )
            await self._outside.sleep(args[0])
        elif name == "os.getenv":
            value = self._grants.environ.get(*args)
        elif name == "os.environ":
            value = dict(self._grants.environ)
        else:
            return await self._leave_to_mounts(call)
        return await call.resume({"return_value": value})

    def fall_back(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        """Monty asks this about a path that is in no mount. For a module's source it asks this first."""
        if self._importing and name == "Path.read_text":
            for mount in self._grants.mounts:
                source = corrected_source(args[0], mount)
                if source is not None:
                    return source
        if name in _QUESTIONS:
            return False
        return monty.NOT_HANDLED

    async def _leave_to_mounts(self, call: monty.AsyncFunctionSnapshot) -> monty.AsyncSnapshot:
        mounts = self._grants.mounts
        if mounts:
            may_write = not _only_reads(call) and any(mount.writable for mount in mounts)
            self._outside.unrecorded(effect=may_write)
        self._importing = call.function_name == "import"
        return await call.resume_auto()


def _only_reads(call: monty.AsyncFunctionSnapshot) -> bool:
    if call.function_name == "open":
        return set(call.args[1]) <= set("rbt")
    return call.function_name in _READS


def _clock(name: str, seconds: float, args: tuple[Any, ...]) -> Any:
    if name == "time.time":
        return seconds
    now = datetime.fromtimestamp(seconds, UTC)  # Monty's local zone is UTC.
    if name == "date.today":
        return now.date()
    zone = args[0]
    if zone:
        return now.astimezone(zone)
    return now.replace(tzinfo=None)


async def _refuse(
    call: monty.AsyncFunctionSnapshot, kind: monty.ExcType, message: str
) -> monty.AsyncSnapshot:
    return await call.resume({"exc_type": kind, "message": message})
