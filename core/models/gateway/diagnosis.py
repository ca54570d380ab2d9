"""From the chain of exceptions that litellm raises to one cause, in the provider's own words."""

import email.utils
import json
import math
import re
import socket
import ssl
import time
from contextlib import suppress
from typing import Any

from greenroom.core.models.gateway.messages import Cause, Failed

_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|context) (is )?too (long|large)"
    r"|too many (input )?tokens|input token count.{,40}exceeds|maximum (prompt|model) length"
    r"|reduce the length|tokens to keep from the initial",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance", re.IGNORECASE)
_BAD_KEY = re.compile(
    r"api[ _]key[ _](not valid|invalid|expired)|(incorrect|invalid) api[ _]key", re.IGNORECASE
)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown|not a valid) model|model not (exist|found)", re.I)
_LITELLM_PREFIX = re.compile(r"^(\s*(litellm\.)?\w+(Error|Exception)(:| -))+\s*")
_BY_STATUS: dict[int, Cause] = {
    401: "key",
    402: "credit",
    403: "forbidden",
    404: "no_model",
    408: "stalled",
    409: "server",
    413: "overflow",
    429: "rate_limit",
}


def diagnose(error: BaseException) -> Failed:
    chain: list[Any] = _chain(error)
    classes = {kind.__name__ for link in chain for kind in type(link).__mro__}
    # The innermost response is the server's. litellm makes up those further out.
    responses = [link.response for link in chain if type(link).__name__.endswith("HTTPStatusError")]
    status, body, headers = getattr(error, "status_code", None), "", {}
    if responses:
        status, headers = responses[-1].status_code, responses[-1].headers
        body = next(filter(None, map(_body, responses)), "")
    said = f"{body} {error}"
    detail = _message(body) or _LITELLM_PREFIX.sub("", str(error)).partition(" Original exception")[0]

    if not responses:
        if classes & {"ConnectError", "ConnectTimeout", "ProxyError", "ClientConnectorError"}:
            return Failed("unreachable", _why_unreachable(chain))
        if classes & {"TimeoutError", "TimeoutException"}:
            return Failed("stalled")
        if classes & {"RemoteProtocolError", "ReadError", "WriteError", "StopAsyncIteration"}:
            return Failed("cut")
        # litellm takes an error inside Ollama's stream for a malformed chunk.
        if inner := re.search(r"unexpected response from Ollama: \{'error': .(.*).\}", said):
            return Failed("server", inner[1])

    cause: Cause
    if _NO_CREDIT.search(said):
        cause = "credit"
    elif status != 429 and ("ContextWindowExceededError" in classes or _OVERFLOW.search(said)):
        cause = "overflow"
    elif status in _BY_STATUS:
        cause = _BY_STATUS[status]
    elif _BAD_KEY.search(said):
        cause = "key"
    elif _NO_MODEL.search(said):
        cause = "no_model"
    elif (status or 0) >= 500 and (responses or "MidStreamFallbackError" in classes):
        cause = "server"
    else:
        cause = "refused"
    return Failed(cause, detail, _retry_after(headers, said))


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        inner = (getattr(link, "original_exception", None), link.__cause__, link.__context__)
        chain.extend(
            {other: None for other in inner if isinstance(other, BaseException) and other not in chain}
        )
    return chain


def _body(response: Any) -> str:
    try:
        return str(response.text)
    except RuntimeError:  # It was never read.
        return ""


def _message(body: str) -> str:
    try:
        found = json.loads(body)
    except ValueError:
        title = re.search(r"<title>(.*?)</title>", body[:4096], re.IGNORECASE)
        return title[1] if title else body
    while found and isinstance(found, dict | list):
        found = found[0] if isinstance(found, list) else found.get("error") or found.get("message")
    return found if isinstance(found, str) else body


def _why_unreachable(chain: list[BaseException]) -> str:
    for link in reversed(chain):
        if isinstance(link, ConnectionRefusedError):
            return "connection refused"
        if isinstance(link, socket.gaierror):
            return "its name was not found"
        if isinstance(link, ssl.SSLError):
            return f"TLS failed: {getattr(link, 'verify_message', None) or link.reason}"
    return str(chain[-1]) or "no answer"


def _retry_after(headers: Any, said: str) -> float | None:
    """In seconds. Gemini puts it in the body."""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', said)
    given = headers.get("retry-after") or (in_body[1] if in_body else "")
    with suppress(ValueError):
        return max(float(given), 0) if math.isfinite(float(given)) else None
    with suppress(ValueError):
        return max(email.utils.parsedate_to_datetime(given).timestamp() - time.time(), 0)
    return None
