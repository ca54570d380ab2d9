"""The REPL tool in a plain litellm tool-calling loop, with no agent.

Give a litellm model name as the argument to use a real model. Without one, litellm mocks the replies.
"""

import asyncio
import json
import os
import sys

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # Else importing litellm goes online.

import litellm

from greenroom.core import MontyPythonCodeTool


def prices(ticker: str) -> list[float]:
    """The last closing prices of a share."""
    return [10.0, 12.5, 15.0]


def mock_call(code):
    function = {"name": "monty_python_code", "arguments": json.dumps({"code": code})}
    return {"mock_tool_calls": [{"id": f"call-{len(code)}", "type": "function", "function": function}]}


MOCKS = [
    mock_call("closes = prices('ACME')\nlen(closes)"),
    mock_call("sum(closes) / len(closes)"),
    {"mock_response": "The mean is 12.5."},
]


async def main(model=None):
    messages = [{"role": "user", "content": "What is the mean closing price of ACME?"}]
    async with MontyPythonCodeTool(functions=[prices], repl=True) as python:
        for turn in range(10):
            source = {"model": model} if model else {"model": "openai/mock", **MOCKS[turn]}
            response = await litellm.acompletion(messages=messages, tools=[python.definition], **source)
            messages.append(reply := response.choices[0].message)
            if not reply.tool_calls:
                print(reply.content)
                break
            for call in reply.tool_calls:
                envelope = await python.run(call.function.arguments, session=("shares", "ann", "chat-1"))
                print(envelope["status"], envelope["output"])
                messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(envelope)})


asyncio.run(main(*sys.argv[1:]))
