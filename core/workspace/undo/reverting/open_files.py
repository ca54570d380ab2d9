"""The files that running programs are writing. Replacing one would cut its writer off from it."""

import os
from collections.abc import Collection
from contextlib import suppress

from greenroom.core.text.strings import native


def open_for_writing(root: str, paths: Collection[str]) -> set[str]:
    """Those of a workspace's paths that some process which this user can see holds open to write."""
    import psutil

    if not paths:
        return set()
    wanted = {os.path.join(root, native(path)): path for path in paths}
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            for file in process.open_files():
                # Only Linux tells the mode.
                if file.path in wanted and getattr(file, "mode", "w") != "r":
                    found.add(wanted[file.path])
    return found
