"""Translates exceptions between Monty and the host."""

import builtins
import math
from typing import get_args

import pydantic_monty as monty

from greenroom.core.runtime.adapter import private_api
from greenroom.core.runtime.compat.tracebacks import as_written
from greenroom.core.runtime.grants import Limits
from greenroom.core.runtime.runtime import Raised

ScriptError = monty.MontyRuntimeError | monty.MontySyntaxError

# The Unicode errors cannot be made from a message alone.
_KNOWN_ERRORS = frozenset(get_args(monty.ExcType)) - {"UnicodeDecodeError", "UnicodeEncodeError"}


def describe(error: ScriptError, feed: str, script: str, limits: Limits, output: str) -> Raised:
    """A script's exception as the model should read it. `feed` is Monty's name for the script."""
    line = None
    for frame in error.traceback():
        if frame.filename == feed:
            line = frame.line
    text = as_written(private_api.rename_feeds(error.display(), feed), script)
    summary = error.display("type-msg")
    kind = private_api.limit_kind(summary)
    outgrown = _is_outgrown(summary, kind, limits)
    if outgrown:
        text += "\nThe user has raised that limit since."
    elif kind == "time":
        text += f"\n{_time_limit(limits)}"
    elif kind == "calls":
        text += f"\nA script may make {limits.calls:,} calls. Spread the work over several."
    elif kind == "memory":
        text += f"\nAll variables together may take {limits.memory >> 20:,} MiB. Keep less."
    elif private_api.could_not_pause(summary):
        text += "\nMake that call in a loop or a list comprehension, and pass on the results."
    return Raised(error=text, line=line, output=output, limit=kind is not None, outgrown=outgrown)


def timed_out(limits: Limits, output: str) -> Raised:
    """For a script that was stopped from outside, and so has no traceback."""
    return Raised(error=f"TimeoutError: {_time_limit(limits)}", output=output, limit=True)


def nearest_known(kind: str) -> str:
    """Monty lacks some built-in exceptions: a `ConnectionError` is still an `OSError` to a script."""
    bases = getattr(getattr(builtins, kind, None), "__mro__", ())
    for name in (kind, *(base.__name__ for base in bases)):
        if name in _KNOWN_ERRORS:
            return name
    return "Exception"


def _time_limit(limits: Limits) -> str:
    return f"A script may compute for {limits.seconds:g} s between calls."


def _is_outgrown(summary: str, kind: private_api.LimitKind | None, limits: Limits) -> bool:
    """Whether the limit that was hit is below the present one: a dump keeps the lowest that it has had."""
    cap = private_api.reported_cap(summary)
    if cap is None:
        return False
    present = limits.seconds
    if kind == "memory":
        present = limits.memory
    return math.isfinite(present) and cap < present * 0.999
