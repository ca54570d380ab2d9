"""What the methods of `SessionController` return, beside the engine's own types."""

from typing import Literal, NamedTuple

from greenroom.core.events import RunStopped
from greenroom.core.models.providers.prices import GIVE_A_PRICE
from greenroom.core.settings import Settings

RunEnd = Literal["done", "waiting", "failed", "cancelled", "already done"]
"""How a run ended. It is `already done` if it was resumed after it had given its answer."""


class SettingsInForce(NamedTuple):
    """The settings that a session runs under, and what was decided about its model."""

    settings: Settings
    model_name: str
    """Empty if there is no model."""
    model_guessed: bool
    """Whether nobody named the first model, which was taken because its key is set."""
    why_no_model: str


class JobInfo(NamedTuple):
    """A background job, as it was when the list was made."""

    id: int
    call_id: str
    command: str
    running: bool


def lacks_price(stop: RunStopped) -> bool:
    """Whether a cost limit stopped the run because the model's price is unknown. Resuming fails alike."""
    return GIVE_A_PRICE in stop.message
