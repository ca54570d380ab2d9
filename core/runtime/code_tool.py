"""`monty_python_code`: an executor as a tool, for any agent."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import Any, Self

import msgspec

from greenroom.core.checks import check_at_least
from greenroom.core.runtime.execution import Execution, envelope_schema
from greenroom.core.runtime.executors import OneShotExecutor, ReplExecutor
from greenroom.core.runtime.narrowing import ExecutionPolicy
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.schema import shape
from greenroom.core.tools.tool import Tool


class MontyPythonCodeTool:
    """A tool that runs Python. `options` are those of the executors, such as `grants` and `functions`."""

    name = "monty_python_code"
    scopes = frozenset({"code:execute"})

    def __init__(
        self, *, repl: bool = False, max_sessions: int = 100, max_timeout: int = 300, **options: Any
    ) -> None:
        check_at_least("max_sessions", max_sessions, 0)
        check_at_least("max_timeout", max_timeout, 1)
        self.executor: OneShotExecutor
        if repl:
            self.executor = ReplExecutor(**options)
        else:
            self.executor = OneShotExecutor(**options)
        self._max_sessions = max(1, max_sessions)
        self._max_timeout = max_timeout
        self._sessions: OrderedDict[Hashable, ReplExecutor] = OrderedDict()
        self.description = f"Run Python in a sandbox, and get its result.\n{self.executor.prompt_snippet()}"
        self.response_schema = envelope_schema()
        properties = {
            "code": {"type": "string", "description": "The Python to run."},
            "input": {"description": "Any JSON value, bound to the variable `input`."},
            "timeout_secs": {"type": "integer", "minimum": 1, "maximum": max_timeout},
        }
        if repl:
            properties["reset"] = {"type": "boolean", "description": "Forget all variables first."}
        self.parameters: dict[str, Any] = {"type": "object", "properties": properties, "required": ["code"]}

    @property
    def definition(self) -> dict[str, Any]:
        """An entry for the `tools` of a litellm or OpenAI request."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    async def run(
        self,
        arguments: Mapping[str, Any] | str,
        *,
        session: Hashable = None,
        policy: ExecutionPolicy | None = None,
    ) -> dict[str, Any]:
        """Returns the envelope, whatever the arguments are. They may also be the JSON text that a model wrote.

        `session` says whose REPL it is: usually `(app, user, session id)`.
        """
        try:
            given = self._checked(arguments)
            key = _key(session)
        except ValueError as refusal:
            return Execution(status="rejected", stderr=str(refusal)).envelope()
        executor = self.executor
        if isinstance(executor, ReplExecutor):
            executor = self._repl(executor, key, reset=bool(given.get("reset")))
        execution = await executor.execute(
            given["code"],
            input=given.get("input", msgspec.UNSET),
            timeout=given.get("timeout_secs"),
            policy=policy,
        )
        return execution.envelope()

    def as_tool(self) -> Tool:
        """For a `CodeActAgent`, which calls this itself when it finds the object among its `tools`."""

        async def handler(arguments: dict[str, Any], context: ToolContext) -> dict[str, Any]:
            return await self.run(arguments, session=(context.app_name, context.user_id, context.session_id))

        reaches_out = self.executor.functions or self.executor.granted_policy().write
        return _SelfChecking(
            name=self.name,
            description=self.description,
            handler=handler,
            parameters=self.parameters,
            returns=shape(self.response_schema),
            effects="outside" if reaches_out else "none",
            scopes=self.scopes,
            timed=False,
        )

    async def aclose(self) -> None:
        """Forget every session."""
        self._sessions.clear()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _repl(self, template: ReplExecutor, session: Hashable, *, reset: bool) -> ReplExecutor:
        repl = self._sessions.pop(session, None)
        if reset or repl is None:
            repl = template.fresh()
        self._sessions[session] = repl
        if len(self._sessions) > self._max_sessions:
            self._sessions.popitem(last=False)
        return repl

    def _checked(self, arguments: object) -> Mapping[str, Any]:
        """Models often send null for what they mean to leave out."""
        if isinstance(arguments, str):
            try:
                arguments = msgspec.json.decode(arguments)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"The arguments are not JSON: {error}") from None
        if not isinstance(arguments, Mapping):
            raise ValueError('The arguments must be an object, such as {"code": "1 + 1"}.')
        known = self.parameters["properties"]
        for name in arguments:
            if name not in known and name != "reset":
                raise ValueError(f"There is no argument {name!r}. The arguments are: {', '.join(known)}.")
        code = arguments.get("code")
        seconds = arguments.get("timeout_secs")
        if not isinstance(code, str) or not code.strip():
            raise ValueError("`code` is missing or blank. Give it as a string of Python.")
        if seconds is not None and not (type(seconds) in (int, float) and 1 <= seconds <= self._max_timeout):
            raise ValueError(f"`timeout_secs` must be a number from 1 to {self._max_timeout}.")
        if not isinstance(arguments.get("reset"), bool | None):
            raise ValueError("`reset` must be true or false.")
        return arguments


def _key(session: object) -> Hashable:
    key = session
    if isinstance(session, list):  # A tuple that has been through JSON.
        key = tuple(session)
    try:
        hash(key)
    except TypeError:
        raise ValueError("The host's `session` must be text, or a tuple such as (app, user, id).") from None
    return key


class _SelfChecking(Tool):
    def check(self, arguments: dict[str, Any]) -> None:
        """Wrong arguments give a `rejected` envelope, as they do with no agent."""
