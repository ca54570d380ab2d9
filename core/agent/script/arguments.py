"""The true arguments of calls whose arguments are masked in the log.

What a script passes to a tool is logged as it is, like the script itself. But a `before_tool` hook, or a user
who edits a call, may put a secret in. The log then gets masked arguments, and the true ones stay in the vault
until the script ends, so that the call can still run after a suspension or a crash.
"""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from greenroom.core.session.session import Session
from greenroom.core.values import to_json

Author = Literal["hook", "user"]
"""Who changed the arguments."""


class TrueArguments:
    """The vault's table of unmasked arguments, by call and by who changed them."""

    def __init__(self, session: Session, mask: Callable[[str], str]) -> None:
        self._table = session.vault.table("arguments")
        self._mask = mask

    def hide(self, call_id: str, author: Author, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments to log. If they differ, the true ones are stored with the next step."""
        masked: dict[str, Any] = to_json(arguments, self._mask)
        if masked != arguments:
            self._table[f"{call_id} {author}"] = msgspec.json.encode(arguments)
        return masked

    def reveal(self, call_id: str, author: Author, logged: dict[str, Any]) -> dict[str, Any]:
        """Return the true arguments behind the logged ones."""
        stored = self._table.get(f"{call_id} {author}")
        if stored is None:
            return logged
        return msgspec.json.decode(stored, type=dict[str, Any])

    def clear(self) -> None:
        self._table.clear()
