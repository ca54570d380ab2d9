"""Splits a model's reply into reasoning, prose and script, as it streams."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from greenroom.core.agent.turn import intent
from greenroom.core.agent.turn.intent import MAY_BE_PYTHON, PYTHON, Expectation
from greenroom.core.events import ReplyChunk
from greenroom.core.models.script_calls import with_script

Kind = Literal["prose", "script", "reasoning"]

STRAY_CALL = "Your reply has a call or a result outside a script."

_FENCE = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})[ \t]*([^\s{]*).*\s*")
_FENCE_AFTER_PROSE = re.compile(r"([^`]*[^`\s][ \t]*)(`{3,}(?:python3?|py)\s*)", re.IGNORECASE)
_THINK_START = re.compile(r"\s*<think(?:ing)?>")
_THINK_END = re.compile(r"</think(?:ing)?>")
_LONE_THINK_END = re.compile(r"^\s*</think(?:ing)?>|</think(?:ing)?>\s*$")
_STRING_TOKEN = re.compile(r"""\\.|'''|\"\"\"|['"#]""", re.DOTALL)
_BEFORE_STRING = re.compile(r"[=(\[{,:+]\s*[rbfRBF]{0,2}$")


class Reply(NamedTuple):
    """A model's whole reply, with the script that it holds, if any."""

    text: str
    """All but the reasoning, and what follows a script."""
    prose: str
    script: str | None = None
    problem: str = ""
    """Why nothing runs, though the reply seems meant to hold a script."""

    @classmethod
    def with_script(cls, prose: str, script: str) -> "Reply":
        return cls(with_script(prose, script), prose, script)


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

    @property
    def code(self) -> str:
        return "".join(self.lines)

    @property
    def end(self) -> int:
        """The index of the line after its closing fence."""
        return self.start + len(self.lines) + 2

    def ends_at(self, line: str) -> bool:
        mark = line.strip()
        return not self.quote and mark.startswith(self.fence) and not mark.strip(self.fence[0])

    def dedent(self, line: str) -> str:
        indent = len(line) - len(line.lstrip(" \t"))
        return line[min(self.indent, indent) :]

    def add(self, line: str) -> None:
        self.lines.append(self.dedent(line))
        if self.language in MAY_BE_PYTHON:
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
        if self.language in PYTHON:
            return True
        # An untagged block may be any text, where stray quotes open nothing.
        before = line[max(0, token.start() - 20) : token.start()]
        return _BEFORE_STRING.search(before) is not None


class ReplyReader:
    """Reads a reply piece by piece. `feed` gives the chunks to show so far, and `finish` the whole `Reply`."""

    def __init__(self, expected: Expectation | None = None) -> None:
        self._expected = expected or Expectation()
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
            self._keep(line, shown=not self._is_shown_as_script(self._block))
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
        self._keep(line, shown=not self._is_shown_as_script(block))
        if block.ends_at(line):
            block.closed = True
            self._block = None
        else:
            block.add(line)
            if self._is_shown_as_script(block):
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

    def _is_shown_as_script(self, block: _Block) -> bool:
        """A guess for as long as it streams. A model that has the native tool uses fences for examples."""
        return self._expected.fenced and block.language in PYTHON

    def _kind(self) -> Kind:
        if self._thinking:
            return "reasoning"
        if self._block and self._is_shown_as_script(self._block):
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

    def text(self, start: int = 0, end: int | None = None) -> str:
        """The finished lines that are not reasoning, or a range of them."""
        return "".join(self._kept[start:end]).strip()

    def _scripts(self) -> list[_Block]:
        """The blocks that are meant to run. Any others are part of the prose."""
        explicit = [block for block in self._blocks if intent.is_explicit_script(block.language, block.code)]
        if explicit:
            return [block for block in explicit if block.language in PYTHON] or explicit
        last = next((block for block in reversed(self._blocks) if block.language in PYTHON), None)
        if last and intent.is_implied_script(
            last.code, self.text(0, last.start), self.text(last.end), self._expected
        ):
            return [last]
        return []

    def _reply(self) -> Reply:
        text = self.text()
        if not text:
            return Reply(text, text, problem="Your reply was empty.")
        scripts = self._scripts()
        if not scripts:
            return self._reply_without_script(text)
        script = scripts[0]
        before = self.text(0, script.start)
        if not script.closed:
            why = ""
            if script.quote:
                why = f", since a string opened with {script.quote} never ends"
            problem = f"Your script's block is not closed{why}. End it with ``` on a line of its own."
            return Reply(text, before, problem=problem)
        if len(scripts) > 1 and not intent.is_invented_result(self.text(script.end, scripts[1].start)):
            return Reply(text, text, problem=f"Your reply has {len(scripts)} scripts, and only one can run.")
        # What follows was written before the script had run, so it can only be a guess.
        return Reply.with_script(before, script.code)

    def _reply_without_script(self, text: str) -> Reply:
        """The answer, unless the model tried to make a call in some other way."""
        starts = [0, *(block.end for block in self._blocks)]
        ends = [*(block.start for block in self._blocks), None]
        prose = "\n".join(self.text(start, end) for start, end in zip(starts, ends, strict=True))
        if intent.has_stray_call(prose):
            if written := intent.call_written_as_text(text):
                return Reply.with_script(*written)
            return Reply(text, text, problem=STRAY_CALL)
        last = next(reversed(self._blocks), None)
        if last and intent.is_announced_command(last.language, self.text(0, last.start)):
            problem = f"A {last.language} block does not run: commands go through a tool, called in a script."
            return Reply(text, text, problem=problem)
        return Reply(text, text)


def read_reply(text: str, expected: Expectation | None = None) -> Reply:
    reader = ReplyReader(expected)
    reader.feed(text)
    return reader.finish()[1]


def without_reasoning(text: str) -> str:
    reader = ReplyReader()
    reader.feed(text)
    reader.finish()
    return reader.text()
