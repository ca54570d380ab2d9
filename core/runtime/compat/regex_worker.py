"""The worker process in which CPython's own `re` does an operation for a script."""

import itertools
import re
import signal
import time
import warnings
from collections.abc import Iterable
from typing import Any

from greenroom.core.workers.channel import Channel
from greenroom.core.workers.child import cpu_limit, limit_memory, messages, run_worker

_IDLE_SECONDS = 120
_MOST_MEMORY = 2 << 30
_BYTES_A_VALUE = 64


def _operate(operation: str, source: str, flags: int, text: str, first: Any, second: Any) -> Any:
    """The operations, and their two arguments, are those of `EngineMatcher` in sandboxed/_re_engine.py."""
    pattern = re.compile(source, flags)
    match operation:
        case "search" | "match" | "fullmatch":
            found = getattr(pattern, operation)(text, first, second)
            if found is None:
                return None
            return _flatten([found])
        case "matches":
            return _flatten(pattern.finditer(text, first, second))
        case "findall":
            return pattern.findall(text, first, second)
        case "split":
            return pattern.split(text, first)
        case "sub":
            return pattern.sub(first, text, second)
        case "subn":
            return pattern.subn(first, text, second)
        case "cut":
            most = None
            if first:
                most = max(first, 0)
            every = _flatten(itertools.islice(pattern.finditer(text), most))
            return every, pattern.split(text, first)[:: pattern.groups + 1]
    raise ValueError(f"There is no operation {operation!r}.")


def _flatten(matches: Iterable[re.Match[str]]) -> tuple[list[int], list[int], list[str | None]]:
    """The start, the end and the text of each group of each match.

    Monty takes flat lists far quicker than nested ones, and is slow to cut the texts out of a long one itself.
    """
    starts = []
    ends = []
    texts = []
    for found in matches:
        for number in range(found.re.groups + 1):
            starts.append(found.start(number))
            ends.append(found.end(number))
            texts.append(found.group(number))
    return starts, ends, texts


def _size(value: object) -> int:
    """Roughly the bytes that Monty will need for it."""
    if isinstance(value, str):
        return _BYTES_A_VALUE + len(value)
    if isinstance(value, list | tuple):
        return _BYTES_A_VALUE + sum(map(_size, value))
    return _BYTES_A_VALUE


def _answer(arguments: tuple[Any, ...], seconds: float, most_bytes: int) -> dict[str, Any]:
    """What Monty is to be resumed with."""
    try:
        with cpu_limit(seconds):
            result = _operate(*arguments)
        if _size(result) > most_bytes:
            raise MemoryError
    except re.error as error:
        return {"return_value": (None, str(error))}
    except MemoryError:
        return {"exc_type": "MemoryError", "message": "the result of a regular expression is too large"}
    except (TimeoutError, TypeError, IndexError, OverflowError) as error:
        return {"exc_type": type(error).__name__, "message": str(error)}
    except Exception as error:
        return {"exc_type": "ValueError", "message": str(error)}
    return {"return_value": (result, "")}


def _raise_timeout(*_: object) -> None:
    raise TimeoutError


def _serve(channel: Channel) -> None:
    warnings.simplefilter("ignore")
    limit_memory(_MOST_MEMORY)
    signal.signal(signal.SIGPROF, _raise_timeout)  # `re` runs signal handlers while it matches.
    for request in messages(channel, idle_seconds=_IDLE_SECONDS):
        began = time.process_time()
        answer = _answer(*request)
        channel.send((answer, time.process_time() - began))
        del request, answer  # An idle worker keeps no text.


if __name__ == "__main__":
    run_worker(_serve)
