"""What the strict wire formats share."""

import base64
import hashlib
from dataclasses import dataclass, field

from tests.support.provider import Reply

HIDDEN = base64.b64encode(b"\x12\xffreasoning that the provider keeps to itself").decode()


@dataclass
class Turn(Reply):
    """A reply that may make native calls. Its reasoning is signed or encrypted."""

    calls: list = field(default_factory=list)
    """Each a name, and arguments as JSON text."""
    commentary: str = ""
    """In the Responses API, a message before the text."""
    piece: int = 5


class Refused(Exception):
    """The real server would answer 400."""


def require(condition, message):
    if not condition:
        raise Refused(message)


def seal(reasoning):
    """The signature of some reasoning, or its encrypted form."""
    return base64.b64encode(hashlib.sha256(reasoning.encode()).digest()).decode()


def picture(encoded):
    """A picture as the model sees it, from base64 or a data URL."""
    return "picture", base64.b64decode(encoded.rpartition(",")[2], validate=True)
