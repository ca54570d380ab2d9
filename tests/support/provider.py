"""A model provider on loopback, scripted with replies and faults.

    with Provider(["a reply", Fault(429, headers={"Retry-After": "2"}), Reply("x", end="hang")]) as provider:
        model = LiteLLMModel("openai/mock", api_base=provider.url)
        ...
        provider.requests[0].messages

Each request takes the next step. The path decides the wire format: give OpenAI's clients `url`, and those of
Anthropic, Gemini and Ollama `origin`.
"""

import json
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from tests.support.provider_wires import wire_for


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""
    finish: str = "stop"
    """`stop`, `length`, `tool_call`, `filtered`, or a reason of the provider's own."""
    input_tokens: int | None = 100
    """The whole request, its cached parts included. With None, no usage is sent."""
    output_tokens: int = 10
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    piece: int = 64
    """Characters a chunk."""
    pace: float = 0.0
    """Seconds between chunks."""
    end: Literal["finish", "stop", "drop", "hang", "error"] = "finish"
    """What follows the text: the proper end, a response that just stops, a dropped connection, silence until
    the client leaves, or an error in the stream."""
    odd_chunks: bool = False
    """Mix in chunks with no choices and with null content."""
    pings: int = 0
    """How many comments that only keep the connection alive come before the text."""
    last_frame: dict | None = None
    """What is sent in place of the proper end."""
    stays_open: bool = False
    """Whether the response is left open after its end."""

    def pieces(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]


@dataclass
class Fault:
    """An HTTP error, in the wire format's own shape unless `body` is given."""

    status: int
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)
    body: str | None = None


@dataclass
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    raw: bytes
    at: float
    """`time.monotonic()` once the whole request had arrived."""
    abandoned: threading.Event = field(default_factory=threading.Event)
    """Set when the client hangs up before the reply's end."""

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def messages(self):
        return self.body["messages"]


class Provider:
    """A step is a string, a `Reply`, a `Fault`, or a callable that makes one from the `Request`.

    `then` is the step for every request past the last. `pages` maps other paths to the JSON that they serve.
    `wires` gives the wire format of a path.
    """

    def __init__(self, steps=(), *, then=None, pages=None, wires=wire_for):
        self.steps = deque(steps)
        self.then = Fault(400, "The test provider has no more replies.") if then is None else then
        self.pages = pages or {}
        self.wires = wires
        self.requests = []
        """The requests for a reply."""
        self.other_requests = []
        self._arrived = threading.Condition()
        self._connections = set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, *steps):
        self.steps.extend(steps)

    def use_tls(self, context):
        self._server.tls = context
        self.origin = self.origin.replace("http:", "https:")
        self.url = f"{self.origin}/v1"

    def wait_for(self, count, timeout=90):
        """Block until `count` requests have come, and give the last of them."""
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests) >= count, timeout), "no request came"
        return self.requests[count - 1]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _take(self, request):
        with self._arrived:
            self.requests.append(request)
            step = self.steps.popleft() if self.steps else self.then
            self._arrived.notify_all()
        step = step(request) if callable(step) else step
        return Reply(step) if isinstance(step, str) else step


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    tls = None

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections = self.server.provider._connections
        connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        connections.discard(self.connection)

    def do_POST(self):
        provider = self.server.provider
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, raw, time.monotonic())
        wire = provider.wires(self.path)
        if wire is None:
            provider.other_requests.append(request)
            page = provider.pages.get(self.path)
            self._send(404 if page is None else 200, json.dumps(page or {"error": "not found"}))
            return
        step = provider._take(request)
        if isinstance(step, Fault):
            body = json.dumps(wire.error(step.status, step.message)) if step.body is None else step.body
            self._send(step.status, body, step.headers)
            return
        try:
            self._stream(wire, step)
        except ConnectionError:
            request.abandoned.set()
            raise

    do_GET = do_CONNECT = do_POST

    def _send(self, status, body, headers=None):
        data = body.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, wire, reply):
        self.send_response(200)
        self.send_header("Content-Type", wire.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for frame in [": ping\n\n"] * reply.pings + list(wire.content(reply)):
            self._chunk(frame)
            if reply.pace:
                time.sleep(reply.pace)
        if reply.end == "hang":
            select.select([self.connection], [], [])
            raise ConnectionResetError
        if reply.end == "drop":
            self.close_connection = True
            return
        if reply.last_frame:
            self._chunk(wire.frame(reply.last_frame))
        elif reply.end == "finish":
            if ending := "".join(wire.ending(reply)):
                self._chunk(ending)
        elif reply.end == "error":
            self._chunk(wire.frame(wire.error(529, "Overloaded")))
        if reply.stays_open:
            select.select([self.connection], [], [])
        self._chunk("")

    def _chunk(self, text):
        data = text if isinstance(text, bytes) else text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
