"""The connection between a worker and its parent: pickled messages over a socket that only they hold."""

import os
import pickle
import socket
import threading
import weakref
from contextlib import suppress
from typing import Any


class ChannelClosed(Exception):
    """The channel was closed, or the process at its other end has ended."""


def encode(message: object) -> bytes:
    """A message as it is sent. A pickle marks its own end, so it needs no other framing."""
    return pickle.dumps(message)


class Channel:
    """One end of a connection. One thread may receive while others send, and any thread may close it.

    Unpickling runs code, so the other end must be trusted as much as this process.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.closed = False
        self._socket = connection
        self._reader = connection.makefile("rb")
        self._send_lock = threading.Lock()
        _channels.add(self)

    def send(self, message: object) -> None:
        self.send_encoded(encode(message))

    def send_encoded(self, data: bytes) -> None:
        if self.closed:
            raise ChannelClosed
        try:
            with self._send_lock:
                self._socket.sendall(data)
        except OSError as error:
            raise ChannelClosed from error

    def receive(self) -> Any:
        """Wait for the next message."""
        if self.closed:
            raise ChannelClosed
        try:
            return pickle.load(self._reader)
        except (OSError, EOFError, pickle.UnpicklingError) as error:  # The last means a message cut short.
            raise ChannelClosed from error
        except ValueError as error:
            if self.closed:  # Another thread has just closed the reader.
                raise ChannelClosed from error
            raise

    def request(self, message: object) -> Any:
        """Send a message, and wait for the reply."""
        self.send(message)
        return self.receive()

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        """Whoever waits on the channel, at either end, gets `ChannelClosed`."""
        if self.closed:
            return
        self.closed = True
        with suppress(OSError):  # The other end has gone already.
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._send_lock:
            self._reader.close()
            self._socket.close()


_channels = weakref.WeakSet[Channel]()


def _drop_inherited_channels() -> None:
    """In a fork, give up the copies of the sockets. They would keep workers alive after their real parent."""
    for channel in _channels:
        if not channel.closed:
            channel.closed = True
            os.close(channel._socket.detach())


os.register_at_fork(after_in_child=_drop_inherited_channels)
