"""A server of the handshake era, with the faults of real ones. It starts quickly, since it has no SDK.

With an argument, it answers nothing until that file exists.
"""

import json
import os
import sys
import time

PAGES = [
    [{"name": "pid", "inputSchema": {"type": "object"}}, {"name": "*", "inputSchema": {"type": "object"}}],
    [
        {"name": "odd", "inputSchema": {"type": "object", "properties": {"a": {"type": [{}], "$ref": 1}}}},
        {"name": "word", "inputSchema": {"type": "object", "properties": {"a": {"pattern": r"\p{L}"}}}},
    ],
]

print("Listening on stdio!", flush=True)
while sys.argv[1:] and not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    match request["method"]:
        case "initialize":
            info = {"name": "old", "version": "1"}
            answer = {
                "result": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": info}
            }
        case "tools/list":
            answer = {
                "result": {"tools": PAGES[1]}
                if params.get("cursor")
                else {"tools": PAGES[0], "nextCursor": "2"}
            }
        case "tools/call":
            if name := params.get("arguments", {}).get("name"):
                PAGES[1].append({"name": name, "inputSchema": {"type": "object"}})
                print(
                    json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True
                )
            answer = {"result": {"content": [{"type": "text", "text": str(os.getpid())}]}}
        case _:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
