"""The native tool, and the reading of a reply's calls as scripts."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from greenroom.core.models.model import SCRIPT_TOOL, Delta
from greenroom.core.models.surrogates import SurrogateJoiner
from greenroom.core.text.strings import printable

TOOL = {
    "type": "function",
    "function": {
        "name": SCRIPT_TOOL,
        "description": "Run a Python script and get its result.",
        "parameters": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
    },
}
HOW_TO_CALL = (
    f'Call `{SCRIPT_TOOL}` with a JSON object, {{"code": "..."}}, that holds the script as a string.'
)

_SCRIPT_TOOL_NAMES = (SCRIPT_TOOL, f"functions.{SCRIPT_TOOL}")
_CODE_OPENS = re.compile(r'"code"\s*:\s*"')
_LONGEST_OPENING = 200
_WHOLE_CHARACTERS = re.compile(r'(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_LONGEST_ESCAPE = len(r"\u0000")


class BrokenCall(Exception):
    """A native call cannot run. The message is for the model."""


class _CodeDecoder:
    """Decodes the string `code` of a JSON object as the object arrives, reading each piece once.

    The parsers of partial JSON start from the top each time, which is quadratic over a long script.
    """

    def __init__(self) -> None:
        self._unread = ""
        self._opened = False
        self._closed = False
        self._surrogates = SurrogateJoiner()

    def feed(self, piece: str) -> str:
        """The code that this piece completes."""
        if self._closed:
            return ""
        self._unread += piece
        if not self._opened:
            opening = _CODE_OPENS.search(self._unread)
            if not opening:
                self._unread = self._unread[-_LONGEST_OPENING:]
                return ""
            self._opened = True
            self._unread = self._unread[opening.end() :]
        whole = _WHOLE_CHARACTERS.match(self._unread)
        assert whole, "the pattern matches the empty string"
        self._unread = self._unread[whole.end() :]
        # What is left is the closing quote, the start of an escape, or an escape that JSON does not have.
        self._closed = self._unread.startswith('"') or len(self._unread) >= _LONGEST_ESCAPE
        return printable(self._surrogates.feed(json.loads(f'"{whole[0]}"', strict=False)))


class NativeCall:
    """One native call, as far as it has arrived."""

    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.extra_content: Any = None
        """Gemini's signature, where Gemini is reached through OpenAI's format."""
        self.arguments: list[str] = []
        self.decoder = _CodeDecoder()

    def script(self) -> str:
        """The script that the call stands for. Raises `BrokenCall`."""
        text = SurrogateJoiner().feed("".join(self.arguments))
        try:
            # Small models leave line breaks unescaped, which has only one meaning.
            arguments = json.loads(text.strip() or "{}", strict=False, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            raise BrokenCall(f"The arguments of your call are not valid JSON ({error}).") from None
        if not isinstance(arguments, dict):
            raise BrokenCall("The arguments of your call are not a JSON object.")
        if not self.name:
            raise BrokenCall("Your call names no tool.")
        if self.name not in _SCRIPT_TOOL_NAMES:
            return f"call_tool({json.dumps(self.name)}, {arguments!r})"
        code = arguments.get("code")
        if not isinstance(code, str) or not code.strip():
            raise BrokenCall("Your call has no code.")
        return printable(code)


class CallReader:
    """Collects a reply's native calls from their fragments, and passes on their code as it arrives."""

    def __init__(self, emit: Callable[[Delta], None]) -> None:
        self.calls: list[NativeCall] = []
        self._emit = emit
        self._by_index: dict[int, NativeCall] = {}
        self._last_shown: NativeCall | None = None

    def read(self, fragment: Any) -> None:
        """Take one of the `tool_calls` of a chunk."""
        call = self._call_for(fragment)
        call.id = call.id or fragment.id or ""
        call.name = call.name or fragment.function.name or ""
        call.extra_content = call.extra_content or getattr(fragment, "extra_content", None)
        piece = fragment.function.arguments or ""
        call.arguments.append(piece)
        code = call.decoder.feed(piece)
        if code and call.name in _SCRIPT_TOOL_NAMES:
            if self._last_shown not in (None, call):
                code = f"\n{code}"
            self._last_shown = call
            self._emit(Delta(code, script=True))

    def _call_for(self, fragment: Any) -> NativeCall:
        call = self._by_index.get(fragment.index)
        # Some servers give every call the index 0.
        if call is None or (fragment.function.name and fragment.id and call.id not in ("", fragment.id)):
            call = self._by_index[fragment.index] = NativeCall()
            self.calls.append(call)
        return call


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"JSON has no {name}")
