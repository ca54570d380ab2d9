"""Asking a local model server what it has, once the user has chosen it. These calls block."""

import http.client
import urllib.error
import urllib.request
from typing import Any, TypeVar

import msgspec

from greenroom.core.models.addresses import check_address, host_of
from greenroom.core.models.catalogue import ModelInfo
from greenroom.core.models.model import ModelError
from greenroom.core.models.providers import Local

_Page = TypeVar("_Page")


class _Meta(msgspec.Struct):
    n_ctx: int | None = None


class _Entry(msgspec.Struct):
    id: str = ""
    name: str = ""
    meta: _Meta | None = None
    """Where llama.cpp gives the window."""
    max_model_len: int | None = None
    """Where vLLM does."""

    def window(self) -> int | None:
        if self.max_model_len:
            return self.max_model_len
        if self.meta and self.meta.n_ctx:
            return self.meta.n_ctx
        return None


class _Listing(msgspec.Struct):
    data: list[_Entry] | None = None
    models: list[_Entry] | None = None


class _Details(msgspec.Struct):
    model_info: dict[str, Any] = {}


def local_models(server: Local, api_base: str | None = None) -> list[ModelInfo]:
    base = check_address(api_base or server.address())
    if server.name == "ollama":
        listing = _fetch(server, f"{base}/api/tags", _Listing)
    else:
        listing = _fetch(server, f"{base}/models", _Listing)
    return [
        ModelInfo(
            name=f"{server.prefix}/{entry.id or entry.name}",
            provider=server.prefix,
            window=entry.window(),
            input_price=0.0,
            output_price=0.0,
        )
        for entry in listing.data or listing.models or ()
    ]


def local_window(server: Local, model: str, api_base: str) -> int | None:
    """The longest context that the server offers for the model, if it says."""
    try:
        if server.name != "ollama":
            listed = local_models(server, api_base)
            # A server with one model serves it under any name.
            return next((info.window for info in listed if info.name == model or len(listed) == 1), None)
        details = _fetch(server, f"{api_base}/api/show", _Details, {"model": model.partition("/")[2]})
    except ModelError:
        return None
    lengths = (value for key, value in details.model_info.items() if key.endswith(".context_length"))
    return next((length for length in lengths if isinstance(length, int) and length > 0), None)


def _fetch(server: Local, url: str, page: type[_Page], body: object = None) -> _Page:
    data = None
    if body is not None:
        data = msgspec.json.encode(body)
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request, timeout=5) as response:
            return msgspec.json.decode(response.read(), type=page)
    except (urllib.error.HTTPError, http.client.HTTPException, msgspec.DecodeError) as error:
        raise ModelError(
            f"What answers at {host_of(url)} does not look like {server.label}: {error}"
        ) from None
    except OSError:
        raise ModelError(f"Cannot reach {server.label} at {host_of(url)}. Is its server running?") from None
