"""A proxy on loopback that counts what passes between any agent and an OpenAI-compatible server."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from msgspec import Struct


class Counts(Struct):
    """Sums over the requests that got a reply. All but `replies` are in characters."""

    replies: int = 0
    sent: int = 0
    sent_without_instructions: int = 0
    written: int = 0

    def add(self, request, response, instructions=()):
        """Count a request's JSON and its response's text. `instructions` are the project's own."""
        texts = [text for message in request["messages"] for text in _texts(message)]
        if tools := request.get("tools"):
            texts.append(json.dumps(tools, ensure_ascii=False, separators=(",", ":")))
        sent = sum(map(len, texts))
        quoted = sum(text.count(whole) * len(whole) for text in texts for whole in instructions)
        self.replies += 1
        self.sent += sent
        self.sent_without_instructions += sent - quoted
        self.written += sum(len(text) for part in _reply_parts(response) for text in _texts(part))


def _texts(message):
    """The text, reasoning and tool calls in a message, or in a streamed piece of one."""
    content = message.get("content") or ""
    if isinstance(content, str):
        yield content
    else:
        yield from (part.get("text", "") for part in content)
    yield message.get("reasoning_content") or message.get("reasoning") or ""
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        yield function.get("name") or ""
        yield function.get("arguments") or ""


def _reply_parts(response):
    if response.lstrip().startswith("{"):
        bodies = [response]
    else:
        bodies = [line.removeprefix("data:") for line in response.split("\n") if line.startswith("data:")]
    for body in bodies:
        with suppress(json.JSONDecodeError):  # A stream's last line is no JSON.
            for choice in json.loads(body).get("choices") or ():
                yield choice.get("message") or choice.get("delta") or {}


class CountingProxy(ThreadingHTTPServer):
    """Serves at `url` within a `with` block. It adds the key, so that no agent's commands can read it."""

    daemon_threads = False  # Closing then waits until the last reply is counted.

    def __init__(self, api_base, key, instructions, timeout):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.counts = Counts()
        self.instructions = instructions
        self.counting = threading.Lock()
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self.client = httpx2.Client(base_url=api_base, headers=headers, timeout=timeout)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.client.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._forward(None)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/chat/completions":
            self.send_error(400, "Only chat completions are counted. Name the model hosted_vllm/NAME.")
        elif response := self._forward(body):
            with self.server.counting:
                self.server.counts.add(json.loads(body), response, self.server.instructions)

    def _forward(self, body):
        """Pass the response on as it comes, and give its text if it was a success."""
        received = bytearray()
        try:
            with self.server.client.stream(self.command, self.path, content=body) as response:
                self.send_response(response.status_code)
                self.send_header("Content-Type", response.headers.get("Content-Type", "application/json"))
                self.end_headers()
                with suppress(ConnectionError, httpx2.TransportError):
                    for piece in response.iter_bytes():
                        received += piece
                        self.wfile.write(piece)
        except httpx2.TransportError as error:
            self.send_error(502, "The model's server cannot be reached", str(error))
            return ""
        return received.decode(errors="replace") if response.is_success else ""

    def log_message(self, *_):
        pass
