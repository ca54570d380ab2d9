"""What comes of one execution."""

from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

Status = Literal["success", "failed", "timeout", "rejected"]


class Execution(Struct, frozen=True, kw_only=True, rename="camel"):
    """The result of running one script in an executor."""

    status: Status
    stdout: str = ""
    stderr: str = ""
    """What was printed there, then the traceback, or why the request was rejected."""
    output: Any = None
    """The last expression, as JSON."""
    stdout_truncated: bool = False
    stderr_truncated: bool = False
    duration_ms: int = 0

    def envelope(self) -> dict[str, Any]:
        """As the code tool returns it."""
        return {field.encode_name: getattr(self, field.name) for field in _FIELDS}


_FIELDS = msgspec.structs.fields(Execution)


def envelope_schema() -> dict[str, Any]:
    properties = {
        "status": {"type": "string", "enum": list(get_args(Status))},
        "stdout": {"type": "string"},
        "stderr": {
            "type": "string",
            "description": "Ends with the traceback, or the reason for a rejection.",
        },
        "output": {"description": "The value of the last expression, as JSON."},
        "stdoutTruncated": {"type": "boolean"},
        "stderrTruncated": {"type": "boolean"},
        "durationMs": {"type": "integer"},
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


class Streams:
    """Keeps the first `limit` bytes of stdout and of stderr."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = {"stdout": bytearray(), "stderr": bytearray()}

    def add(self, stream: str, text: str) -> None:
        kept = self._kept[stream]
        room = self._limit + 1 - len(kept)  # One byte more shows that there was more.
        kept += text[:room].encode()[:room]

    def take(self) -> str:
        return ""

    def finish(self, status: Status, output: Any, error: str, seconds: float) -> Execution:
        stdout = self._kept["stdout"]
        printed = self._kept["stderr"]
        ending = error.encode()
        if error and printed and not printed.endswith(b"\n"):
            ending = b"\n" + ending
        # A flood must not push out the traceback, which is what a model needs.
        room = max(0, self._limit - len(ending))
        return Execution(
            status=status,
            stdout=_cut(stdout, self._limit),
            stderr=_cut(printed, room) + _cut(ending, self._limit),
            output=output,
            stdout_truncated=len(stdout) > self._limit,
            stderr_truncated=len(printed) + len(ending) > self._limit,
            duration_ms=round(seconds * 1000),
        )


def _cut(data: bytes | bytearray, limit: int) -> str:
    return data[:limit].decode(errors="ignore")  # Only a character that the cut split can be invalid.
