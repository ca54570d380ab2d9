"""A second runtime, which suspends and resumes. The model is scripted.

Its language has lines of the form `name = call_tool(...)`, and then one value. So the whole of a waiting
script is a line number and a dict, and its dump is JSON.
"""

import ast
import json
from contextlib import asynccontextmanager

from greenroom.core import (
    Call,
    Capabilities,
    CodeActAgent,
    Completed,
    Raised,
    ScriptedModel,
    call_tool_lines,
)


class StepRuntime:
    capabilities = Capabilities(suspension=True, persistent_variables=False)

    def prompt(self):
        return "Write lines like `name = call_tool(...)`, then the result. Use only literals and those names."

    def render_tools(self, tools):
        return call_tool_lines(tools)

    @asynccontextmanager
    async def open(self, outside):
        yield StepInterpreter()


class StepInterpreter:
    async def start(self, code, state):
        self.code, self.at, self.names = code, 0, {}
        return self.step()

    async def resume(self, result, error=None):
        if error:
            return Raised(error=f"{error.kind}: {error.message}")
        self.names[self.target] = result
        self.at += 1
        return self.step()

    async def dump(self):
        return json.dumps([self.at, self.names]).encode()

    async def load(self, code, dump):
        self.code, (self.at, self.names) = code, json.loads(dump)
        return self.step()

    def step(self):
        try:
            match ast.parse(self.code).body[self.at :]:
                case [ast.Assign([ast.Name(target)], ast.Call(ast.Name(name), args, keywords)) as line, *_]:
                    self.target = target
                    kwargs = {keyword.arg: self.value(keyword.value) for keyword in keywords}
                    return Call(name=name, args=tuple(map(self.value, args)), kwargs=kwargs, line=line.lineno)
                case [ast.Expr(last)]:
                    return Completed(value=self.value(last))
            return Raised(error="SyntaxError: write `name = call_tool(...)` lines, then one value.")
        except (SyntaxError, ValueError, TypeError) as error:
            return Raised(error=f"{type(error).__name__}: {error}")

    def value(self, node):
        match node:
            case ast.Name(name) if name in self.names:
                return self.names[name]
            case ast.List(items):
                return [self.value(item) for item in items]
            case ast.Dict(keys, values):
                return {self.value(key): self.value(value) for key, value in zip(keys, values, strict=True)}
        return ast.literal_eval(node)


def quote(item: str) -> int:
    print(f"Pricing the {item}")
    return 12


def pay(amount: int) -> str:
    return f"Paid {amount}"


REPLY = """```python
price = call_tool("quote", {"item": "lamp"})
receipt = call_tool("pay", {"amount": price})
{"type": "final_result", "value": receipt}
```"""

agent = CodeActAgent(
    name="buyer",
    model=ScriptedModel([REPLY]),
    runtime=StepRuntime(),
    tools=[quote, pay],
    require_tool_confirmation=["pay"],
)

waiting = agent.run_sync("Buy a lamp.")
print(f"Suspended at line {waiting.pending.line}: {waiting.pending.source}")
print(agent.resume_sync(waiting.session, waiting.pending.approve()).value)
