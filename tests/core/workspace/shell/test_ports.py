"""A sandboxed job's ports, as the user meets them on their own loopback."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from greenroom.core.events import Notice
from tests.support.shell import until

ECHO = """
import socket, sys
host, port = sys.argv[1], int(sys.argv[2])
server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
while True:
    with server.accept()[0] as client:
        client.sendall(b"hello")
        while data := client.recv(65536):
            if data == b"stop listening":
                server.close()
            client.sendall(data)
        client.sendall(b"bye")
"""


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


LOCALHOST = ["127.0.0.1", "::1"] if has_ipv6() else ["127.0.0.1"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def serve(session, host, port):
    (session.root / "echo.py").write_text(ECHO)
    await session.run(f"'{sys.executable}' -IS echo.py {host} {port}", background=True)
    await until(lambda: session.of(Notice))
    return session.of(Notice)[-1]


def connect(host, port):
    client = socket.create_connection((host, port), timeout=30)
    assert client.recv(5) == b"hello"
    return client


def is_closed(port):
    for host in LOCALHOST:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((host, port))
    return True


@pytest.mark.parametrize(
    ("sandbox", "namespaces", "host"),
    [("bubblewrap", True, LOCALHOST[-1]), ("nono", True, "0.0.0.0"), ("bubblewrap", False, "127.0.0.1")],
)
async def test_a_jobs_port_is_open_on_localhost_until_the_job_ends(open_shell, sandbox, namespaces, host):
    session = await open_shell(sandbox)
    backend = session.shell.resources.backend
    if sandbox == "nono" and not backend.has_namespaces:
        pytest.skip("needs namespaces")
    backend.has_namespaces &= namespaces
    port = free_port()
    assert (await serve(session, host, port)).ports.open == (port,)
    assert f"http://localhost:{port}" in (await session.job(job_id=1))["stderr"]

    payload = Random(0).randbytes(1 << 20)
    for name in LOCALHOST:
        with connect(name, port) as client, ThreadPoolExecutor() as pool:
            received = pool.submit(client.makefile("rb").read)
            client.sendall(payload)
            client.shutdown(socket.SHUT_WR)
            assert received.result() == payload + b"bye"
    # A listener on every address would answer at this one too.
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))

    with socket.create_server(("127.0.0.1", 0)) as users:
        reaching_out = await session.run(f": > /dev/tcp/127.0.0.1/{users.getsockname()[1]}")
        assert "refused" in reaching_out["stderr"]

    await session.job(job_id=1, stop=True)
    assert is_closed(port)


async def test_a_clash_is_named_and_the_port_opens_once_it_is_free(open_shell):
    session = await open_shell()
    family = socket.AF_INET6 if has_ipv6() else socket.AF_INET
    port = free_port()
    with socket.create_server((LOCALHOST[-1], port), family=family):
        notice = await serve(session, "127.0.0.1", port)
        assert (notice.level, notice.ports.open, notice.ports.blocked) == ("warning", (), (port,))
        assert f"Port {port} of job 1" in notice.text and "(pid " in notice.text
        assert notice.text in (await session.job(job_id=1))["stderr"]
    await until(lambda: session.of(Notice)[-1].ports.open)

    with connect("127.0.0.1", port) as client:
        client.sendall(b"stop listening")
        assert client.recv(99) == b"stop listening"
        await until(lambda: not session.of(Notice)[-1].ports.open)
        assert is_closed(port)
        client.sendall(b"still connected")
        assert client.recv(99) == b"still connected"


async def test_the_port_of_a_job_outside_the_sandbox_is_only_shown(open_shell):
    session = await open_shell("off")
    port = free_port()
    (session.root / "echo.py").write_text(ECHO)
    await session.approve(f"'{sys.executable}' -IS echo.py 127.0.0.1 {port} &")
    await until(lambda: session.of(Notice))
    assert session.of(Notice)[-1].text == f"Job 1 listens on http://localhost:{port}"
