"""The levels of reasoning effort, under litellm's names. `catalogue.efforts_of` says which a model has."""

from typing import Literal, get_args

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
"""How much a model thinks before it replies. `default` leaves that to its provider."""

EFFORTS: tuple[Effort, ...] = get_args(Effort)
