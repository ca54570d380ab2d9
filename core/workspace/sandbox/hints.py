"""Telling the model when a failure looks like the sandbox's doing."""

import re
from collections.abc import Iterable

from greenroom.core.approval import Reach

_NETWORK = re.compile(
    r"network is unreachable|could(n't| not) resolve|name resolution|name or service not known|dns error"
    r"|nodename nor servname|getaddrinfo|eai_again|enetunreach|\benotfound|econnrefused|connection refused"
    r"|(failed|unable|cannot|couldn't|could not) (to )?(connect|establish|fetch|download)|dial (tcp|udp)"
    r"|unknownhostexception|no matching distribution"
)
_DENIED = re.compile(
    r"read-only file system|permission denied|operation not permitted|device or resource busy"
    r"|invalid cross-device link|\b(erofs|eacces|eperm)\b|no new privileges"
)
_SOCKET = re.compile(r"socket|\b(listen|bind|connect)\b|urlopen")
_SERVICE = re.compile(r"docker\.sock|docker daemon|publickey|host key verification|no secret key|gpg failed")
_GIT_CONFIG = re.compile(r"could not write config file \S.*: Device or resource busy")
_LOOKED_AT = 10_000


def hint(reach: Reach, streams: Iterable[str], hidden: list[str]) -> str:
    """What to say about a command that printed this, or nothing."""
    if reach == "unsandboxed":
        return ""
    output = "\n".join(stream[-_LOOKED_AT:] for stream in streams)
    if _GIT_CONFIG.search(output):
        return (
            "The sandbox keeps git's config read-only. Git may have done the rest, but saved no setting, such "
            'as a remote or a branch\'s upstream. If that matters, set it with "reach": "unsandboxed".'
        )
    text = output.lower()
    denied = _DENIED.search(text)
    if _SERVICE.search(text) or any(path in output for path in hidden):
        return (
            "This may be the sandbox's doing: it hides credentials and the sockets of other programs. "
            'To ask the user to lift it, run the command again with "reach": "unsandboxed".'
        )
    if reach != "network" and (_NETWORK.search(text) or (denied and _SOCKET.search(text))):
        return (
            "This may be the sandbox's doing: it has no network. "
            'To ask the user for that, run the command again with "reach": "network".'
        )
    if not denied:
        return ""
    limit = (
        "an inspection command may write nothing"
        if reach == "read-only"
        else "it allows writing only to the workspace, temporary folders and caches, and not to git's config "
        "or hooks"
    )
    return (
        f"This may be the sandbox's doing: {limit}. "
        'To ask the user to lift it, run the command again with "reach": "unsandboxed".'
    )
