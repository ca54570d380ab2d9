"""litellm's table of models, read from its file: importing litellm would take seconds."""

import datetime
import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from greenroom.core.models.keys import key_source
from greenroom.core.models.providers import HOSTED


class ModelInfo(msgspec.Struct, frozen=True):
    name: str
    """What `--model` takes."""
    provider: str
    window: int | None = None
    input_price: float | None = None
    """US dollars for a million tokens."""
    output_price: float | None = None


class _Row(msgspec.Struct, gc=False):
    """The table is loosely typed: its own documentation stands in it as a row."""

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
    places = {
        name: (not key_source(provider), place) for place, (name, provider) in enumerate(HOSTED.items())
    }

    def rank(model: ModelInfo) -> tuple[object, ...]:
        if model.provider not in HOSTED:
            return model.name != query, (True, len(HOSTED)), model.provider
        return model.name != query, places[model.provider], model.name != HOSTED[model.provider].model

    found.sort(key=rank)
    return found[:limit]


def provider_of(name: str) -> str:
    """The prefix of a name, or the provider that the table has for a bare one. Empty if it has none."""
    if "/" in name:
        prefix = name.partition("/")[0]
        return "ollama_chat" if prefix == "ollama" else prefix
    return _provider(_table()[name]) if name in _table() else ""


def _provider(row: _Row) -> str:
    """The table splits a few providers into families, which are not prefixes."""
    name = row.litellm_provider
    return "vertex_ai" if name.startswith("vertex_ai") else name.removesuffix("_converse")


@cache
def _table() -> dict[str, _Row]:
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin, "litellm is a dependency"
    content = Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()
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
        name = key if key.startswith(f"{provider}/") else f"{provider}/{key}"
        prices = (row.input_cost_per_token, row.output_cost_per_token)
        per_million = (None if price is None else round(price * 1e6, 6) for price in prices)
        models[name] = ModelInfo(name, provider, row.max_input_tokens, *per_million)
    return dict(sorted(models.items(), reverse=True))  # Within a family, that is the newest first.
