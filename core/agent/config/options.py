"""An agent's options, and what follows from them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, Self

from greenroom.core import defaults
from greenroom.core.agent.config.cut_texts import CutTexts
from greenroom.core.agent.config.guardrails import Guardrail
from greenroom.core.agent.config.hooks import POINTS, HookOption, Hooks
from greenroom.core.agent.config.instructions import Instruction
from greenroom.core.agent.config.resolved_tools import ResolvedTools
from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.models.model import Model, ScriptFormat
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.models.resolve import resolve_model
from greenroom.core.runtime.monty import MontyRuntime
from greenroom.core.runtime.runtime import CodeRuntime
from greenroom.core.session.store import SessionStore
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.context import MemorySearch
from greenroom.core.tools.function import FunctionTool, tool
from greenroom.core.tools.schema import SchemaCheck, TypeCheck
from greenroom.core.tools.skills import Skill, load_skills
from greenroom.core.tools.tool import HasTool, Tool
from greenroom.core.tools.toolset import Toolbox, Toolset

_OPTIONS_OF_OTHER_CLASSES = {
    "grants": "runtime=MontyRuntime(grants=...)",
    "limits": "runtime=MontyRuntime(limits=...)",
    "api_key": "model=LiteLLMModel(name, api_key=...)",
    "workspace": "toolsets=[DevToolset(workspace)]",
}


@dataclass(kw_only=True, eq=False)
class AgentOptions:
    """The keyword arguments of `CodeActAgent`, and what follows from them. docs/agents.md describes each."""

    name: str
    model: str | Model
    description: str = ""
    runtime: CodeRuntime = field(default_factory=MontyRuntime)
    session_store: SessionStore | None = None

    api_base: str | None = None
    script_format: ScriptFormat = "auto"
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    max_output_tokens: int | None = None
    reasoning_effort: Effort | None = None
    model_settings: Mapping[str, Any] = field(default_factory=dict, repr=False)

    instruction: Instruction = ""
    global_instruction: Instruction = ""
    skills: Sequence[str | Path | Skill] = ()
    include_contents: Literal["session", "message"] = "session"

    tools: Sequence[Tool | Callable[..., Any] | HasTool] = ()
    toolsets: Sequence[Toolset] = ()
    tool_timeout: float | None = 300
    default_retry_budget: int = 0
    tool_retry_budget: Mapping[str, int] = field(default_factory=dict)
    circuit_breaker_threshold: int | None = None
    require_tool_confirmation: bool | Collection[str] = False
    app_name: str = ""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    memory: MemorySearch | None = None

    sub_agents: Sequence["AgentOptions"] = ()
    disallow_transfer_to_parent: bool = False
    disallow_transfer_to_peers: bool = False

    output_key: str | None = None
    output_schema: Mapping[str, Any] | None = None
    output_type: Any = None
    output_max_retries: int = 3

    before_agent: HookOption = ()
    after_agent: HookOption = ()
    before_model: HookOption = ()
    after_model: HookOption = ()
    before_tool: HookOption = ()
    after_tool: HookOption = ()
    on_tool_error: HookOption = ()
    plugins: Sequence[object] = ()
    input_guardrails: Sequence[Guardrail] = ()
    output_guardrails: Sequence[Guardrail] = ()

    max_iterations: int = defaults.MAX_ITERATIONS
    max_observation_chars: int = defaults.OBSERVATION_CHARS
    max_repeated_failures: int = 3
    max_transfers: int = 10

    def __new__(cls, *args: Any, **options: Any) -> Self:
        """Refuse an unknown option here, since Python's own error does not suggest the nearest."""
        if cls.__init__ is AgentOptions.__init__:  # A subclass may take options of its own.
            _check_option_names(options, [option.name for option in fields(cls)])
        return super().__new__(cls)

    def __post_init__(self) -> None:
        self.current_model()
        self._own = Toolbox(tools=[_as_tool(given) for given in self.tools], skills=load_skills(self.skills))
        own = ResolvedTools([self._own]).by_name
        if not self.toolsets:
            self._check_tool_names(own)
        self.output_check = self._output_check()
        hooks_of([self])

    def current_model(self) -> Model:
        """The model as an object. `model` may be assigned at any time, also as a name."""
        self.model = resolve_model(self.model, api_base=self.api_base)
        return self.model

    async def resolve_tools(self, vault: Vault, root: "AgentOptions") -> ResolvedTools:
        """Open this agent's toolsets for a run of the session that owns `vault`."""
        # The agents share the session's state, through which one's secret can reach another's tool.
        secrets = [secret for lineage in root.lineages() for secret in lineage[-1].secrets.items()]
        boxes = [await toolset.open(vault) for toolset in self.toolsets]
        tools = ResolvedTools([*boxes, self._own, Toolbox(tools=(), secrets=secrets)])
        tools.by_name.setdefault("read_cut", CutTexts(vault).tool())
        self._check_tool_names(tools.by_name, tuple(prefix for box in boxes for prefix in box.absent))
        return tools

    def lineages(self) -> Iterator[list["AgentOptions"]]:
        """For this agent and each one under it, the agents from this one down to that one."""
        yield [self]
        for agent in self.sub_agents:
            for lineage in agent.lineages():
                yield [self, *lineage]

    def lineage_of(self, name: str) -> list["AgentOptions"]:
        """The agents down to the one of that name, or this one alone if that one is gone."""
        for lineage in self.lineages():
            if lineage[-1].name == name:
                return lineage
        return [self]

    def request_settings(self) -> dict[str, Any]:
        """The parameters that are sent with each request to the model."""
        settings = dict(self.model_settings)
        for name in ("temperature", "top_p", "top_k", "max_output_tokens", "reasoning_effort"):
            value = getattr(self, name)
            if value is not None:
                settings[name] = value
        if self.reasoning_effort == "default":
            del settings["reasoning_effort"]
        return settings

    def confirms(self, name: str) -> bool:
        """Whether every call to this tool needs approval."""
        if isinstance(self.require_tool_confirmation, bool):
            return self.require_tool_confirmation
        return name in self.require_tool_confirmation

    def _check_tool_names(self, tools: Collection[str], absent: tuple[str, ...] = ()) -> None:
        """Refuse options that name an unknown tool. A misspelt name would let a tool run unconfirmed."""
        for option in ("require_tool_confirmation", "tool_retry_budget"):
            names = getattr(self, option)
            if isinstance(names, bool):
                continue
            for name in names:
                check_kind(option, name, str, "the names of tools")
                if name not in tools and not name.startswith(absent):
                    raise ConfigurationError(
                        f"{option} names {name!r}, which is no tool.{did_you_mean(name, tools)}"
                    )

    def _output_check(self) -> SchemaCheck | TypeCheck | None:
        if self.output_type is None:
            if self.output_schema is None:
                return None
            return SchemaCheck(self.output_schema, "output_schema")
        if self.output_schema is not None:
            raise ConfigurationError("Give output_schema or output_type, not both.")
        if isinstance(self.output_type, Mapping):
            raise ConfigurationError("output_type takes a type. A JSON Schema goes in output_schema.")
        try:
            return TypeCheck(self.output_type)
        except (TypeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise ConfigurationError(
                f"The output_type {self.output_type!r} has no JSON form: {cause}"
            ) from error


def hooks_of(lineage: Sequence[AgentOptions]) -> Hooks:
    """An agent's own hooks, after the plugins of the agents above it and its own."""
    plugins = [plugin for agent in lineage for plugin in agent.plugins]
    own_hooks = SimpleNamespace(**{point: getattr(lineage[-1], point) for point in POINTS})
    return Hooks([*plugins, own_hooks])


def transfer_targets(lineage: Sequence[AgentOptions]) -> list[AgentOptions]:
    """The agents that the last of these may hand a run to."""
    *above, agent = lineage
    targets = list(agent.sub_agents)
    if above and not agent.disallow_transfer_to_parent:
        targets.append(above[-1])
    if above and not agent.disallow_transfer_to_peers:
        targets += [peer for peer in above[-1].sub_agents if peer is not agent]
    return targets


def _check_option_names(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name in known:
            continue
        if name in _OPTIONS_OF_OTHER_CLASSES:
            hint = f" Write {_OPTIONS_OF_OTHER_CLASSES[name]}."
        else:
            hint = did_you_mean(name, known)
        raise ConfigurationError(f"An agent has no option {name!r}.{hint}")


def _as_tool(given: Any) -> Tool:
    if isinstance(given, Tool):
        if not isinstance(given, FunctionTool):
            given.check_schema()
        return given
    if isinstance(given, type) and hasattr(given, "as_tool"):
        raise ConfigurationError(f"The tool {given.__name__} is a class. Pass {given.__name__}().")
    if hasattr(given, "as_tool"):
        return _as_tool(given.as_tool())
    if not callable(given):
        raise ConfigurationError(
            f"tools takes functions and Tools, not {type(given).__name__}. A toolset goes in toolsets=, an agent "
            "in sub_agents=, and an executor's options in MontyPythonCodeTool(...)."
        )
    return tool(given)
