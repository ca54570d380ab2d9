"""Agents with a scripted model, and what that model was told."""

from textwrap import dedent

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
