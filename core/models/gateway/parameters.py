"""The keyword arguments of a request to litellm, and what litellm's table says of its model.

Only the gateway process imports this.
"""

import importlib
import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import litellm

from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.messages import GatewayRequest
from greenroom.core.models.providers.prices import Price

_PRICE_ABOVE = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")
_LOWEST_PRICE_STEP = 64_000
"""Keeping under a lower step would leave too little room to work in."""

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_AZURE_LOGIN_PARAMETERS = {"api_key", "azure_ad_token", "client_id", "extra_headers"}
_AZURE_LOGIN_VARIABLES = (
    "AZURE_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "AZURE_AD_TOKEN",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_CLIENT_SECRET",
    "AZURE_PASSWORD",
)


def request_parameters(request: GatewayRequest, provider: str) -> dict[str, Any]:
    given = request.parameters
    if request.prefers_table and has_price(request):
        given = {name: value for name, value in given.items() if name not in Price._fields}
    defaults: dict[str, Any] = {"drop_params": True, "stream_options": {"include_usage": True}}
    if provider == "bedrock" and "claude" in request.model and "max_completion_tokens" not in given:
        # Left to itself, Bedrock stops Claude at 4,096 tokens.
        defaults["max_tokens"] = model_info(request).get("max_output_tokens")
    if provider == "azure" and not _has_azure_login(given):
        defaults["azure_ad_token_provider"] = _azure_identity(os.environ.get("AZURE_SCOPE", _AZURE_SCOPE))
    # The parent does the retrying, where the user can see and stop it.
    fixed = {"stream": True, "max_retries": 0, "num_retries": 0}
    return defaults | given | fixed


def summary_parameters(
    request: GatewayRequest, provider: str, parameters: Mapping[str, Any]
) -> dict[str, Any]:
    """What to add so that a model that thinks out of sight shows a summary. It changes no thinking."""
    row = table_row(request)
    effort = parameters.get("reasoning_effort")
    if not row.get("supports_reasoning") or effort == "none" or isinstance(effort, dict):
        return {}
    if parameters.keys() & {"thinking", "thinkingConfig", "reasoning_summary"}:
        return {}
    if provider in ("openai", "azure"):
        if litellm_private.uses_responses_api(request.model, parameters):
            return {"reasoning_summary": "auto"}
        return {}
    if effort:  # With an effort, litellm itself asks Claude and Gemini for a summary.
        return {}
    thinks_unasked = row.get("thinking_always_on") or row.get("thinking_on_by_default")
    if provider in ("anthropic", "bedrock", "vertex_ai") and thinks_unasked and "claude" in request.model:
        return {"thinking": {"type": "adaptive", "display": "summarized"}}
    if provider in ("gemini", "vertex_ai") and row.get("gemini_uses_thinking_level"):
        return {"thinking": {"type": "enabled", "display": "summarized"}}
    return {}


def has_price(request: GatewayRequest) -> bool:
    row = table_row(request)
    return "input_cost_per_token" in row or "tiered_pricing" in row


def price_step(request: GatewayRequest) -> int | None:
    """The lowest number of input tokens, of those worth keeping under, above which each token costs more."""
    row = table_row(request)
    prices = {0: row.get("input_cost_per_token") or 0}
    for key, price in row.items():
        if above := _PRICE_ABOVE.fullmatch(key):
            prices[int(above[1]) * 1000] = price or 0
    for tier in row.get("tiered_pricing") or ():
        if "range" in tier:
            prices[int(tier["range"][0])] = tier.get("input_cost_per_token") or 0
    for lower, step in pairwise(sorted(prices)):
        if step >= _LOWEST_PRICE_STEP and prices[step] > prices[lower]:
            return step
    return None


def model_info(request: GatewayRequest) -> Mapping[str, Any]:
    name = request.model.replace("/responses/", "/", 1)  # That part chooses an API, and not a model.
    try:
        return litellm.get_model_info(name, api_base=request.parameters.get("api_base"))
    except Exception:  # litellm has no one class for a model that is not in its table.
        return {}


def table_row(request: GatewayRequest) -> Mapping[str, Any]:
    """litellm's description leaves keys out, and has a price of 0 where its table has none."""
    row: Mapping[str, Any] = litellm.model_cost.get(model_info(request).get("key"), {})
    return row


def _has_azure_login(parameters: Mapping[str, Any]) -> bool:
    return bool(parameters.keys() & _AZURE_LOGIN_PARAMETERS) or any(
        map(os.environ.get, _AZURE_LOGIN_VARIABLES)
    )


@cache
def _azure_identity(scope: str) -> Callable[[], str]:
    """A source of tokens for whoever is signed in: `az login`, or a workload's or a machine's identity."""
    identity = importlib.import_module("azure.identity")  # It is an extra.
    tokens: Callable[[], str] = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)
    return tokens
