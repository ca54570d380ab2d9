"""Takes secrets and the home path out of a session before others see it.

The engine masks what tools return. What the user typed and what the model wrote are in the log as they were.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from greenroom.core.events import CallProgress, Entry, ModelRetry, ReplyChunk, ScriptOutput, TurnStarted
from greenroom.core.secrets.free_text import likely_secrets
from greenroom.core.secrets.masks import Secret
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.terminal_output import escapes_in, without_escapes
from greenroom.core.workspace.policy import Policy


class Masker:
    """Masks a session's log for a replay or an export: its secrets, and the path of the home folder."""

    def __init__(self, root: Path, known: Iterable[str] = ()) -> None:
        self._secrets = Secrets(Policy(root=root, secrets=tuple(known)))
        self._home = _home_pattern()

    def text(self, text: str) -> str:
        """One text, masked."""
        masked = self._mask(text)
        if "\x1b" in masked:
            # Colour can fall inside a secret, as grep's does. The colour is then lost with it.
            plain = without_escapes(masked)
            masked_again = self._mask(plain)
            if masked_again != plain:
                return masked_again
        return masked

    def entries(self, entries: Sequence[Entry]) -> list[Entry]:
        """The entries, masked. A secret that is recognised anywhere in them is masked everywhere in them."""
        streams = _streams(entries)
        texts = [[_chunk_text(entries[index]) for index in stream] for stream in streams]
        chunks = {index for stream in streams for index in stream}
        others = {i: msgspec.to_builtins(entry.event) for i, entry in enumerate(entries) if i not in chunks}
        guesses: list[Secret] = []
        for text in {*map("".join, texts), *_strings(list(others.values()))}:
            # A link's address is inside an escape sequence, and may hold a token too.
            guesses += likely_secrets("\n".join([without_escapes(text), *escapes_in(text)]))
        self._secrets.add_all(guesses)
        masked = list(entries)
        for index, data in others.items():
            if (changed := _with_strings_changed(data, self.text)) != data:
                event = msgspec.convert(changed, type(entries[index].event))
                masked[index] = entries[index]._replace(event=event)
        for stream, parts in zip(streams, texts, strict=True):
            for index, text in zip(stream, self._masked_chunks(parts), strict=True):
                masked[index] = entries[index]._replace(event=replace(entries[index].event, text=text))
        return masked

    def _mask(self, text: str) -> str:
        return self._home.sub("~", self._secrets.mask(text))

    def _masked_chunks(self, parts: list[str]) -> list[str]:
        """Mask the whole stream, and cut it again at about the same places."""
        whole = "".join(parts)
        masked = self.text(whole)
        cuts = [end * len(masked) // max(1, len(whole)) for end in accumulate(map(len, parts), initial=0)]
        return [masked[start:end] for start, end in pairwise(cuts)]


def _home_pattern() -> re.Pattern[str]:
    """The pattern of the home folder's path, as given and with its links resolved."""
    homes = {str(Path.home()), str(Path.home().resolve())} - {"/"}
    if not homes:
        return re.compile("(?!)")
    patterns = []
    for home in sorted(homes, key=len, reverse=True):
        pattern = re.escape(home) + r"(?![\w-]|\.\w)"
        if home.count("/") < 2:
            # `/root` is also how many other paths end, so there it must start the path.
            pattern = r"(?:(?<![\w.~-])|(?<=\\[nrt]))" + pattern
        patterns.append(pattern)
    return re.compile("|".join(patterns))


def _streams(entries: Sequence[Entry]) -> list[list[int]]:
    """For each text that was streamed, the positions of its chunks among the entries."""
    streams: dict[tuple[object, ...], list[int]] = defaultdict(list)
    gaps: dict[str, int] = defaultdict(int)
    attempt = 0
    for index, (_, _, event) in enumerate(entries):
        if isinstance(event, TurnStarted | ModelRetry):
            attempt += 1
        elif isinstance(event, ReplyChunk):
            streams["reply", attempt, event.kind].append(index)
        elif isinstance(event, ScriptOutput):
            streams["printed", attempt].append(index)
        elif isinstance(event, CallProgress):
            gaps[event.call_id] += event.skipped
            streams["call", event.call_id, gaps[event.call_id]].append(index)
    return list(streams.values())


def _chunk_text(entry: Entry) -> str:
    assert isinstance(entry.event, ReplyChunk | ScriptOutput | CallProgress)
    return entry.event.text


def _strings(data: Any) -> Iterator[str]:
    """All the strings in JSON-like data. A short value comes with its key too, which may name it a secret."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, str) and len(value) < 200:
                yield f'{key}="{value}"'
            else:
                yield str(key)
            yield from _strings(value)
    elif isinstance(data, list | tuple):
        for value in data:
            yield from _strings(value)


def _with_strings_changed(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {
            _with_strings_changed(key, change): _with_strings_changed(value, change)
            for key, value in data.items()
        }
    if isinstance(data, list | tuple):
        return type(data)(_with_strings_changed(value, change) for value in data)
    return data
