"""Asking a local model server what it has, once the user has chosen it. These calls block."""

import http.client
import urllib.error
import urllib.request
from typing import Any, TypeVar

import msgspec

from greenroom.core.models.addresses import check_address, host_of
from greenroom.core.models.catalogue import ModelInfo
from greenroom.core.models.model import ModelError
from greenroom.core.models.providers import LOCAL, Local

_Page = TypeVar("_Page")


class _Entry(msgspec.Struct):
    id: str = ""
    name: str = ""


class _Listing(msgspec.Struct):
    data: list[_Entry] | None = None
    models: list[_Entry] | None = None


class _Details(msgspec.Struct):
    model_info: dict[str, Any] = {}


def local_models(server: Local, api_base: str | None = None) -> list[ModelInfo]:
    base = check_address(api_base or server.address())
    listing = _fetch(server, base + ("/api/tags" if server.name == "ollama" else "/models"), _Listing)
    names = [entry.id or entry.name for entry in listing.data or listing.models or ()]
    return [ModelInfo(f"{server.prefix}/{name}", server.prefix, None, 0.0, 0.0) for name in names]


def ollama_window(model: str, api_base: str) -> int | None:
    """The longest context that the model was trained for, if the server says."""
    try:
        details = _fetch(LOCAL["ollama"], f"{api_base}/api/show", _Details, {"model": model})
    except ModelError:
        return None
    lengths = (value for key, value in details.model_info.items() if key.endswith(".context_length"))
    return next((length for length in lengths if isinstance(length, int) and length > 0), None)


def _fetch(server: Local, url: str, page: type[_Page], body: object = None) -> _Page:
    data = None if body is None else msgspec.json.encode(body)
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
