"""The messages between Greenroom and a command's supervisor.

For each command, Greenroom passes three descriptors over the launcher's socket: a channel, the command's stdout
and its stderr. A fourth is its stdin, if it has any. On the channel it sends one `LaunchRequest`. The supervisor
answers with `StatusReport`s, and closes the channel when none of the command's processes is left. If Greenroom
closes its side, or dies, the supervisor ends them all. Each message is a line of JSON.

For a relay it passes a channel and a network namespace. The relay answers with `RELAY_READY`, or with why it cannot
start. Each later message is `HOST PORT`, with a connection that is to be joined to that address.
"""

from typing import NotRequired, TypedDict

START_COMMAND = b"."
START_RELAY = b"r"
RELAY_READY = b"ready"


class Confinement(TypedDict):
    """The rules that nono-py is to enforce."""

    writable: list[str]
    protected: list[str]
    hidden: list[str]
    network: bool
    """Whether sockets and pseudo-terminals may be opened at all. An `Isolation` limits what they reach."""


class Isolation(TypedDict):
    """What the supervisor sets up in namespaces of its own, under either back end."""

    sockets: list[str]
    """Other programs' Unix sockets, to be made unreachable."""
    network: bool
    """False moves the command to the private network that this launcher's commands share."""


class BubblewrapMounts(TypedDict):
    """The paths that bubblewrap mounts over. The supervisor mounts again when one is made or replaced."""

    hidden: list[str]
    absent: list[str]
    """Paths that would be hidden if they existed."""
    protected: list[str]


class LaunchRequest(TypedDict):
    """A command to start, and how to confine it."""

    argv: list[str]
    folder: str
    environment: dict[str, str]
    isolation: NotRequired[Isolation]
    confinement: NotRequired[Confinement]
    bubblewrap: NotRequired[BubblewrapMounts]
    """Present if the program is bubblewrap, whose own failures must be told from the command's."""
    terminal: NotRequired[bool]
    """Whether its streams are a pseudo-terminal."""


class StatusReport(TypedDict, total=False):
    """News of a command, from its supervisor."""

    pid: int
    supervisor: int
    """The supervisor's own process id."""
    wants_terminal: bool
    """The command has begun to read keys from its pseudo-terminal, or to set it up for that."""
    error: str
    """Why the command could not start."""
    sandbox_failed: bool
    """bubblewrap gave up before it ran the command, and said why on stderr."""
    exposed: str
    """A path that can no longer be hidden or protected. The command is being stopped for it."""
    exit_code: int
    running: bool
    """Whether processes outlive the command's own shell."""
