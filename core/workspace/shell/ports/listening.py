"""Finding the TCP ports that a command's processes listen on. This reads Linux's `/proc`.

psutil sees only the connections of Greenroom's own network namespace.
"""

import contextlib
import ipaddress
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

import psutil

_LISTEN = "0A"
_LOOPBACK = {4: "127.0.0.1", 6: "::1"}


class Listening(NamedTuple):
    """Where a command's processes listen."""

    pid: int
    """A process in their network namespace."""
    hosts: dict[int, str]
    """By port, the loopback address at which it answers."""


def find_listening(supervisor: int, *, private: bool) -> Listening:
    """What the supervisor's descendants listen on: in their private network, or else in Greenroom's."""
    try:
        pids = [process.pid for process in psutil.Process(supervisor).children(recursive=True)]
    except psutil.Error:
        pids = []
    inside = os.getpid()
    if private:
        inside = _first_in_another_network(pids)
    held = {target for pid in pids for target in _open_files(pid) if target.startswith("socket:")}
    hosts: dict[int, str] = {}
    if inside and held:
        for inode, host, port in _listening_sockets(inside):
            if f"socket:[{inode}]" in held:
                hosts.setdefault(port, host)
    return Listening(inside, hosts)


def program_on(port: int) -> str:
    """The program that listens on one of the user's ports, as far as it can be seen."""
    with contextlib.suppress(psutil.Error, OSError):
        for connection in psutil.net_connections("tcp"):
            is_on_port = connection.laddr and connection.laddr.port == port
            if is_on_port and connection.status == psutil.CONN_LISTEN and connection.pid:
                return f"{psutil.Process(connection.pid).name()} (pid {connection.pid})"
    return "another program"


def _first_in_another_network(pids: list[int]) -> int:
    """Parents come first, so this is in the sandbox's network, and not in one that the command made."""
    ours = os.readlink("/proc/self/ns/net")
    for pid in pids:
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/ns/net") != ours:
                return pid
    return 0


def _open_files(pid: int) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                yield os.readlink(f"/proc/{pid}/fd/{descriptor}")


def _listening_sockets(pid: int) -> Iterator[tuple[str, str, int]]:
    """The inode, address and port of each that answers on the loopback of a process's network."""
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            rows.readline()
            for row in rows:
                fields = row.split()
                address, _, port = fields[1].partition(":")
                if fields[3] == _LISTEN and (host := _loopback_host(address)):
                    yield fields[9], host, int(port, 16)


def _loopback_host(written: str) -> str:
    """The kernel writes an address as 32-bit words in hexadecimal, each in the machine's byte order."""
    words = [int(written[start : start + 8], 16) for start in range(0, len(written), 8)]
    address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_unspecified:
        return _LOOPBACK[address.version]
    if address.is_loopback:
        return str(address)
    return ""
