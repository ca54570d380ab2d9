"""What this user's Greenrooms are doing to files right now, so that none takes another's work for its own.

A *window* is the time in which a command or a background job may change files. It is a small file in the
data folder, which is locked and touched every second while the window is open. After a crash, the file's
time says when the command ended. Other Greenrooms append what they did meanwhile to a second file beside it.
"""

import os
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from greenroom.core.folders import data_folder, make_private
from greenroom.core.locks import is_locked, take_lock
from greenroom.core.text.strings import printable

_HEARTBEAT_SECONDS = 1.0
_GRACE_NS = 3_000_000_000
"""A heartbeat may be late, and a command outlives a killed Greenroom for a moment."""
_ABANDONED_SECONDS = 30 * 86_400
_OTHERS = ".others"


class Activity(msgspec.Struct, frozen=True, omit_defaults=True):
    """A command's window, or one write by the file tools. Times are nanoseconds since the epoch."""

    root: str
    began: int = 0
    ended: int | None = None
    command: str = ""
    is_job: bool = False
    session: str = ""
    baseline: tuple[str, int] | None = None
    """The timeline and the generation that the command's changes will be compared with."""
    written: dict[str, str] = {}
    """For a write, the name of each new version by its absolute path."""

    def overlaps(self, root: str) -> bool:
        """Whether one of the two workspaces holds the other."""
        return os.path.commonpath([self.root, root]) in (self.root, root)


_open: dict[str, tuple[Activity, int, threading.Event]] = {}
"""This process's open windows by name, each with its locked descriptor and the end of its heartbeat."""


def open_window(activity: Activity) -> str:
    """Start a window, and return its name. The name is empty if the data folder cannot be written."""
    name = uuid.uuid4().hex
    stop = threading.Event()
    try:
        file = make_private(_folder()) / name
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError:
        return ""
    with suppress(OSError):
        take_lock(descriptor, 1)
        os.write(descriptor, _line(activity))
    _open[name] = activity, descriptor, stop
    threading.Thread(target=_heartbeat, args=[file, stop], name="heartbeat", daemon=True).start()
    return name


def end_window(name: str) -> None:
    """Note that nothing of a window runs any more. Any thread may call this, and more than once."""
    if (opened := _open.pop(name, None)) is None:
        return
    activity, descriptor, stop = opened
    activity = replace(activity, ended=time.time_ns())
    stop.set()
    with suppress(OSError):
        os.write(descriptor, _line(activity))
    _announce(activity, apart_from=name)
    os.close(descriptor)


def remove_window(name: str) -> None:
    end_window(name)
    if name:
        with suppress(OSError):
            (_folder() / name).unlink(missing_ok=True)
            (_folder() / f"{name}{_OTHERS}").unlink(missing_ok=True)


def end_of(name: str) -> int | None:
    """When a window ended, or None while it is open."""
    if not name or name in _open:
        return None
    activity = _read_window(_folder() / name)
    return activity.ended if activity else None


def others_during(name: str, root: str) -> list[Activity]:
    """What other sessions have done in or around a workspace since a window was opened."""
    # One that ends between these two steps is announced before its file goes, so none is missed.
    found = [activity for other, activity in _windows(root) if other != name]
    if name:
        found += _read_lines(_folder() / f"{name}{_OTHERS}")
    return found


def announce_writes(root: str, versions: Mapping[str, str]) -> None:
    """Tell every window of the files that are about to be written, given as version names by path."""
    root = printable(root)
    written = {os.path.join(root, path): version for path, version in versions.items()}
    _announce(Activity(root, written=written))


def generations_in_use(root: str, timeline: str) -> set[int]:
    """The generations of a timeline that some window has yet to be compared with."""
    moments = [activity.baseline for _, activity in _windows(root) if activity.baseline]
    return {generation for identity, generation in moments if identity == timeline}


def _folder() -> Path:
    return data_folder() / "running"


def _heartbeat(file: Path, stop: threading.Event) -> None:
    while not stop.wait(_HEARTBEAT_SECONDS):
        with suppress(OSError):
            os.utime(file)


def _announce(activity: Activity, apart_from: str = "") -> None:
    for name, _ in _windows(activity.root):
        if name != apart_from:
            with suppress(OSError), open(_folder() / f"{name}{_OTHERS}", "ab", buffering=0) as file:
                file.write(_line(activity))


def _windows(root: str) -> Iterator[tuple[str, Activity]]:
    """The windows, open or ended, of workspaces that overlap this one. Abandoned ones are removed."""
    try:
        names = [name for name in os.listdir(_folder()) if not name.endswith(_OTHERS)]
    except OSError:
        return
    for name in names:
        activity = _read_window(_folder() / name)
        if activity is None:
            continue
        if activity.ended and activity.ended / 1e9 < time.time() - _ABANDONED_SECONDS:
            remove_window(name)
        elif activity.overlaps(printable(root)):
            yield name, activity


def _read_window(file: Path) -> Activity | None:
    if not (lines := _read_lines(file)):
        return None
    activity = lines[-1]
    if activity.ended is None and not is_locked(file):
        with suppress(OSError):
            return replace(activity, ended=file.stat().st_mtime_ns + _GRACE_NS)
    return activity


def _line(activity: Activity) -> bytes:
    return msgspec.json.encode(activity) + b"\n"


def _read_lines(file: Path) -> list[Activity]:
    """A line that a crash or a full disk cut short is passed over."""
    found = []
    with suppress(OSError):
        for line in file.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                found.append(msgspec.json.decode(line, type=Activity))
    return found
