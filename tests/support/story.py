"""The events of a short session, in the stages at which a screen is worth looking at."""

from greenroom.core import events as e
from greenroom.core.approval import ApprovalRequest, Ask, FileChange

API = '''"""Talks to the shop."""

import json


def load(path: str) -> dict:
    with open(path) as file:
        return json.load(file)
'''
FILES = dict.fromkeys(
    (
        "README.md",
        "pyproject.toml",
        ".gitignore",
        "src/cli.py",
        "src/cart.py",
        "tests/test_api.py",
        "docs/api.md",
    ),
    "",
) | {"src/api.py": API}

SEARCH = """hits = call_tool("grep", {"pattern": "fetch"})
paths = sorted({m["path"] for m in hits["matches"]})
{"paths": paths, "hits": hits["matches"]}"""
EDIT = """for path in paths:
    call_tool("read_file", {"path": path})
    call_tool("edit_file", {"path": path, "old_string": "fetch", "new_string": "load"})

# The edits are written before the tests run.
run = call_tool("bash", {"command": "pytest -q"})
run["stdout"][-200:]"""
PATHS = ["src/api.py", "src/cli.py"]
HITS = [
    {"path": "src/api.py", "line": 6, "text": "def fetch(path: str) -> dict:"},
    {"path": "src/cli.py", "line": 1, "text": "from api import fetch"},
]
CHANGES = tuple(
    FileChange(
        path=hit["path"],
        kind="modified",
        before="1",
        after="2",
        added=1,
        removed=1,
        diff=f"@@ -{hit['line']} +{hit['line']} @@\n"
        f"-{hit['text']}\n+{hit['text'].replace('fetch', 'load')}\n",
    )
    for hit in HITS
)
REQUEST = ApprovalRequest(
    id="r1",
    files=CHANGES,
    call_id="run",
    tool="bash",
    ask=Ask(reason="No rule allows it.", command="pytest -q"),
    line=6,
)
USAGE = e.Usage(27_000, 1_000, cost=0.015)
RUN = e.RunStarted("coder", "openai/sample", {"mode": "ask", "sandbox": "sandboxed"})


def call(call_id, tool, arguments, line, result):
    return [
        e.CallStarted(call_id, tool, arguments, line),
        e.CallFinished(call_id, tool, result, duration=0.1),
    ]


def todos(*statuses):
    steps = ("Find every use of fetch", "Rename it", "Run the tests")
    return e.TodosWritten(tuple(e.Todo(*pair) for pair in zip(steps, statuses, strict=True)))


WRITING = [
    RUN,
    e.UserMessage("Rename fetch to load, and check that the tests pass"),
    e.TurnStarted(1),
    e.ReplyChunk("reasoning", "A rename touches every caller, so search first."),
    e.ReplyFinished(1, "", "I'll find every use of `fetch` first.", USAGE, 200_000),
    e.ScriptStarted(1, SEARCH),
    *call("find", "grep", {"pattern": "fetch"}, 1, {"matches": HITS, "count": 2}),
    todos("completed", "in_progress", "pending"),
    e.ScriptFinished(
        1,
        "observation",
        {"paths": PATHS, "hits": HITS},
        observation="Two files hold it.",
        variables={"hits": "dict with 2 keys", "paths": "list of 2"},
        duration=0.1,
    ),
    e.TurnStarted(2),
    e.ReplyChunk("prose", "Two files use it. I'll rename it in **both**, then test."),
    e.ReplyChunk("script", EDIT[:90]),
]
WAITING = [
    *WRITING,
    e.ReplyFinished(2, "", "Two files use it. I'll rename it in **both**, then test.", USAGE, 200_000),
    e.ScriptStarted(2, EDIT),
    *(
        event
        for path in PATHS
        for line, tool in ((2, "read_file"), (3, "edit_file"))
        for event in call(f"{tool} {path}", tool, {"path": path}, line, {"path": path})
    ),
    e.CallStarted("run", "bash", {"command": "pytest -q"}, 6),
    e.ApprovalRequested(REQUEST),
    e.RunStopped("waiting", pending=REQUEST),
]
TESTING = [
    *WAITING,
    RUN,
    e.ApprovalDecided(REQUEST.approve()),
    e.ChangesApplied(CHANGES),
    todos("completed", "completed", "in_progress"),
    e.CallRunning("run", "bash", {"command": "pytest -q"}),
    e.CallProgress("run", "tests/test_api.py \x1b[32m............\x1b[0m [ 41%]"),
]
DONE = [
    *TESTING,
    e.CallProgress(
        "run", "\rtests/test_api.py \x1b[32m" + "." * 29 + " [100%]\n\x1b[1m29 passed\x1b[0m in 2.04s\n"
    ),
    e.CallFinished("run", "bash", {"exit_code": 0, "stdout": "29 passed in 2.04s\n"}, duration=2.1),
    todos("completed", "completed", "completed"),
    e.ScriptFinished(
        2, "observation", "29 passed in 2.04s\n", variables={"run": "dict with 5 keys"}, duration=2.3
    ),
    e.TurnStarted(3),
    e.FinalResult(
        "Renamed `fetch` to `load`:\n\n- its definition in `src/api.py`\n"
        "- its import in `src/cli.py`\n\nAll 29 tests pass."
    ),
]
