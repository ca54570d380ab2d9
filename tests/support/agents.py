"""Agents with a scripted model, and what that model was told."""

import asyncio
from textwrap import dedent

import pytest

from greenroom.core import CodeActAgent, ScriptedModel


def script(code, prose=""):
    """A reply that holds this script."""
    return f"{prose}\n```python\n{dedent(code).strip()}\n```".lstrip()


def agent_with(*replies, name="coder", **options):
    return CodeActAgent(name=name, model=ScriptedModel(replies), **options)


def told(agent, request=-1):
    """The last message of a request to the agent's model: usually an observation."""
    return agent.model.requests[request].messages[-1].content


def logged(session, *kinds):
    return [entry.event for entry in session.entries(*kinds)]


def rewrite(path, text):
    """The script lines that read a file and replace it."""
    return (
        f'call_tool("read_file", {{"path": {path!r}}})\n'
        f'call_tool("write_file", {{"path": {path!r}, "content": {text!r}}})\n'
    )


def bash(command):
    return f'call_tool("bash", {{"command": {command!r}}})\n'


async def until_logged(session, kind, matches=lambda event: True):
    async with asyncio.timeout(60):
        while not any(map(matches, logged(session, kind))):
            await asyncio.sleep(0.005)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
