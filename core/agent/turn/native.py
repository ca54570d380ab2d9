"""What a reply that comes as native tool calls needs: one script made of them, and the provider's state kept."""

import ast
from collections.abc import Sequence
from typing import Any

import msgspec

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


def joined_script(scripts: Sequence[str]) -> str:
    """The code of several calls as one script, in which all but the last print their results."""
    return "\n".join([*map(_printing_result, scripts[:-1]), scripts[-1]])


def _printing_result(code: str) -> str:
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return code  # The interpreter will say what is wrong.
    if not statements or not isinstance(last := statements[-1], ast.Expr):
        return code
    if not ast.unparse(last).startswith("print("):
        last.value = ast.Call(ast.Name("print"), [last.value], [])
        return ast.unparse(ast.Module(statements, []))
    return code
