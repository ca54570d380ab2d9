"""A front desk hands a request to the agent that has the tool for it. The models are scripted."""

import asyncio

from greenroom.core import CodeActAgent, ScriptedModel, ToolContext, events


def refund(order: int, context: ToolContext) -> str:
    """Refund an order in full."""
    return f"Order {order} was refunded to {context.user_id}."


REFUND = """```python
{"type": "final_result", "value": call_tool("refund", {"order": 42})}
```"""
HAND_OVER = """```python
{"type": "transfer_to_agent", "agent_name": "billing"}
```"""

billing = CodeActAgent(
    name="billing", description="Refunds and invoices.", model=ScriptedModel([REFUND]), tools=[refund]
)
desk = CodeActAgent(
    name="desk",
    model=ScriptedModel([HAND_OVER]),
    global_instruction="You work for Acme. Be brief.",
    sub_agents=[billing],
)


async def main() -> None:
    async for event in desk.stream("I want my money back for order 42.", user_id="ann"):
        match event:
            case events.Transferred(agent):
                print(f"Over to {agent}.")
            case events.FinalResult(value):
                print(value)


asyncio.run(main())
