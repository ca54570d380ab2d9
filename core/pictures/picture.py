"""`Picture`, which holds the bytes, and `PictureRef`, which stands for it in the log."""

import hashlib
import math
import os
from collections.abc import Iterable

from msgspec import Struct

from greenroom.core.errors import ConfigurationError

_PATCH = 28
"""Claude counts a token for each square of this many pixels a side. Other providers count about as many or fewer."""
_LEGIBLE_SCALE = 0.4


class PictureError(ConfigurationError):
    """A file, or some bytes, cannot be used as a picture."""


class PictureRef(Struct, frozen=True):
    """A picture without its bytes, which the session's vault holds under the digest."""

    digest: str
    name: str
    media_type: str
    width: int
    height: int
    scaled_from: tuple[int, int] | None = None

    @property
    def label(self) -> str:
        """Its name without any folders, and its size, for the user."""
        return f"{os.path.basename(self.name)} ({self.width}×{self.height})"

    @property
    def description(self) -> str:
        """Its name and size, for a model or a script, with what scaling has done to it."""
        text = f"Picture {self.name}, {self.width}x{self.height}"
        if self.scaled_from:
            width, height = self.scaled_from
            text += f", scaled down from {width}x{height}"
            if self.width < width * _LEGIBLE_SCALE:
                text += ". To read small text, look at a cropped part"
        return text


class Picture(Struct, frozen=True):
    """A picture that is ready to send: PNG or JPEG, and small enough for every provider. `load_picture` makes one."""

    media_type: str
    data: bytes
    width: int
    height: int
    name: str = "image"
    scaled_from: tuple[int, int] | None = None
    """The width and height that it had, if it was larger."""

    @property
    def ref(self) -> PictureRef:
        digest = hashlib.sha256(self.data).hexdigest()
        return PictureRef(digest, self.name, self.media_type, self.width, self.height, self.scaled_from)

    def __repr__(self) -> str:
        return f"<Picture {self.name!r}, {self.width}x{self.height}, {self.media_type}, {len(self.data):,} bytes>"


def picture_tokens(pictures: Iterable[Picture | PictureRef]) -> int:
    """About what the pictures take of a model's context window."""
    return sum(math.ceil(each.width / _PATCH) * math.ceil(each.height / _PATCH) for each in pictures)
