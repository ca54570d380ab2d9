"""litellm's table of models, read from its file: importing litellm would take seconds."""

import datetime
import re
from functools import cache
from typing import Any

import msgspec

from greenroom.core.models import litellm_private
from greenroom.core.models.providers.efforts import EFFORTS, Effort
from greenroom.core.models.providers.keys import key_source
from greenroom.core.models.providers.known import HOSTED

_SMALLEST_WINDOW = 32_000
"""A smaller one is full after the prompt and a few files."""
_CHAT_ENDPOINTS = {"/v1/chat/completions", "/v1/responses", "/v1/messages"}
_OTHER_WORK = re.compile(
    r"audio|realtime|voxtral|\btts\b|transcri|translat|lyria|pegasus|\bimage\b|ocr\b|embed|rerank"
    r"|\bsearch\b|deep-research|sonar|moderation|guard|content-safety|computer-use|robotics|/container$",
    re.IGNORECASE,
)
"""Matches the names of models that the table lists for chat, but that are made for something else."""
_PASS_ON_EFFORT = {*HOSTED, "azure"}
"""Providers to which litellm sends an effort for any model that reasons."""
_RESELLERS = ("bedrock", "vertex_ai")
_RESOLD_WITH_EFFORT = re.compile(r"claude|gemini|gpt-oss")


class ModelInfo(msgspec.Struct, frozen=True):
    """A model that the user can choose, with its window and prices where they are known."""

    name: str
    """What `--model` takes."""
    provider: str
    window: int | None = None
    input_price: float | None = None
    """US dollars for a million tokens."""
    output_price: float | None = None


class _Row(msgspec.Struct, gc=False):
    """A row of the table. It is loosely typed, since the table's own documentation stands in it as a row."""

    litellm_provider: str = ""
    mode: Any = None
    alias_of: str = ""
    max_input_tokens: Any = None
    input_cost_per_token: Any = None
    output_cost_per_token: Any = None
    deprecation_date: Any = None
    supported_output_modalities: Any = None
    supported_endpoints: Any = None
    supports_reasoning: Any = None
    reasoning_effort_levels: Any = None
    supports_none_reasoning_effort: Any = None
    supports_minimal_reasoning_effort: Any = None
    supports_low_reasoning_effort: Any = None
    supports_xhigh_reasoning_effort: Any = None
    supports_max_reasoning_effort: Any = None


def default_model() -> str | None:
    """A model of the first provider whose key is present."""
    return next((provider.model for provider in HOSTED.values() if key_source(provider)), None)


def search_models(query: str = "", *, limit: int | None = None) -> list[ModelInfo]:
    """The models fit for coding whose names hold every word of the query, or failing that come near it.

    Those whose provider has a key come first, then those of the other well-known providers.
    """
    models = _chat_models()
    words = query.lower().split()
    found = [model for name, model in models.items() if all(word in name.lower() for word in words)]
    if not found:
        from rapidfuzz import fuzz, process

        # Equal scores keep this order, so a maker's own name comes before a reseller's longer one.
        names = sorted(models, key=len)
        near = process.extract("-".join(words), names, scorer=fuzz.partial_ratio, score_cutoff=80, limit=50)
        return [models[name] for name, _, _ in near][:limit]
    has_key = {name for name, provider in HOSTED.items() if key_source(provider)}
    preference = {name: place for place, name in enumerate(HOSTED)}

    def rank(model: ModelInfo) -> tuple[object, ...]:
        is_exact = model.name == query
        if model.provider not in HOSTED:
            return not is_exact, True, len(HOSTED), model.provider
        is_default = model.name == HOSTED[model.provider].model
        return not is_exact, model.provider not in has_key, preference[model.provider], not is_default

    found.sort(key=rank)
    return found[:limit]


def is_known(name: str) -> bool:
    """Whether the table has a model of this very name, even one that `search_models` leaves out."""
    return bool(_row_of(name).litellm_provider)


def efforts_of(name: str) -> tuple[Effort, ...]:
    """The efforts that a model can be asked for, from `default` up. Empty if it has none, or is not in the table."""
    row = _row_of(name)
    if not row.supports_reasoning:
        return ()
    levels = row.reasoning_effort_levels
    if levels is None:
        levels = _flagged_efforts(name, row)
    if len(levels) < 2:
        return ()
    return tuple(effort for effort in EFFORTS if effort == "default" or effort in levels)


def _flagged_efforts(name: str, row: _Row) -> list[str]:
    """The levels of a row that has no list of them. Most rows that reason say nothing of effort at all."""
    flags = {
        "none": row.supports_none_reasoning_effort,
        "minimal": row.supports_minimal_reasoning_effort,
        "low": row.supports_low_reasoning_effort,
        "xhigh": row.supports_xhigh_reasoning_effort,
        "max": row.supports_max_reasoning_effort,
    }
    provider = _provider(row)
    is_resold = provider in _RESELLERS and _RESOLD_WITH_EFFORT.search(name)
    if not (any(flags.values()) or provider in _PASS_ON_EFFORT or is_resold):
        return []
    flags |= {"low": flags["low"] is not False, "medium": True, "high": True}
    return [level for level, is_supported in flags.items() if is_supported]


def _row_of(name: str) -> _Row:
    """The table has some providers' models under their bare names."""
    name = name.replace("/responses/", "/", 1)
    if name in _table():
        return _table()[name]
    provider, _, bare_name = name.partition("/")
    row = _table().get(bare_name, _Row())
    if _provider(row) == provider:
        return row
    return _Row()


def provider_of(name: str) -> str:
    """The prefix of a name, or the provider that the table has for a bare one. Empty if it has none."""
    if "/" in name:
        prefix = name.partition("/")[0]
        if prefix == "ollama":
            return "ollama_chat"
        return prefix
    if name in _table():
        return _provider(_table()[name])
    return ""


def _provider(row: _Row) -> str:
    """The table splits a few providers into families, which are not prefixes."""
    if row.litellm_provider.startswith("vertex_ai"):
        return "vertex_ai"
    return row.litellm_provider.removesuffix("_converse")


@cache
def _table() -> dict[str, _Row]:
    content = litellm_private.model_table_path().read_bytes()
    rows = msgspec.json.decode(content, type=dict[str, _Row])
    return {name: rows.get(row.alias_of, row) for name, row in rows.items()}


@cache
def _chat_models() -> dict[str, ModelInfo]:
    today = datetime.date.today().isoformat()
    models = {}
    for key, row in _table().items():
        retired = row.deprecation_date and row.deprecation_date <= today
        provider = _provider(row)
        name = f"{provider}/{key.removeprefix(provider + '/')}"
        if retired or key.startswith("ft:") or not _can_code(name, row):
            continue
        models[name] = ModelInfo(
            name=name,
            provider=provider,
            window=row.max_input_tokens,
            input_price=_per_million(row.input_cost_per_token),
            output_price=_per_million(row.output_cost_per_token),
        )
    return dict(sorted(models.items(), reverse=True))  # Within a family, that is the newest first.


def _can_code(name: str, row: _Row) -> bool:
    """Whether it chats in text with room for a project. What a row does not say is not held against it."""
    if row.mode not in ("chat", "responses") or _OTHER_WORK.search(name):
        return False
    if row.supported_endpoints and _CHAT_ENDPOINTS.isdisjoint(row.supported_endpoints):
        return False
    if "text" not in (row.supported_output_modalities or ["text"]):
        return False
    return not row.max_input_tokens or row.max_input_tokens >= _SMALLEST_WINDOW


def _per_million(price_per_token: float | None) -> float | None:
    if price_per_token is None:
        return None
    return round(price_per_token * 1e6, 6)
