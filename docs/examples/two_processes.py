"""An approval and a long-running tool, each answered by another process. The model is scripted.

python two_processes.py FOLDER start         stops at the approval
python two_processes.py FOLDER approve       starts the export, and stops to wait for it
python two_processes.py FOLDER finish URL    hands the script the export's result
"""

import sys

from greenroom.core import CodeActAgent, ScriptedModel, SessionStore, tool


@tool(long_running=True)
def export(table: str) -> str:
    """Export a table. The result is the file's address."""
    print(f"Exporting {table}")
    return "job-7"  # A ticket for whoever will report the result. The script does not see it.


REPLY = """```python
table = "orders"
url = call_tool("export", {"table": table})
{"type": "final_result", "value": f"The {table} are at {url}"}
```"""

folder, step, *rest = sys.argv[1:]
store = SessionStore(folder)
agent = CodeActAgent(
    name="clerk", model=ScriptedModel([REPLY]), tools=[export], require_tool_confirmation=["export"]
)

with store.create() if step == "start" else store.open(store.latest()) as session:
    if step == "start":
        outcome = agent.run_sync("Export the orders.", session=session)
        print(f"May {outcome.pending.tool} run with {outcome.pending.arguments}?")
    elif step == "approve":
        outcome = agent.resume_sync(session, session.pending.approve())
        print(f"Waiting for {outcome.pending.ticket}")
    else:
        print(agent.resume_sync(session, session.pending.complete(rest[0])).value)
