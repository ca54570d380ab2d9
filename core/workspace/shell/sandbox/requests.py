"""A sandbox layout as the request that the launcher takes, for each back end."""

import os

from greenroom.core.secrets.files.home import HISTORIES, in_home
from greenroom.core.workspace.shell.launcher.protocol import LaunchRequest
from greenroom.core.workspace.shell.sandbox import bubblewrap
from greenroom.core.workspace.shell.sandbox.layout import SandboxLayout


def wrap_in_bubblewrap(
    request: LaunchRequest, layout: SandboxLayout, program: str, *, has_namespaces: bool
) -> list[str]:
    """Make the request run under bubblewrap. Returns the paths that stay read-only throughout."""
    if has_namespaces:
        always_protected = layout.protected
        unwatched = set()
    else:
        # The supervisor cannot renew a mount, so it would stop the command when a watched path is replaced.
        # Histories often are, and protected paths are compared afterwards instead.
        always_protected = []
        unwatched = {os.path.realpath(path) for path in in_home(HISTORIES)}
    request["bubblewrap"] = {
        "hidden": [path for path in layout.hidden if path not in unwatched],
        "absent": [path for path in layout.closed if path not in layout.hidden and path not in unwatched],
        "protected": always_protected,
    }
    # bubblewrap itself starts outside the sandbox, so it must not load libraries from the workspace.
    loader_arguments = []
    for name in list(request["environment"]):
        if name.startswith("LD_"):
            loader_arguments += ["--setenv", name, request["environment"].pop(name)]
    sandbox_arguments = bubblewrap.arguments(layout, isolated=has_namespaces)
    request["argv"] = [program, *loader_arguments, *sandbox_arguments, *request["argv"]]
    return always_protected


def confine_with_nono(request: LaunchRequest, layout: SandboxLayout, *, has_namespaces: bool) -> None:
    """Make the request run under nono-py."""
    request["confinement"] = {
        "writable": layout.writable,
        "protected": layout.protected,
        "hidden": list(dict.fromkeys([*layout.hidden, *layout.closed])),
        # In the private network, sockets reach only other commands.
        "network": layout.network or has_namespaces,
    }
