"""Splits a model's reply into reasoning, prose and script, as it streams."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from greenroom.core.events import ReplyChunk

Kind = Literal["prose", "script", "reasoning"]

_PYTHON = {"python", "py", "python3"}
_FENCE = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})[ \t]*([^\s{]*).*\s*")
_FENCE_AFTER_PROSE = re.compile(r"([^`]*[^`\s][ \t]*)(`{3,}(?:python3?|py)\s*)", re.IGNORECASE)
_THINK_START = re.compile(r"\s*<think(?:ing)?>")
_THINK_END = re.compile(r"</think(?:ing)?>")
_LONE_THINK_END = re.compile(r"^\s*</think(?:ing)?>|</think(?:ing)?>\s*$")
_LOOKS_LIKE_SCRIPT = re.compile(
    r"""\bcall_tool\b|["']type["']\s*:\s*["'](observation|error|final_result|transfer_to_agent)["']"""
)
_STRING_TOKEN = re.compile(r"""\\.|'''|\"\"\"|['"#]""", re.DOTALL)
_BEFORE_STRING = re.compile(r"[=(\[{,:+]\s*[rbfRBF]{0,2}$")


class Reply(NamedTuple):
    """A model's whole reply, with the script that it holds, if any."""

    text: str
    """All but the reasoning."""
    prose: str
    script: str | None = None
    problem: str = ""
    """Why nothing runs, though the reply seems meant to hold a script."""


@dataclass
class _Block:
    """A fenced block of the reply."""

    indent: int
    fence: str
    language: str
    start: int
    """Its opening line's index among the kept lines."""
    lines: list[str] = field(default_factory=list)
    quote: str = ""
    """The quotes of the Python string that is open at the end of its last line."""
    closed: bool = False

    def ends_at(self, line: str) -> bool:
        mark = line.strip()
        return not self.quote and mark.startswith(self.fence) and not mark.strip(self.fence[0])

    def dedent(self, line: str) -> str:
        indent = len(line) - len(line.lstrip(" \t"))
        return line[min(self.indent, indent) :]

    def add(self, line: str) -> None:
        self.lines.append(self.dedent(line))
        if self.language in _PYTHON or not self.language:
            self._follow_strings(line)

    def _follow_strings(self, line: str) -> None:
        """Keep `quote` up to date, since a fence inside a Python string does not end the block."""
        position = 0
        while token := _STRING_TOKEN.search(line, position):
            position = token.end()
            if self.quote:
                if token[0].startswith(self.quote):
                    position = token.start() + len(self.quote)
                    self.quote = ""
            elif token[0] == "#":
                break
            elif self._opens_string(line, token):
                self.quote = token[0]
        if len(self.quote) == 1 and not line.rstrip("\r\n").endswith("\\"):
            self.quote = ""

    def _opens_string(self, line: str, token: re.Match[str]) -> bool:
        if token[0].startswith("\\"):
            return False
        if self.language:
            return True
        # An untagged block may be any text, where stray quotes open nothing.
        before = line[max(0, token.start() - 20) : token.start()]
        return _BEFORE_STRING.search(before) is not None


class ReplyReader:
    """Reads a reply piece by piece. `feed` gives the chunks to show so far, and `finish` the whole `Reply`."""

    def __init__(self) -> None:
        self._kept: list[str] = []
        """The finished lines that are not reasoning."""
        self._blocks: list[_Block] = []
        self._block: _Block | None = None
        self._thinking = False
        self._has_thought = False
        self._line = ""
        self._shown = 0
        """How much of the unfinished line has been given out in chunks."""
        self._chunks: list[ReplyChunk] = []

    def feed(self, text: str) -> list[ReplyChunk]:
        *ended, rest = text.split("\n")
        for part in ended:
            self._take(self._line + part + "\n")
            self._line = ""
            self._shown = 0
        self._line += rest
        if rest and not self._undecided():
            self._show(self._kind(), self._line)
        return self._drain()

    def finish(self) -> tuple[list[ReplyChunk], Reply]:
        if self._line:
            self._take(self._line)
        return self._drain(), self._reply()

    def _take(self, line: str) -> None:
        if self._block:
            self._take_code(self._block, line)
        elif self._thinking:
            if end := _THINK_END.search(line):
                self._show("reasoning", line[: end.start()])
                self._thinking = False
                self._take_rest(line, end.end())
            else:
                self._show("reasoning", line)
        elif start := _THINK_START.match(line):
            self._thinking = True
            self._has_thought = True
            self._take_rest(line, start.end())
        elif not self._has_thought and (end := _LONE_THINK_END.search(line)):
            # Some chat templates open the tag themselves, so all that came before was reasoning.
            self._kept = []
            self._blocks = []
            self._has_thought = True
            self._take_rest(line, end.end())
        elif fence := _FENCE.fullmatch(line):
            self._block = _Block(len(fence[1]), fence[2], fence[3].lower(), len(self._kept))
            self._blocks.append(self._block)
            self._keep(line, shown=self._block.language not in _PYTHON)
        elif "```" in line and (both := _FENCE_AFTER_PROSE.fullmatch(line)):
            self._keep(both[1] + "\n")
            self._take_rest(line, both.end(1))
        else:
            self._keep(line)

    def _take_rest(self, line: str, start: int) -> None:
        self._shown = max(0, self._shown - start)
        if line[start:].strip():
            self._take(line[start:])

    def _take_code(self, block: _Block, line: str) -> None:
        self._keep(line, shown=block.language not in _PYTHON)
        if block.ends_at(line):
            block.closed = True
            self._block = None
        else:
            block.add(line)
            if block.language in _PYTHON:
                self._show("script", line)

    def _keep(self, line: str, *, shown: bool = True) -> None:
        self._kept.append(line)
        if shown:
            self._show("prose", line)

    def _show(self, kind: Kind, line: str) -> None:
        text = line[self._shown :]
        if kind == "script" and self._block and not self._shown:
            text = self._block.dedent(text)
        if text:
            self._chunks.append(ReplyChunk(kind, text))
            self._shown = len(line)

    def _kind(self) -> Kind:
        if self._thinking:
            return "reasoning"
        if self._block and self._block.language in _PYTHON:
            return "script"
        return "prose"

    def _undecided(self) -> bool:
        """Whether the unfinished line may yet turn out to be a fence or a tag."""
        if not self._shown and self._line[:200].lstrip()[:1] in ("", "`", "~", "<"):
            return True
        unshown = self._line[self._shown :]
        if self._thinking:
            return "<" in unshown
        return not self._block and (unshown.endswith("`") or "```" in unshown)

    def _drain(self) -> list[ReplyChunk]:
        chunks = self._chunks
        self._chunks = []
        return chunks

    def _script_candidates(self) -> list[_Block]:
        """The Python blocks, or if there are none, the untagged blocks that look like a script."""
        tagged = [block for block in self._blocks if block.language in _PYTHON]
        if tagged:
            return tagged
        untagged = [block for block in self._blocks if not block.language]
        return [block for block in untagged if _LOOKS_LIKE_SCRIPT.search("".join(block.lines))]

    def _reply(self) -> Reply:
        text = "".join(self._kept).strip()
        if not text:
            return Reply(text, text, problem="Your reply was empty.")
        candidates = self._script_candidates()
        if not candidates:
            return Reply(text, text)
        script = candidates[-1]
        if not script.closed:
            why = ""
            if script.quote:
                why = f", since a string opened with {script.quote} never ends"
            problem = f"Your script's block is not closed{why}. End it with ``` on a line of its own."
            return Reply(text, "".join(self._kept[: script.start]).strip(), problem=problem)
        if len(candidates) > 1:
            return Reply(
                text, text, problem=f"Your reply has {len(candidates)} scripts, and only one can run."
            )
        around = self._kept[: script.start] + self._kept[script.start + len(script.lines) + 2 :]
        return Reply(text, "".join(around).strip(), "".join(script.lines))


def read_reply(text: str) -> Reply:
    reader = ReplyReader()
    reader.feed(text)
    return reader.finish()[1]
