"""Tunes garbage collection and thread switching, so that neither delays a key. This changes the whole process."""

import gc
import sys
import time

_SWITCH_INTERVAL = 0.0005
"""A key needs the interpreter some tens of times, and waits this long for it whenever a thread is busy."""
_DUE = 10
"""Young collections after which a full one is wanted."""
_OVERDUE = 300
"""And after which Python makes one, typing or not."""
_TYPING_PAUSE = 1.0


def pause_collection() -> None:
    """Call this before Textual is imported. Imports make no garbage, so collecting only slows them."""
    gc.disable()


def tune() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.set_threshold(2000, 10, _OVERDUE)


def freeze_loaded_objects() -> None:
    """Modules live as long as the process, so no collection need look at them again."""
    gc.freeze()
    gc.enable()


def collect_if_due(last_typed_at: float) -> None:
    """A full collection stops every thread for tens of milliseconds, so it waits for a pause in typing."""
    if gc.get_count()[2] >= _DUE and time.monotonic() - last_typed_at > _TYPING_PAUSE:
        gc.collect()
