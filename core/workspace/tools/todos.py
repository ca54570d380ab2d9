"""The model's list of what it has still to do."""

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
    async def write_todos(todos: list[_Item], context: ToolContext) -> dict[str, Any]:
        """Replace your todo list, which the user sees. For tasks of many steps."""
        context.emit(TodosWritten(tuple(Todo(**item) for item in todos)))
        return {"todos": todos, "remaining": sum(item["status"] != "completed" for item in todos)}

    return tool(write_todos, returns='{"remaining"}', effects="none", idempotent=True)
