"""Saying when a failure looks like the sandbox's doing, and what its reader can do about it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from greenroom.core.approval import Reach

Loopback = Literal["shared", "own", "none"]
"""The loopback of a command without the network: shared with other such commands, its own, or none."""

_NETWORK = re.compile(
    r"network is unreachable|could(n't| not) resolve|name resolution|name or service not known|dns error"
    r"|nodename nor servname|getaddrinfo|eai_again|enetunreach|\benotfound|econnrefused|connection refused"
    r"|(failed|unable|cannot|couldn't|could not) (to )?(connect|establish|fetch|download)|dial (tcp|udp)"
    r"|unknownhostexception|no matching distribution"
)
_REFUSED = re.compile(r"econnrefused|connection.?refused|(failed|unable|cannot|could ?n.t) (to )?connect")
_PROXY = re.compile(r"proxyerror|proxyconnect|(connect to|over) proxy|port \d+ via ")
_LOOPBACK = re.compile(r"localhost|\b127\.\d+\.\d+\.\d+|\b0\.0\.0\.0|::1\b")
_DENIED = re.compile(
    r"read-only file system|permission denied|operation not permitted|device or resource busy"
    r"|invalid cross-device link|\b(erofs|eacces|eperm)\b|no new privileges"
)
_SOCKET = re.compile(r"socket|\b(listen|bind|connect)\b|urlopen")
_SERVICE = re.compile(
    r"docker\.sock|docker daemon|podman\.sock|error connecting to \S*tmux|failed to connect to (\w+ )*bus"
    r"|publickey|host key verification|no secret key|gpg failed|gpg-agent|no private key found|signing failed"
    r"|agent socket|authentication agent|connecting to agent|key in agent|couldn't load public key"
    r"|could not read username|gh auth login|unable to locate credentials|\beneedauth\b"
)
_TERMINAL = re.compile(r"out of pty devices|openpty|forkpty|/dev/pts|/dev/ptmx")
_DOWNLOADS = re.compile(
    r"""(?<![\w.-])(
        (p?npm|yarn|bun)\ (-\S+\ )*(i|install|ci|add|update|upgrade|dlx|create|audit|view|outdated|publish)
      | (pip[\d.x]*|uv|poetry|pipenv|pdm|conda|(micro)?mamba|gem|bundle|composer|cargo|apt(-get)?|brew|playwright)
        \ (-\S+\ )*(install|add|sync|lock|update|download|fetch|require)
      | git\ (clone|fetch|pull|push|ls-remote|submodule\ update) | go\ (get|install|mod\ (download|tidy))
      | dotnet\ restore | terraform\ init
    )(?![\w.-])""",
    re.VERBOSE,
)
"""Commands that need the network. Some of them keep trying for minutes without a word."""
_UNWRITTEN_GIT_SETTING = re.compile(
    r"^(?=\W*(error|warn|fatal))(?=.*\.git/).*(read-only file system|device or resource busy).*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_GIT_CONFIG = re.compile(r"could not write config file \S.*: Device or resource busy")
_GIT_FILES = re.compile(
    r"(error|warning|fatal): (unable to (unlink|rmdir|create (file|symlink))|cannot create directory at"
    r"|failed to remove) .{1,4096}: (Read-only file system|Permission denied|Device or resource busy)\n"
)
_CANNOT_EXECUTE = 126
_TAIL_CHARS = 10_000
_LEAD = "This may be the sandbox's doing:"


@dataclass(frozen=True, kw_only=True)
class HintContext:
    """How a command ran, which decides what advice fits its failure."""

    command: str
    exit_code: int | None
    reach: Reach
    hidden: list[str]
    loopback: Loopback
    private_jobs: bool
    """Whether a job without the network is running."""
    by_user: bool
    """The command is from `agent.call` or `until`, whose writer has no `reach` to set."""

    def remedy(self, reach: Reach, setting: str = "") -> str:
        """How to get the wider run, as the end of a sentence."""
        if not self.by_user:
            return f'run the command again with "reach": "{reach}", which asks the user.'
        if setting:
            return f"run it in another terminal, or see `{setting}` in the settings."
        return "run it in another terminal, or ask the model."


def failure_hint(context: HintContext, streams: Iterable[str]) -> str:
    """What to say about a command that printed this, or nothing."""
    output = "\n".join(stream[-_TAIL_CHARS:] for stream in streams)
    text = output.lower()
    denied = _DENIED.search(text)
    refused = _REFUSED.search(text)
    offline = context.reach in ("read-only", "sandboxed")
    # Without the network, only loopback can refuse: every other address is unreachable.
    local = refused and (_LOOPBACK.search(text + context.command) or "refused" in refused[0])
    service = _SERVICE.search(text)
    if offline and local and _PROXY.search(text):
        return _no_network(context)  # The proxy is on the user's own loopback.
    if local and not service and context.loopback != "none" and (offline or context.private_jobs):
        return _about_loopback(context, offline=offline)
    if context.reach == "unsandboxed":
        return ""
    if _GIT_CONFIG.search(output):
        return (
            "The sandbox keeps git's config read-only. Git may have done the rest, but saved no setting, such "
            f"as a remote or a branch's upstream. If that matters, {context.remedy('unsandboxed')}"
        )
    if service or any(path in output and os.path.exists(path) for path in context.hidden):
        return (
            f"{_LEAD} it hides credentials and the sockets of other programs. "
            f"To do without it, {context.remedy('unsandboxed')}"
        )
    if offline and (_NETWORK.search(text) or (denied and _SOCKET.search(text))):
        return _no_network(context)
    if offline and context.loopback == "none" and _TERMINAL.search(text):
        return (
            f"{_LEAD} here, pseudo-terminals come only with the network. "
            f"For that, {context.remedy('network', 'sandbox_network')}"
        )
    # A shell gives this code for a program that is not executable, which no wider run would mend.
    if not denied or context.exit_code == _CANNOT_EXECUTE:
        return ""
    if context.reach == "read-only":
        return f"{_LEAD} an inspection command may write nothing. To do without it, {context.remedy('unsandboxed')}"
    return (
        f"{_LEAD} it allows writing only to the workspace, temporary folders and caches, and not to git's "
        f"config or hooks. To write elsewhere, {context.remedy('unsandboxed', 'sandbox_writable')}"
    )


def hidden_failures(stdout: str) -> str:
    """The lines in a successful command's stdout that report an unwritten git setting, as installers of hooks do."""
    return "".join(line[0] for line in _UNWRITTEN_GIT_SETTING.finditer(stdout[-_TAIL_CHARS:]))


def timeout_hint(context: HintContext, streams: Iterable[str]) -> str:
    """What to say about a command that ran out of time."""
    stopped = "The command ran out of time and was stopped."
    remedy = "Raise timeout_secs, or use background."
    if context.by_user:
        remedy = "Raise `bash_timeout` in the settings, or end the line with `&`."
    offline = context.reach == "sandboxed"
    cause = failure_hint(context, streams)
    if not cause and offline and _DOWNLOADS.search(context.command):
        cause = _no_network(context)
    if cause:
        return f"{stopped} {cause} If it was only slow: {remedy}"
    if offline:
        return f"{stopped} {remedy} If it was waiting for a download, the sandbox has no network."
    return f"{stopped} {remedy}"


def work_tree_warnings(context: HintContext, streams: Iterable[str], *, moved: bool) -> list[str]:
    """A warning if git may have left the work tree half rewritten. `moved` says that HEAD has moved.

    Git moves HEAD and the index, and may exit with 0, although it could not write some files.
    """
    failed = any(map(_GIT_FILES.search, streams))
    if context.reach == "unsandboxed" or not (moved or failed):
        return []
    cause = "HEAD moved meanwhile. If this command moved it,"
    if failed:
        cause = "Git could not write some files. So"
    return [
        f"{cause} the work tree may now be inconsistent, since the sandbox keeps part of it read-only. Check "
        "`git status` before any commit: a file that git could not write shows as changed, and committing it "
        "would revert it. It may also hold the user's own edits, so ask before you restore it."
    ]


def _no_network(context: HintContext) -> str:
    return f"{_LEAD} it has no network. For that, {context.remedy('network', 'sandbox_network')}"


def _about_loopback(context: HintContext, *, offline: bool) -> str:
    network = context.remedy("network", "sandbox_network")
    if not offline:
        advice = (
            f"{_LEAD} a job without the network listens on a private loopback, and its ports open here only "
            "after a moment. If the server is such a job and this fails again, start it again with the network"
        )
        if context.loopback == "shared":
            return f"{advice}, or run this command without."
        return f"{advice}."
    if context.loopback == "own":
        return (
            f"{_LEAD} each command has a loopback of its own here. Start a server and its client in one "
            f"command, or give both the network. For a server that has it, or is outside the sandbox, {network}"
        )
    return (
        "Nothing answered on the sandbox's private loopback. A job's server may still be starting, or have "
        "failed: read its output, and try again as you did, since the network would not reach it. "
        f"Only for a server outside the sandbox, or a job that has the network, {network}"
    )
