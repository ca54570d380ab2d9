"""litellm's table of models, read from its file: importing litellm would take seconds."""

import datetime
from functools import cache
from typing import Any

import msgspec

from greenroom.core.models import litellm_private
from greenroom.core.models.keys import key_source
from greenroom.core.models.providers import HOSTED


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


def default_model() -> str | None:
    """A model of the first provider whose key is present."""
    return next((provider.model for provider in HOSTED.values() if key_source(provider)), None)


def search_models(query: str = "", *, limit: int | None = None) -> list[ModelInfo]:
    """The chat models whose names hold every word of the query, or failing that come near it.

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
        if row.mode not in ("chat", "responses") or retired or key.startswith("ft:"):
            continue
        if "text" not in (row.supported_output_modalities or ["text"]):
            continue
        provider = _provider(row)
        name = f"{provider}/{key.removeprefix(provider + '/')}"
        models[name] = ModelInfo(
            name=name,
            provider=provider,
            window=row.max_input_tokens,
            input_price=_per_million(row.input_cost_per_token),
            output_price=_per_million(row.output_cost_per_token),
        )
    return dict(sorted(models.items(), reverse=True))  # Within a family, that is the newest first.


def _per_million(price_per_token: float | None) -> float | None:
    if price_per_token is None:
        return None
    return round(price_per_token * 1e6, 6)
