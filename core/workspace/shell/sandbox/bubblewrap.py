"""A layout as bubblewrap's arguments."""

import os

from greenroom.core.workspace.fs.paths import within_any
from greenroom.core.workspace.shell.launcher.linux import KEPT_CAPABILITIES
from greenroom.core.workspace.shell.sandbox.layout import SandboxLayout
from greenroom.core.workspace.shell.sandbox.sockets import sockets


def arguments(layout: SandboxLayout, *, isolated: bool) -> list[str]:
    """Everything between `bwrap` and the command.

    `isolated` says that the supervisor has already closed the network and other programs' sockets.
    """
    mounts = [(path, ["--bind-try", path, path]) for path in _writable_mounts(layout)]
    mounts += [(path, ["--ro-bind-try", path, path]) for path in layout.protected]
    if layout.root not in layout.writable:
        mounts.append((layout.root, ["--ro-bind", layout.root, layout.root]))
    emptied = [path for path in layout.hidden if os.path.isdir(path)]
    mounts += [(path, ["--tmpfs", path]) for path in emptied]
    unreadable = list(layout.hidden)
    if not isolated:
        unreadable += sockets(layout)
    for path in unreadable:
        if not within_any(path, emptied):
            mounts.append((path, ["--ro-bind", os.devnull, path]))

    result = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-ipc"]
    # The deepest mount decides, so a hidden folder may lie in a writable one and the other way round.
    for _, mount in sorted(mounts, key=lambda mount: len(mount[0])):
        result += mount
    for path in emptied:
        if not within_any(path, (other for other in emptied if other != path)):
            result += ["--remount-ro", path]
    if os.geteuid() == 0:
        result += ["--ro-bind", "/proc/sys", "/proc/sys", "--cap-drop", "ALL"]
        for name in KEPT_CAPABILITIES:
            result += ["--cap-add", name]
    if not (isolated or layout.network):
        result.append("--unshare-net")
    return [*result, "--chdir", layout.root, "--"]


def _writable_mounts(layout: SandboxLayout) -> set[str]:
    """Each mount costs time, so a folder inside another writable one gets its own only for a reason."""
    mounts = {
        path
        for path in layout.writable
        if within_any(path, layout.hidden) or not within_any(path, (p for p in layout.writable if p != path))
    }
    # A mount point cannot be renamed, so a command cannot move a hidden or protected path away.
    for path in (*layout.hidden, *layout.protected):
        folder = os.path.dirname(path)
        while within_any(folder, layout.writable) and folder not in mounts:
            mounts.add(folder)
            folder = os.path.dirname(folder)
    return {path for path in mounts if path in layout.writable or not within_any(path, layout.hidden)}
