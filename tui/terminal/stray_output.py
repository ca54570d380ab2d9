"""Keeps what child processes and libraries write to standard error off the screen."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_terminal: int | None = None


@contextmanager
def stray_output_hidden() -> Iterator[None]:
    """Textual draws on `sys.__stderr__`. It gets a copy of the descriptor, and the original leads nowhere."""
    global _terminal
    streams = sys.stderr, sys.__stderr__
    with open(os.dup(2), "w", encoding="utf-8", errors="backslashreplace") as screen:
        _terminal = screen.fileno()
        sys.stderr = sys.__stderr__ = screen  # type: ignore[misc]
        silence(2)
        try:
            yield
        finally:
            os.dup2(_terminal, 2)
            _terminal = None
            sys.stderr, sys.__stderr__ = streams  # type: ignore[misc]


@contextmanager
def stray_output_shown() -> Iterator[None]:
    """For a program that takes over the terminal, such as an editor."""
    if _terminal is not None:
        os.dup2(_terminal, 2)
    try:
        yield
    finally:
        if _terminal is not None:
            silence(2)


def silence(*descriptors: int) -> None:
    with open(os.devnull, "w") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
