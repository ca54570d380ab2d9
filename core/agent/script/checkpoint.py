"""What is kept of the interpreter: the session's variables, and the open script's place. Only the newest."""

from msgspec import Struct

from greenroom.core.agent.script.result import Ending
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import Variables
from greenroom.core.session.session import Session, Slot


class Place(Struct):
    """Where the open script stands: at the call that its dump waits at, or with `ending` at its end."""

    printed: Printed
    calls: int = 0
    reads: int = 0
    ending: Ending | None = None


_PLACE: Slot[Place] = Slot("script", Place)
_DESCRIBED: Slot[dict[str, str]] = Slot("variables", dict[str, str])


class Checkpoint:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._dumps = session.vault.table("interpreter")

    @property
    def state(self) -> bytes | None:
        return self._dumps.get("variables")

    @property
    def described(self) -> dict[str, str]:
        return _DESCRIBED.get(self._session) or {}

    @property
    def place(self) -> Place | None:
        return _PLACE.get(self._session)

    @property
    def dump(self) -> bytes | None:
        return self._dumps.get("script")

    def keep_variables(self, variables: Variables | None) -> None:
        _DESCRIBED.set(self._session, variables.described if variables else None)
        self._keep("variables", variables.state if variables else None)

    def keep_place(self, place: Place | None, dump: bytes | None = None) -> None:
        _PLACE.set(self._session, place)
        self._keep("script", dump)

    def _keep(self, key: str, dump: bytes | None) -> None:
        if dump is None:
            del self._dumps[key]
        else:
            self._dumps[key] = dump
