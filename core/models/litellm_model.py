"""Any model that litellm can reach."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from msgspec import structs

from greenroom.core.errors import ConfigurationError
from greenroom.core.events import ModelRetry, Usage
from greenroom.core.models.explaining import describe_wait, explain
from greenroom.core.models.gateway import client
from greenroom.core.models.gateway.messages import GatewayFailure, GatewayRequest
from greenroom.core.models.gateway.refusals import Refusals
from greenroom.core.models.model import Completion, ContextOverflow, Delta, ModelError, ModelRequest
from greenroom.core.models.providers.addresses import check_address
from greenroom.core.models.providers.endpoint import Endpoint, find_endpoint
from greenroom.core.models.providers.prices import GIVE_A_PRICE, Price, given_price

_TRANSIENT = ("rate_limit", "server", "stalled", "cut", "crashed")
_LONGEST_WAIT = 120
_REPORT_COST = ("openrouter",)
"""Providers whose replies say what they cost, so that the table need not know the model."""


class LiteLLMModel:
    """A model that is reached through litellm, which runs in the gateway process.

    `name` is a litellm name, such as `anthropic/claude-sonnet-5-5` or `ollama_chat/qwen3`.

    `timeout` is the longest silence, in seconds, before or within a reply. A failure that may pass is tried
    again `max_retries` times, after `retry_wait` seconds and then twice as long each time.
    """

    def __init__(
        self,
        name: str,
        *,
        api_base: str | None = None,
        api_key: str | None = None,
        context_window: int | None = None,
        timeout: float = 300,
        max_retries: int = 5,
        retry_wait: float = 1,
    ) -> None:
        if not name.strip() or name.strip().endswith("/"):
            raise ConfigurationError(f"{name!r} names no model. Write it as provider/model.")
        self.name = name.strip()
        self.api_base: str | None = None
        if api_base:
            self.api_base = check_address(api_base)
        self.context_window = context_window
        self.timeout = timeout
        self.max_retries = max_retries
        self.retry_wait = retry_wait
        self._api_key = api_key
        self._served_window: int | None = None
        self._has_replied = False
        self._refusals = Refusals()

    @property
    def takes_tools(self) -> bool:
        """True until a request has raised `ToolsRefused`."""
        return not self._refusals.refuses_tools

    def warm(self) -> None:
        """Start loading litellm, and return at once. Nothing is contacted."""
        client.warm()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Delta | ModelRetry | Completion, None]:
        try:
            endpoint, gateway_request = await asyncio.to_thread(self._prepare, request)
        except ConfigurationError as error:
            raise ModelError(str(error)) from None
        attempt = 0
        while True:
            async with aclosing(self._refusals.ask(gateway_request)) as replies:
                async for reply in replies:
                    if isinstance(reply, Delta):
                        yield reply
            if isinstance(reply, Completion):
                self._has_replied = True
                usage = _with_cost(reply.usage, endpoint, given_price(gateway_request.parameters))
                sent_window = gateway_request.parameters.get("num_ctx")
                window = sent_window or self.context_window or self._served_window
                yield structs.replace(reply, usage=usage, window=window or reply.window)
                return
            assert isinstance(reply, GatewayFailure)
            if reply.unpriced:
                raise ModelError(
                    f"The price of {self.name} is unknown, so the cost limit (max_cost) cannot be kept, "
                    f"and nothing was sent. {GIVE_A_PRICE}"
                )
            attempt += 1
            reason = await asyncio.to_thread(explain, reply, endpoint, gateway_request.parameters["timeout"])
            wait = self._wait_or_raise(reply, reason, attempt)
            yield ModelRetry(reason, attempt, wait)
            await asyncio.sleep(wait)

    def _prepare(self, request: ModelRequest) -> tuple[Endpoint, GatewayRequest]:
        parameters: dict[str, Any] = {"timeout": self.timeout, **request.settings}
        # Left among litellm's parameters, an address would be sent the environment's key in place of its own.
        api_base = parameters.pop("api_base", None)
        base_url = parameters.pop("base_url", None)
        api_key = parameters.pop("api_key", None)
        endpoint = find_endpoint(self.name, self.api_base or api_base or base_url, self._api_key or api_key)
        if not isinstance(parameters["timeout"], int | float) or parameters["timeout"] <= 0:
            raise ConfigurationError("The model parameter `timeout` must be a number of seconds above 0.")
        if "max_output_tokens" in parameters:
            parameters["max_tokens"] = parameters.pop("max_output_tokens")
        if endpoint.local and not (self.context_window or self._has_replied):
            from greenroom.core.models.providers.local import local_window

            self._served_window = local_window(endpoint.local, endpoint.model, endpoint.api_base or "")
        if endpoint.provider == "ollama_chat":
            # Ollama's own default is small, and it silently drops what does not fit.
            parameters.setdefault("num_ctx", self.context_window or self._served_window)
        given = {"api_base": endpoint.api_base, "api_key": endpoint.api_key}
        parameters |= {name: value for name, value in given.items() if value}
        priced = given_price(parameters) or endpoint.local or endpoint.provider in _REPORT_COST
        return endpoint, GatewayRequest(
            model=endpoint.model,
            messages=request.messages,
            parameters=parameters,
            offers_tool=request.offers_tool,
            needs_price=request.needs_cost and not priced,
            prefers_table=request.needs_cost and not endpoint.local,
        )

    def _wait_or_raise(self, failure: GatewayFailure, reason: str, attempt: int) -> float:
        """The seconds to wait before the next try. Raises `ModelError` if there is to be none."""
        if failure.cause == "overflow":
            raise ContextOverflow(reason)
        # A server that never answered is most likely a wrong address. One that did may come back.
        may_come_back = failure.cause == "unreachable" and self._has_replied
        if failure.cause not in _TRANSIENT and not may_come_back:
            raise ModelError(reason)
        if failure.retry_after and failure.retry_after > _LONGEST_WAIT:
            raise ModelError(
                f"{reason} It asks for a wait of {describe_wait(failure.retry_after)}. Continue then."
            )
        if attempt > self.max_retries:
            if self.max_retries:
                reason += f" Gave up after {attempt} tries."
            raise ModelError(reason)
        if failure.retry_after is not None:
            return failure.retry_after
        return min(self.retry_wait * 2.0 ** (attempt - 1) * random.uniform(1, 1.25), _LONGEST_WAIT)


def _with_cost(usage: Usage, endpoint: Endpoint, price: Price | None) -> Usage:
    """litellm applies the user's price itself, but only to tokens that the server has counted."""
    if price and not usage.cost:
        return structs.replace(usage, cost=price.of(usage))
    if endpoint.local and not price:
        return structs.replace(usage, cost=0.0)
    return usage
