"""Tells an answer to the dialog from typing, so that words meant for the prompt never decide anything."""

import math

PAUSE = 1.0
"""Seconds without a key after which the user has stopped typing."""
GRACE = 0.5
"""Seconds more, and after the dialog appears, in which a key was on its way before it could be read."""
HOLD = 0.3
"""Seconds that a letter waits before it counts. Another letter in that time makes it the start of a word."""


class TypingGuard:
    """Works out when keys start to count as answers. All times are those of `time.monotonic`."""

    def __init__(self, last_key_at: float) -> None:
        self._last_key_at = last_key_at
        self._shown_at = math.inf

    @property
    def ready_at(self) -> float:
        return max(self._shown_at, self._last_key_at + PAUSE) + GRACE

    @property
    def hold(self) -> float:
        """How long a letter waits. Longer for someone who has been writing, and may only have stopped to think."""
        if self._last_key_at > self._shown_at - PAUSE:
            return 2 * HOLD
        return HOLD

    def shown(self, at: float) -> None:
        self._shown_at = at

    def typed(self, at: float) -> None:
        self._last_key_at = max(self._last_key_at, at)

    def is_typing(self, at: float) -> bool:
        return at < self._last_key_at + PAUSE + GRACE
