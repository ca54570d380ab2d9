"""What Greenroom and a command's keeper say to each other.

Greenroom passes descriptors over the launcher's socket: a channel, the command's stdout, its stderr, and its stdin
if it has one. On the channel it sends one `Order`. The keeper answers with `Report`s, and closes the channel when
no process is left. Closing Greenroom's side, which dying also does, ends them all.
Each message is a line of JSON.
"""

from typing import NotRequired, TypedDict


class Confinement(TypedDict):
    writable: list[str]
    protected: list[str]
    hidden: list[str]
    network: bool
    """Whether sockets may be opened at all. An `Isolation` limits what they reach."""


class Isolation(TypedDict):
    sockets: list[str]
    """To be covered."""
    network: bool
    """False moves the command to the private network that this launcher's commands share."""


class Mounts(TypedDict):
    """What bubblewrap sets up, and the keeper keeps up."""

    hidden: list[str]
    absent: list[str]
    """What would be hidden if it were there."""
    protected: list[str]


class Order(TypedDict):
    argv: list[str]
    folder: str
    environment: dict[str, str]
    isolation: NotRequired[Isolation]
    confinement: NotRequired[Confinement]
    """Have nono-py enforce this."""
    bubblewrap: NotRequired[Mounts]
    """The program is bubblewrap, so a failure of its own is to be told from the command's."""


class Report(TypedDict, total=False):
    pid: int
    error: str
    """Why the command could not start."""
    unstarted: bool
    """bubblewrap gave up before it ran the command, and said why on stderr."""
    exposed: str
    """A path that can no longer be hidden or protected. The command is being stopped for it."""
    exit_code: int
    left: bool
    """Whether processes outlive the command."""
