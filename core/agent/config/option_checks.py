"""Checks of an agent's options, so that a wrong one is caught when the agent is built and not in a run."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import get_args

from greenroom.core.agent.config.guardrails import block_words, limit_length, redact_secrets
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.checks import check_at_least, check_kind, check_positive, check_switches
from greenroom.core.errors import ConfigurationError
from greenroom.core.models.model import ScriptFormat
from greenroom.core.models.providers.addresses import check_address
from greenroom.core.models.providers.efforts import EFFORTS
from greenroom.core.session.store import SessionStore
from greenroom.core.tools.calling import check_takes_one

# Numeric options, each with its least value.
_COUNTS = {
    "max_iterations": 1,
    "max_observation_chars": 200,
    "output_max_retries": 0,
    "default_retry_budget": 0,
    "max_repeated_failures": 2,
    "max_transfers": 0,
}
_OPTIONAL_COUNTS = {"circuit_breaker_threshold": 1, "top_k": 1, "max_output_tokens": 1}
_OPTIONAL_AMOUNTS = {"tool_timeout": 0.001, "temperature": 0, "top_p": 0}
_LISTS = ("tools", "toolsets", "skills", "sub_agents", "plugins", "input_guardrails", "output_guardrails")


def check_options(agent: AgentOptions) -> None:
    if not isinstance(agent.name, str) or not agent.name.strip():
        raise ConfigurationError("An agent needs a name.")
    _check_containers(agent)
    _check_numbers(agent)
    _check_functions(agent)
    _check_parts(agent)
    check_kind("output_key", agent.output_key, str | None, "text")
    check_switches(
        disallow_transfer_to_parent=agent.disallow_transfer_to_parent,
        disallow_transfer_to_peers=agent.disallow_transfer_to_peers,
    )
    if agent.include_contents not in ("session", "message"):
        raise ConfigurationError(
            f"include_contents is 'session' or 'message', not {agent.include_contents!r}."
        )
    if agent.script_format not in get_args(ScriptFormat):
        raise ConfigurationError(f"script_format is 'auto', 'tool' or 'fence', not {agent.script_format!r}.")
    if agent.reasoning_effort not in (None, *EFFORTS):
        raise ConfigurationError(
            f"reasoning_effort is one of {', '.join(EFFORTS)}, not {agent.reasoning_effort!r}."
        )
    for name, value in agent.secrets.items():
        if not isinstance(value, str):
            raise ConfigurationError(f"The secret {name!r} must be text, and is a {type(value).__name__}.")
    for name, count in Counter(lineage[-1].name for lineage in agent.lineages()).items():
        if count > 1:
            raise ConfigurationError(f"Two agents are named {name!r}. Transfers need distinct names.")


def check_run_options(approve: object, until: object, max_cost: object) -> None:
    if approve is not None:
        check_takes_one(approve, "approve", "the request")
    check_kind("until", until, str | None, "a shell command, as text")
    if max_cost is not None:
        check_positive(max_cost=max_cost)


def _check_containers(agent: AgentOptions) -> None:
    if agent.require_tool_confirmation in ("all", "*"):
        raise ConfigurationError("To confirm every tool, write require_tool_confirmation=True.")
    for option in _LISTS:
        _check_list(option, getattr(agent, option))
    if not isinstance(agent.require_tool_confirmation, bool):
        _check_list("require_tool_confirmation", agent.require_tool_confirmation)
    for option in ("model_settings", "tool_retry_budget", "secrets"):
        if not isinstance(getattr(agent, option), Mapping):
            raise ConfigurationError(f"{option} takes a dict, by name.")


def _check_list(option: str, value: object) -> None:
    if isinstance(value, Collection) and not isinstance(value, str | Mapping):
        return
    example = getattr(value, "__name__", "...")
    if isinstance(value, str | Path):
        example = repr(str(value))
    raise ConfigurationError(f"{option} takes a list, such as [{example}].")


def _check_numbers(agent: AgentOptions) -> None:
    for option, least in (_COUNTS | _OPTIONAL_COUNTS | _OPTIONAL_AMOUNTS).items():
        value = getattr(agent, option)
        if value is not None or option in _COUNTS:
            check_at_least(option, value, least, whole=option not in _OPTIONAL_AMOUNTS)
    for name, retries in agent.tool_retry_budget.items():
        check_at_least(f"tool_retry_budget[{name!r}]", retries, 0)


def _check_functions(agent: AgentOptions) -> None:
    for option in ("instruction", "global_instruction"):
        given = getattr(agent, option)
        if not isinstance(given, str):
            if not callable(given):
                raise ConfigurationError(f"{option} takes text or a function, not a {type(given).__name__}.")
            check_takes_one(given, option, "the context")
    for option in ("input_guardrails", "output_guardrails"):
        for guardrail in getattr(agent, option):
            if guardrail in (block_words, limit_length, redact_secrets):
                raise ConfigurationError(f"{option}: call it, as in {guardrail.__name__}(...).")
            check_takes_one(guardrail, option, "the value")
    if agent.memory is not None:
        check_takes_one(agent.memory, "memory", "the query")


def _check_instance(option: str, given: object, attribute: str, wanted: str) -> None:
    """Refuse a class, and an object that lacks the attribute by which its kind is known."""
    if isinstance(given, type) or not hasattr(given, attribute):
        raise ConfigurationError(f"{option} takes {wanted}, not {given!r}.")


def _check_parts(agent: AgentOptions) -> None:
    _check_instance("runtime", agent.runtime, "capabilities", "a CodeRuntime, such as MontyRuntime()")
    for toolset in agent.toolsets:
        _check_instance("toolsets", toolset, "open", "toolsets, such as DevToolset(workspace)")
    for sub_agent in agent.sub_agents:
        _check_instance("sub_agents", sub_agent, "lineages", "agents")
    if not isinstance(agent.model, str) and not hasattr(agent.model, "stream"):
        raise ConfigurationError(f"model takes a litellm name or a Model, not {agent.model!r}.")
    if agent.api_base:
        address = check_address(agent.api_base)
        if address and getattr(agent.model, "api_base", address) != address:
            raise ConfigurationError(
                "api_base goes with a model's name. Give it to LiteLLMModel(...) instead."
            )
    if not isinstance(agent.session_store, SessionStore | None):
        raise ConfigurationError(f"session_store takes SessionStore(folder), not {agent.session_store!r}.")
