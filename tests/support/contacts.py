"""Notes every address that Python in a child process looks up or connects to, and refuses all but a test's own."""

import os
from urllib.parse import urlsplit

_HOOK = """
import sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        address = "%s:%s" % arguments[1][:2]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
        address = "%s:%s" % (host.decode() if isinstance(host, bytes) else host, arguments[1])
    elif event in ("socket.gethostbyname", "socket.gethostbyaddr"):
        address = arguments[0]
    else:
        return
    with open({log!r}, "a") as log:
        print(address, file=log)
    if address not in {allowed!r}:
        raise ConnectionRefusedError(address)

sys.addaudithook(note)
"""


def watch_contacts(folder, monkeypatch, *providers):
    """Returns a function that gives each `host:port` so far. The process that runs litellm is watched too."""
    folder.mkdir()
    log = folder / "contacts"
    log.touch()
    allowed = [urlsplit(provider.origin).netloc for provider in providers]
    (folder / "sitecustomize.py").write_text(_HOOK.format(log=str(log), allowed=allowed))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return lambda: set(log.read_text().split())
