"""The searchable text of files, masked and cached.

Known secrets are masked as a file is read. Looking for the shapes of others takes five times as long, so that
waits until a search may match the file.
"""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from greenroom.core.secrets.file_names import is_secret_file, suspects
from greenroom.core.secrets.masks import Masks
from greenroom.core.text.content import MARKS, SNIFFED, decode, plain_lines
from greenroom.core.text.prefilter import sieve_for_none
from greenroom.core.text.strings import native
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Signature, Version, settled, signature

LARGEST_SEARCHED = 5 * MIB
_READ_UNSEEN = 256 * 1024
_ESCAPE = 0x1B
_RETURN = ord("\r")

Skipped = Literal["binary", "large", "secret", "unreadable", "link"]
Text = bytes | Skipped
"""UTF-8 with plain line endings, or the reason why there is none."""


class Shelf(NamedTuple):
    """Some files of one folder."""

    folder: str
    inode: tuple[int, int] | None
    voucher: int
    """A number that changes whenever any of the files does, or 0 if there is none."""
    paths: Sequence[str]


class Corpus:
    def __init__(self, root: str, masks: Masks, room: int) -> None:
        """It keeps at most `room` bytes."""
        self._root, self._masks, self._room = root, masks, room
        self._is_harmless = sieve_for_none(masks.signs_without_shapes())
        self._cache: dict[str, tuple[int | None, Signature | None, Text]] = {}
        """An entry holds while its shelf has the same voucher, or else while the signature is the same."""
        self._fully_masked: dict[str, tuple[bytes, bytes]] = {}
        """A cached text, and the same with its shapes masked."""

    def fully_masked(self, path: str, text: bytes) -> bytes:
        if (done := self._fully_masked.get(path)) and done[0] is text:
            return done[1]
        masked = self._masks.mask(text.decode()).encode() if self._masks.may_hold_any(text) else text
        if (cached := self._cache.get(path)) and cached[2] is text:
            self._fully_masked[path] = text, masked
        return masked

    def texts(self, shelf: Shelf) -> Iterator[tuple[str, Text]]:
        for path, text in self.partly_masked(shelf):
            yield path, text if isinstance(text, str) else self.fully_masked(path, text)

    def partly_masked(self, shelf: Shelf) -> Iterable[tuple[str, Text]]:
        """These texts may only be sieved. What is searched or shown must first go through `fully_masked`."""
        known = []
        for path in shelf.paths:
            if not (entry := self._cache.get(path)) or entry[0] != shelf.voucher:
                return self._load(shelf)
            known.append((path, entry[2]))
        return known

    def text_of(self, path: str, version: Version) -> Text:
        if version.is_link or is_secret_file(path):
            return "link" if version.is_link else "secret"
        text: Text = "large" if len(version.data) > LARGEST_SEARCHED else self._prepared(version.data)
        return text if isinstance(text, str) else self.fully_masked(path, text)

    def _load(self, shelf: Shelf) -> Iterator[tuple[str, Text]]:
        """A first search's time goes here, so what can be done once for the shelf is."""
        try:
            above = self._reopen(shelf)
        except OSError:
            yield from ((path, "unreadable") for path in shelf.paths)
            return
        try:
            names = disk.leaves(shelf.folder, shelf.paths)
            secret = {name for name in suspects(names) if is_secret_file(f"{shelf.folder}/{name}")}
            cache, now = self._cache, time.time_ns()
            for path, name in zip(shelf.paths, names, strict=True):
                if name in secret:
                    yield path, "secret"
                    continue
                if (old := cache.get(path)) and old[0] == shelf.voucher:
                    yield path, old[2]
                    continue
                try:
                    if old and old[1] == signature(status := os.lstat(name, dir_fd=above)):
                        text = old[2]
                    else:
                        status, text = self._read(above, name)
                except OSError as error:
                    yield path, "link" if error.errno == errno.ELOOP else "unreadable"
                    continue
                if (room := self._room - len(text) + (len(old[2]) if old else 0)) >= 0:
                    # A file with other hard links can change without a sign in this folder.
                    voucher = shelf.voucher if shelf.voucher and status.st_nlink == 1 else None
                    cache[path] = voucher, signature(status) if settled(status, now) else None, text
                    self._room = room
                yield path, text
        finally:
            os.close(above)

    def _reopen(self, shelf: Shelf) -> int:
        """Being the very folder that was listed is as safe as a walk from the root, and quicker."""
        descriptor = os.open(os.path.join(self._root, native(shelf.folder)), os.O_RDONLY | os.O_DIRECTORY)
        if disk.inode(descriptor) != shelf.inode:
            os.close(descriptor)
            raise FileNotFoundError(shelf.folder)
        return descriptor

    def _read(self, above: int, name: str) -> tuple[os.stat_result, Text]:
        descriptor = os.open(name, disk.READ, dir_fd=above)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return status, "unreadable"
            if (size := status.st_size) > _READ_UNSEEN:
                if size > LARGEST_SEARCHED:
                    return status, "large"
                start = os.pread(descriptor, SNIFFED, 0)
                if 0 in start and not start.startswith(MARKS):
                    return status, "binary"
            return status, self._prepared(disk.read_all(descriptor, size))
        finally:
            os.close(descriptor)

    def _prepared(self, data: bytes) -> Text:
        """Most files need no work, and telling so is far quicker than decoding them."""
        # Text in ISO-2022 is valid UTF-8 too, and is known by its escapes.
        plain = _RETURN not in data and _ESCAPE not in data
        is_text = data.find(0, 0, SNIFFED) < 0 and not data.startswith(MARKS)
        if plain and is_text and self._is_harmless(data):
            return data
        if (content := decode(data)) is None:
            return "binary"
        text = content.text
        return plain_lines(text if self._is_harmless(text.encode()) else self._masks.mask(text)).encode()
