"""The pictures of a draft. Each stands in the text as a tag, so it is moved, deleted and recalled as text is."""

import asyncio
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from greenroom.core.pictures.formats import has_picture_suffix
from greenroom.core.pictures.picture import Picture
from greenroom.core.text.strings import shortened
from greenroom.tui.text.visible import visible

PICTURE_TAG = re.compile(r"⟦picture \d+: [^⟦⟧\n]*⟧")

_LONGEST_NAME = 32
_LONGEST_PASTE = 8_000


class DraftPictures:
    """The pictures that have been in the draft, by their tags. `load` makes one of a file or of bytes."""

    def __init__(self, root: Path, load: Callable[[Path | bytes, str], Awaitable[Picture]]) -> None:
        self._root = root
        self._load = load
        self._pictures: dict[str, Picture] = {}

    async def tags_for_paste(self, pasted: str) -> str:
        """A tag for each picture file that a paste names. It is empty unless the paste holds nothing else."""
        tags = ""
        for path in _pasted_paths(pasted, self._root):
            name = str(path).removeprefix(f"{self._root}/")
            tags += f"{self._tag(await self._load(path, name))} "
        return tags

    async def tag_for_clipboard(self) -> str:
        """The tag of the picture on the system's clipboard. It is empty if there is none."""
        from greenroom.tui.terminal.clipboard import read_picture  # Not needed for the first paint.

        data = await asyncio.to_thread(read_picture)
        if data is None:
            return ""
        return f"{self._tag(await self._load(data, 'clipboard'))} "

    def pictures_in(self, draft: str) -> list[Picture]:
        return [self._pictures[tag] for tag in PICTURE_TAG.findall(draft) if tag in self._pictures]

    def as_words(self, draft: str) -> str:
        """The draft as the model reads it, with the name of each picture where its tag was."""
        for tag in PICTURE_TAG.findall(draft):
            if tag in self._pictures:
                draft = draft.replace(tag, _in_words(self._pictures[tag]))
        return draft

    def as_draft(self, message: str, pictures: Sequence[Picture]) -> str:
        """The reverse of `as_words`. A picture that the message does not name goes at its end."""
        for picture in pictures:
            if _in_words(picture) in message:
                message = message.replace(_in_words(picture), self._tag(picture), 1)
            else:
                message = f"{message} {self._tag(picture)}".lstrip()
        return message

    def _tag(self, picture: Picture) -> str:
        for tag, known in self._pictures.items():
            if known == picture:
                return tag
        name = re.sub("[⟦⟧]", "", visible(os.path.basename(picture.name), one_line=True))
        tag = f"⟦picture {len(self._pictures) + 1}: {shortened(name, _LONGEST_NAME)}⟧"
        self._pictures[tag] = picture
        return tag


def _in_words(picture: Picture) -> str:
    return f"[picture: {picture.name}]"


def _pasted_paths(pasted: str, root: Path) -> list[Path]:
    """The picture files that a paste names, if it holds nothing else.

    Terminals write a dragged file's path as it is, in quotes, with backslashes, or as a `file://` address.
    """
    if len(pasted) > _LONGEST_PASTE or "\0" in pasted:
        return []
    readings = [[line.strip() for line in pasted.strip().splitlines()]]
    with suppress(ValueError):  # A quote is not closed.
        readings.append(shlex.split(pasted))
    for words in readings:
        paths = [root / _local_path(word) for word in words]
        if all(has_picture_suffix(path.name) and os.path.isfile(path) for path in paths):
            return paths
    return []


def _local_path(word: str) -> str:
    if word.startswith("file://"):
        with suppress(ValueError):
            return unquote(urlsplit(word).path, errors="surrogateescape")
    return os.path.expanduser(word)
