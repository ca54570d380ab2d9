"""What Greenroom and a command's keeper say to each other.

Greenroom passes three descriptors over the launcher's socket: a channel, the command's stdout and its stderr.
On the channel it sends one `Order`. The keeper answers with `Report`s, and closes the channel when no process
is left. Closing Greenroom's side, which dying also does, ends them all. Each message is a line of JSON.
"""

from typing import NotRequired, TypedDict


class Confinement(TypedDict):
    writable: list[str]
    protected: list[str]
    hidden: list[str]
    network: bool


class Isolation(TypedDict):
    sockets: list[str]
    """To be covered."""
    network: bool
    """False moves the command to the private network that this launcher's commands share."""


class Order(TypedDict):
    argv: list[str]
    folder: str
    environment: dict[str, str]
    isolation: NotRequired[Isolation]
    confinement: NotRequired[Confinement]
    """Have nono-py enforce this."""


class Report(TypedDict, total=False):
    pid: int
    error: str
    """Why the command could not start."""
    exit_code: int
    left: bool
    """Whether processes outlive the command."""
