"""Running a tool's handler, with the agent's time limit and retries."""

import asyncio

from greenroom.core.agent.config.hooks import ToolCall
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.errors import SessionError
from greenroom.core.events import Failure
from greenroom.core.tools.calling import failure
from greenroom.core.tools.tool import Tool

_RETRY_PAUSE = 0.05
_LONGEST_PAUSE = 5


async def run_with_retries(agent: AgentOptions, tool: Tool, call: ToolCall) -> None:
    """Try the call until it succeeds or has no retry left. Its result or last error is left on `call`."""
    seconds = None
    if tool.timed:
        seconds = agent.tool_timeout
    retries = agent.tool_retry_budget.get(tool.name, agent.default_retry_budget)
    cancellations_before = _cancellations()
    for attempt in range(1 + retries):
        if attempt:
            await asyncio.sleep(min(_RETRY_PAUSE * 2**attempt, _LONGEST_PAUSE))
        call.attempt = attempt + 1
        await _run_once(tool, call, seconds)
        if _cancellations() > cancellations_before:  # The tool swallowed the run's cancellation.
            raise asyncio.CancelledError
        if call.success:
            return


async def _run_once(tool: Tool, call: ToolCall, seconds: float | None) -> None:
    call.error = None
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            call.result = await tool.handler(call.arguments, call.context)
    except SessionError:
        raise
    except asyncio.CancelledError:
        if _cancellations():
            raise
        call.error = Failure("RuntimeError", f"{tool.name} waited for something that was cancelled.")
    except Exception as error:
        if limit.expired():
            message = f"{tool.name} gave no result in {seconds} s. It may have had effects."
            call.error = Failure("TimeoutError", message)
        else:
            call.error = failure(error)


def _cancellations() -> int:
    """How many requests to cancel the current task are outstanding."""
    task = asyncio.current_task()
    if task is None:
        return 0
    return task.cancelling()
