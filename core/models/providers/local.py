"""Asking a local model server what it has, once the user has chosen it. These calls block."""

import http.client
import re
import ssl
import urllib.error
import urllib.request
from typing import Any, TypeVar

import msgspec

from greenroom.core.models.model import ModelError
from greenroom.core.models.providers.addresses import check_address, host_of
from greenroom.core.models.providers.catalogue import ModelInfo
from greenroom.core.models.providers.certificates import HOW_TO_TRUST, tls_context
from greenroom.core.models.providers.known import Local

_Page = TypeVar("_Page")
_OLLAMA_WINDOW = 32_768
"""The most that Ollama is asked for unless the user says more, since a window takes memory."""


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
    parameters: str = ""
    """The Modelfile's, one to a line."""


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
    """The context that the server offers for the model, if it says. For Ollama, the one to ask for."""
    if server.name == "ollama":
        return _ollama_window(server, model, api_base)
    try:
        listed = local_models(server, api_base)
    except ModelError:
        return None
    # A server with one model serves it under any name.
    return next((info.window for info in listed if info.name == model or len(listed) == 1), None)


def _ollama_window(server: Local, model: str, api_base: str) -> int:
    try:
        details = _fetch(server, f"{api_base}/api/show", _Details, {"model": model.partition("/")[2]})
    except ModelError:
        return _OLLAMA_WINDOW
    window = _OLLAMA_WINDOW
    if in_modelfile := re.search(r"^num_ctx\s+(\d+)\s*$", details.parameters, re.MULTILINE):
        window = max(window, int(in_modelfile[1]))
    for key, trained in details.model_info.items():
        if key.endswith(".context_length") and isinstance(trained, int) and trained > 0:
            return min(window, trained)
    return window


def _fetch(server: Local, url: str, page: type[_Page], body: object = None) -> _Page:
    data = None
    if body is not None:
        data = msgspec.json.encode(body)
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    no_proxy = urllib.request.ProxyHandler({})
    direct = urllib.request.build_opener(no_proxy, urllib.request.HTTPSHandler(context=tls_context()))
    try:
        with direct.open(request, timeout=5) as response:
            return msgspec.json.decode(response.read(), type=page)
    except (urllib.error.HTTPError, http.client.HTTPException, msgspec.DecodeError) as error:
        raise ModelError(
            f"What answers at {host_of(url)} does not look like {server.label}: {error}"
        ) from None
    except OSError as error:
        reason = getattr(error, "reason", None)
        if isinstance(reason, ssl.SSLCertVerificationError):
            raise ModelError(f"The certificate of {host_of(url)} is not trusted. {HOW_TO_TRUST}") from None
        raise ModelError(f"Cannot reach {server.label} at {host_of(url)}. Is its server running?") from None
