"""What a reply that comes as native tool calls needs: one script made of them, and the provider's state kept."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from greenroom.core.agent.turn import script_shape
from greenroom.core.session.session import Session


class _StoredState(msgspec.Struct):
    model: str
    state: Any


class ProviderStates:
    """Each reply's `Completion.provider_state`, by turn. It is in the vault, since no export should hold it."""

    def __init__(self, session: Session) -> None:
        self._table = session.vault.table("provider states")

    def save(self, turn: int, model: str, state: Any) -> None:
        """After an undo a turn's number is used again, so a reply without a state clears the earlier one's."""
        if state is None:
            del self._table[str(turn)]
        else:
            self._table[str(turn)] = msgspec.json.encode(_StoredState(model, state))

    def load(self, turn: int, model: str) -> Any:
        """The state, if this model gave it. Another could not read it, and would refuse the request."""
        data = self._table.get(str(turn))
        if data is None:
            return None
        stored = msgspec.json.decode(data, type=_StoredState)
        if stored.model != model:
            return None
        return stored.state


def joined_script(scripts: Sequence[str]) -> str | None:
    """The code of a reply's calls as one script, whose result is the list of theirs.

    It is None if there are several, and one of them could end the script for the others.
    """
    if len(scripts) == 1:
        return scripts[0]
    parts = []
    results = []
    for number, code in enumerate(scripts, 1):
        tree = script_shape.parse(code)
        if (
            tree is None
            or script_shape.can_end_early(tree)
            or script_shape.result_tags(tree) - {"observation"}
        ):
            return None
        lines = re.split(r"\r\n?|\n", code)
        if script_shape.ends_in_expression(tree):
            last = tree.body[-1]
            if last.col_offset:
                return None
            results.append(f"_result_{number}")
            lines[last.lineno - 1] = f"{results[-1]} = {lines[last.lineno - 1]}"
        parts.append("\n".join(lines).rstrip())
    return "\n".join([*parts, f"[{', '.join(results)}]"])
