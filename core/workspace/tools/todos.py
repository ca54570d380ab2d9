"""The tool `write_todos`, with which the model keeps a list of what it has still to do."""

from typing import Any, Literal

from typing_extensions import TypedDict

from greenroom.core.events import Todo, TodosWritten
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool


class _Item(TypedDict):
    content: str
    status: Literal["pending", "in_progress", "completed"]


def todos_tool() -> Tool:
    """Make the tool. It keeps no state: the list is the latest `TodosWritten` event."""

    async def write_todos(todos: list[_Item], context: ToolContext) -> dict[str, Any]:
        """Replace your todo list, which the user sees. For tasks of many steps."""
        context.emit(TodosWritten(tuple(Todo(**item) for item in todos)))
        remaining = [item for item in todos if item["status"] != "completed"]
        return {"todos": todos, "remaining": len(remaining)}

    return tool(write_todos, returns='{"remaining"}', effects="none", idempotent=True)
