"""Finding the cause of a failed request, and the provider's own words, in the exceptions that litellm raises."""

import email.utils
import json
import math
import re
import socket
import ssl
import time
from contextlib import suppress
from typing import Any

from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.messages import Cause, GatewayFailure
from greenroom.core.models.gateway.watching import OnlyPings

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
_CODE = re.compile(r'"code":\s*"(\w+)"')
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
_BY_CODE: dict[str, Cause] = {
    "tool_use_failed": "bad_call",
    "output_parse_failed": "server",
    "json_validate_failed": "server",
}
"""Groq answers 400 to what its own model wrote, though the request was sound."""
_STATUS_BY_WORD = {
    "rate_limit": 429,
    "authentication": 401,
    "permission": 403,
    "payment": 402,
    "invalid": 400,
    "policy": 400,
    "filter": 400,
}
"""For an error within a stream, by a word in its code or type. Any other is taken for the server's fault."""
_EXTRA_BY_PACKAGE = {"google": "vertex", "azure": "azure"}
_SIGN_IN_ERRORS = {
    "GoogleAuthError",
    "ClientAuthenticationError",
    "NoCredentialsError",
    "GetAccessTokenError",
}


def diagnose(error: BaseException) -> GatewayFailure:
    chain: list[Any] = _chain(error)
    classes = {kind.__name__ for link in chain for kind in type(link).__mro__}
    if failure := _before_any_response(chain, classes):
        return failure
    # The innermost response is the server's. litellm makes up those further out.
    responses = [link.response for link in chain if type(link).__name__.endswith("HTTPStatusError")]
    status = getattr(error, "status_code", None)
    body = ""
    headers = {}
    stated = _stated_error(chain)
    if responses:
        status = responses[-1].status_code
        headers = responses[-1].headers
        body = next(filter(None, map(_body, responses)), "")
    elif stated:
        status = _status_of(stated)
        body = json.dumps(stated, default=str)
    all_text = f"{body} {error}"
    detail = _message(body)
    if not detail:
        detail = _LITELLM_PREFIX.sub("", str(error)).partition(" Original exception")[0]

    if not (responses or stated):
        if classes & {"ConnectError", "ConnectTimeout", "ProxyError", "ClientConnectorError"}:
            return GatewayFailure("unreachable", _why_unreachable(chain))
        if classes & {"TimeoutError", "TimeoutException"}:
            return GatewayFailure("stalled")
        if classes & {"RemoteProtocolError", "ReadError", "WriteError", "StopAsyncIteration"}:
            return GatewayFailure("cut")
        # litellm takes an error inside Ollama's stream for a malformed chunk.
        if inner := re.search(r"unexpected response from Ollama: \{'error': .(.*).\}", all_text):
            return GatewayFailure("server", inner[1])

    cause: Cause
    code = _CODE.search(body)
    if code and code[1] in _BY_CODE:
        cause = _BY_CODE[code[1]]
    elif _NO_CREDIT.search(all_text):
        cause = "credit"
    elif status != 429 and ("ContextWindowExceededError" in classes or _OVERFLOW.search(all_text)):
        cause = "overflow"
    elif status in _BY_STATUS:
        cause = _BY_STATUS[status]
    elif _BAD_KEY.search(all_text):
        cause = "key"
    elif _NO_MODEL.search(all_text):
        cause = "no_model"
    elif (status or 0) >= 500 and (responses or stated or "MidStreamFallbackError" in classes):
        cause = "server"
    else:
        cause = "refused"
    return GatewayFailure(cause, detail, _retry_after(headers, all_text))


def _before_any_response(chain: list[Any], classes: set[str]) -> GatewayFailure | None:
    """The failure, if it lies with this machine's packages, login or certificates, or with the wait."""
    for link in reversed(chain):
        if isinstance(link, OnlyPings):
            return GatewayFailure("only_pings")
        if isinstance(link, ssl.SSLCertVerificationError):
            return GatewayFailure("untrusted", getattr(link, "verify_message", None) or str(link))
        if isinstance(link, ImportError):
            package = (link.name or "").partition(".")[0]
            if package in _EXTRA_BY_PACKAGE:
                return GatewayFailure("needs_extra", _EXTRA_BY_PACKAGE[package])
    if classes & _SIGN_IN_ERRORS:
        return GatewayFailure("sign_in", str(chain[-1]))
    return None


def _stated_error(chain: list[Any]) -> dict[str, Any]:
    """The error object that the provider sent, which within a stream is all there is to go by."""
    for link in reversed(chain):
        body = getattr(link, "body", None)
        if isinstance(body, dict) and "message" in body:
            return body
    return {}


def _status_of(stated: dict[str, Any]) -> int:
    for number in (stated.get("code"), stated.get("status_code")):
        if re.fullmatch(r"[45]\d\d", str(number)):
            return int(str(number))
    words = f"{stated.get('code')} {stated.get('type')}".lower()
    return next((status for word, status in _STATUS_BY_WORD.items() if word in words), 500)


def _chain(error: BaseException) -> list[BaseException]:
    """The error, and all that it wraps or was raised from, outermost first."""
    chain = [error]
    for link in chain:
        for inner in (litellm_private.wrapped_error(link), link.__cause__, link.__context__):
            if isinstance(inner, BaseException) and inner not in chain:
                chain.append(inner)
    return chain


def _body(response: Any) -> str:
    try:
        return str(response.text)
    except RuntimeError:  # It was never read.
        return ""


def _message(body: str) -> str:
    """The message in a JSON error, or the title of a web page, or else the whole body."""
    try:
        found = json.loads(body)
    except ValueError:
        if title := re.search(r"<title>(.*?)</title>", body[:4096], re.IGNORECASE):
            return title[1]
        return body
    while found and isinstance(found, dict | list):
        match found:
            case list():
                found = found[0]
            case {"metadata": {"raw": str(upstream)}} if upstream:
                return _message(upstream)  # OpenRouter's own message is only "Provider returned error".
            case dict():
                found = found.get("error") or found.get("message")
    if isinstance(found, str):
        return found
    return body


def _why_unreachable(chain: list[BaseException]) -> str:
    for link in reversed(chain):
        if isinstance(link, ConnectionRefusedError):
            return "connection refused"
        if isinstance(link, socket.gaierror):
            return "its name was not found"
        if isinstance(link, ssl.SSLError):
            return f"TLS failed: {getattr(link, 'verify_message', None) or link.reason}"
    return str(chain[-1]) or "no answer"


def _retry_after(headers: Any, all_text: str) -> float | None:
    """The seconds that the provider asks to wait. Gemini puts them in the body."""
    given = headers.get("retry-after") or ""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', all_text)
    if in_body and not given:
        given = in_body[1]
    with suppress(ValueError):
        seconds = float(given)
        if not math.isfinite(seconds):
            return None
        return max(seconds, 0)
    with suppress(ValueError):
        return max(email.utils.parsedate_to_datetime(given).timestamp() - time.time(), 0)
    return None
