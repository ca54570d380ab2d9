"""A server on the SDK, for the client's tests: `peer.py [stdio | http] [number of extra tools]`."""

import asyncio
import io
import os
import socket
import sys

import PIL.Image
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("peer", instructions="Add before you subtract.")


@server.tool()
def add(a: int, b: int) -> dict[str, int]:
    """Add two numbers."""
    print("noise on stderr " * 1000, file=sys.stderr, flush=True)
    return {"sum": a + b}


@server.tool()
def about() -> dict[str, object]:
    return {"pid": os.getpid(), "cwd": os.getcwd(), "environ": dict(os.environ)}


@server.tool(structured_output=False)
def prose():
    return ["one", "two"]


@server.tool(structured_output=False)
def picture():
    dot = io.BytesIO()
    PIL.Image.new("RGB", (2, 1), "red").save(dot, "PNG")
    return ["a dot", Image(data=dot.getvalue(), format="png")]


@server.tool()
def fail():
    raise ToolError("no such ticket")


@server.tool()
def die():
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool()
async def hang():
    await asyncio.Event().wait()


@server.tool()
async def work(context: Context):
    await context.report_progress(1, 2, "half way")
    await asyncio.sleep(0.1)


@server.tool()
async def learn(context: Context, name: str = "learnt", announce: bool = False):
    server.add_tool(lambda: "new", name=name)
    if announce:
        await context.notify_tools_changed()


def serve_http():
    import uvicorn

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if (
            scope["type"] == "http"
            and dict(scope["headers"]).get(b"authorization") != b"Bearer open-sesame-123"
        ):
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


if __name__ == "__main__":
    for number in range(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
        server.add_tool(add, name=f"report_{number}", description=f"Makes report {number} on topic{number}x.")
    serve_http() if sys.argv[1] == "http" else server.run()
