"""Prices that the user gives for a model, among its parameters, under litellm's names."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.events import Usage

GIVE_A_PRICE = (
    "Run without the limit, choose another model, or give its price in US dollars (0 if it is free): set "
    "input_cost_per_token and output_cost_per_token under [model_parameters], or in the agent's model_settings."
)


class Price(NamedTuple):
    """What a model charges for a token, in US dollars."""

    input_cost_per_token: float
    output_cost_per_token: float

    def of(self, usage: Usage) -> float:
        return (
            usage.input_tokens * self.input_cost_per_token + usage.output_tokens * self.output_cost_per_token
        )


def given_price(parameters: Mapping[str, Any]) -> Price | None:
    amounts = [parameters.get(name) for name in Price._fields]
    if amounts == [None, None]:
        return None
    valid = [amount for amount in amounts if isinstance(amount, int | float) and 0 <= amount < math.inf]
    if valid != amounts:
        raise ConfigurationError(
            "The model parameters input_cost_per_token and output_cost_per_token go together, "
            "and each must be a number from 0 up."
        )
    return Price(*valid)
