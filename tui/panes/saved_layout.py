"""The layout and the pane sizes that the user chose, kept from one launch to the next."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from greenroom.core.folders import data_folder, make_private, replace_file
from greenroom.tui.panes.arrangement import LAYOUTS, PaneSizes

_WRITER = ThreadPoolExecutor(1)
"""One thread keeps the saves in order, and Python waits for it at exit."""


class SavedLayout(msgspec.Struct):
    """The contents of `layout.json`. It is a convenience, so a damaged file or a failing disk stops nothing."""

    layout: str = "default"
    sizes: dict[str, PaneSizes] = {}
    """By layout and form, as in `watch.wide`."""

    @classmethod
    def load(cls) -> "SavedLayout":
        with suppress(OSError, msgspec.DecodeError):
            saved = msgspec.json.decode(_file().read_bytes(), type=cls)
            if saved.layout in LAYOUTS:
                return saved
        return cls()

    def save(self) -> None:
        """Write the file in the background."""
        _WRITER.submit(_write, _file(), msgspec.json.encode(self))


def _file() -> Path:
    return data_folder() / "layout.json"


def _write(file: Path, content: bytes) -> None:
    with suppress(OSError):
        make_private(file.parent)
        replace_file(file, content)
