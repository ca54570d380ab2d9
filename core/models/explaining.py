"""A failed request in plain words: what went wrong, what to do about it, and never the key."""

import datetime
import os

from greenroom.core.models.gateway.messages import GatewayFailure
from greenroom.core.models.providers.catalogue import search_models
from greenroom.core.models.providers.certificates import HOW_TO_TRUST
from greenroom.core.models.providers.endpoint import Endpoint
from greenroom.core.secrets.masks import masker
from greenroom.core.secrets.variables import secrets_in
from greenroom.core.text.strings import counted, did_you_mean, printable, shortened

_LONGEST_DETAIL = 300


def explain(failure: GatewayFailure, endpoint: Endpoint, timeout: float) -> str:
    """The message for the user. This may read litellm's table, so it belongs in a thread."""
    who = endpoint.label
    model = endpoint.model
    subject = who
    if who.startswith("the "):
        subject = "The " + who.removeprefix("the ")
    detail = _quotable(failure.detail, endpoint)
    said = ""
    if detail:
        said = f" It said: {detail}"
    match failure.cause:
        case "key":  # Its own words are left out, since they often show a part of the key.
            return f"{subject} did not accept the key. Check {endpoint.key_from}."
        case "forbidden":
            return f"{subject} does not allow this key to use {model}.{said}"
        case "credit":
            return f"{subject} says that the account is out of credit.{said}"
        case "no_provider":
            hint = _nearest(model) or " For a server that speaks OpenAI's API, put openai/ before the name."
            return f"Unknown model {model!r}: a name has the form provider/model.{hint}"
        case "no_model":
            return f"{subject} does not have the model {model!r}.{said}{_missing_model_hint(endpoint)}"
        case "overflow":
            return f"The request does not fit the context window of {model}.{said}"
        case "filtered":
            return f"{subject} stopped the reply with its content filter. Reword the request."
        case "refused":
            return f"The request to {who} was refused: {detail or 'no reason was given.'}"
        case "rate_limit":
            return f"{subject} is limiting the rate of requests.{said}"
        case "server":
            return f"{subject} failed to reply.{said}"
        case "unreachable":
            if endpoint.api_base:
                return f"Cannot reach {who}: {detail} Check that it is running, and its address."
            return f"Cannot reach {who}: {detail} Check the network connection."
        case "stalled":
            return f"{subject} timed out: the limit is {timeout:g} s of silence."
        case "not_a_reply":
            return f"{subject} answered with something other than a model's reply. Check api_base."
        case "only_pings":
            return f"{subject} kept the connection open for too long with no reply. Raise `timeout` to wait longer."
        case "bad_call":
            return f"{subject} could not read the model's tool call.{said}"
        case "untrusted":
            return f"The certificate of {who} is not trusted: {detail} {HOW_TO_TRUST}"
        case "sign_in":
            return f"Cannot sign in to {who}: {detail}"
        case "needs_extra":
            return _needs_extra(failure.detail)
        case "cut" if detail:
            return f"The reply from {who} stopped before its end. The reason given: {detail}"
        case "cut":
            return f"The reply from {who} stopped before its end."
        case "crashed":
            return "The process that runs litellm ended unexpectedly."
        case "broken":
            return f"Cannot load litellm: {detail} Install Greenroom again."


def describe_wait(seconds: float) -> str:
    """A wait as a length and a time of day."""
    if seconds > 2 * 86_400:
        return counted(round(seconds / 86_400), "day")
    hours, minutes = divmod(round(seconds / 60), 60)
    length = " ".join(f"{number} {unit}" for number, unit in ((hours, "h"), (minutes, "min")) if number)
    return f"{length}, until {datetime.datetime.now() + datetime.timedelta(seconds=seconds):%a %H:%M}"


def _needs_extra(extra: str) -> str:
    install = f'install Greenroom again with its `{extra}` extra, as in pipx install --force ".[{extra}]".'
    if extra == "azure":
        return f"Azure needs a key or an identity. Set AZURE_API_KEY, or {install}"
    return f"Vertex AI needs Google's library for signing in. To get it, {install}"


def _missing_model_hint(endpoint: Endpoint) -> str:
    if endpoint.provider == "ollama_chat":
        return f" Get it with `ollama pull {endpoint.model.partition('/')[2]}`."
    if endpoint.api_base:
        return " Check the name, and the path in api_base, which usually ends in /v1."
    return _nearest(endpoint.model)


def _nearest(model: str) -> str:
    return did_you_mean(model, (info.name for info in search_models(model, limit=3) if info.name != model))


def _quotable(detail: str, endpoint: Endpoint) -> str:
    """The provider's words as one short sentence on one line, without any secret."""
    variables = os.environ.items()
    found = {secret for name, value in variables for secret in secrets_in(name, value) if len(secret) >= 8}
    for secret in sorted(found | {endpoint.api_key or ""}, key=len, reverse=True):
        if len(secret) >= 4:  # A shorter key is a placeholder, and would match ordinary words.
            detail = detail.replace(secret, "[key]")
    text = shortened(" ".join(printable(masker()(detail)).split()), _LONGEST_DETAIL)
    if text and text[-1] not in ".!?…":
        text += "."
    return text
