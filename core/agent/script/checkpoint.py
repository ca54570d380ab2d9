"""The interpreter's saved state: the session's variables, and the position of its unfinished script.

Only the newest of each is kept, since a dump for each call would grow with the square of a script's length.
"""

from msgspec import Struct

from greenroom.core.agent.script.journal import JournalSnapshot
from greenroom.core.agent.script.result import ScriptResult
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import Variables
from greenroom.core.session.session import Session, Slot


class ScriptPosition(Struct):
    """Where an unfinished script stands: at the call that its dump waits at, or at its end."""

    printed: Printed
    calls: int = 0
    reads: int = 0
    ending: ScriptResult | None = None
    """Set once the code has run to its end, and only its staged edits remain to be settled."""
    journal: JournalSnapshot | None = None
    """Without it, as in a position that an earlier release stored, the whole journal is read."""


_POSITION: Slot[ScriptPosition] = Slot("script", ScriptPosition)
_DESCRIPTIONS: Slot[dict[str, str]] = Slot("variables", dict[str, str])


class Checkpoint:
    """Reads and writes a session's interpreter state. Writes are stored with the next step in the log."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._dumps = session.vault.table("interpreter")

    @property
    def variables_dump(self) -> bytes | None:
        return self._dumps.get("variables")

    @property
    def variable_descriptions(self) -> dict[str, str]:
        return _DESCRIPTIONS.get(self._session) or {}

    @property
    def position(self) -> ScriptPosition | None:
        return _POSITION.get(self._session)

    @property
    def script_dump(self) -> bytes | None:
        return self._dumps.get("script")

    def save_variables(self, variables: Variables) -> None:
        _DESCRIPTIONS.set(self._session, variables.described)
        self._dumps["variables"] = variables.state

    def clear_variables(self) -> None:
        _DESCRIPTIONS.set(self._session, None)
        del self._dumps["variables"]

    def save_position(self, position: ScriptPosition, dump: bytes | None = None) -> None:
        _POSITION.set(self._session, position)
        if dump is None:
            del self._dumps["script"]
        else:
            self._dumps["script"] = dump

    def clear_position(self) -> None:
        _POSITION.set(self._session, None)
        del self._dumps["script"]
