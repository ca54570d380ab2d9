"""The searchable text of files, masked and cached.

Known secrets are masked as a file is read. Looking for the shapes of others takes five times as long, so that
waits until a search may match the text. Until then, a text is "partly masked".
"""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from greenroom.core.secrets.files.file_names import is_secret_file, suspects
from greenroom.core.secrets.masks import Masks
from greenroom.core.text.content import MARKS, SNIFFED, decode, plain_lines
from greenroom.core.text.prefilter import prefilter_for_none
from greenroom.core.text.strings import native
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Signature, Version, settled, signature

LARGEST_SEARCHED = 5 * MIB
_READ_WITHOUT_SNIFFING = 256 * 1024
_ESCAPE = 0x1B
_RETURN = ord("\r")

SkipReason = Literal["binary", "large", "secret", "unreadable", "link"]
FileText = bytes | SkipReason
"""UTF-8 with plain line endings, or the reason why there is none."""


class FileBatch(NamedTuple):
    """Some files of one folder: the unit in which a search is read, cached and handed to a process."""

    folder: str
    inode: tuple[int, int] | None
    serial: int
    """A number that changes whenever any of the files does, or 0 if there is none."""
    paths: Sequence[str]


_CacheEntry = tuple[int | None, Signature | None, FileText]
"""A serial, a signature and a text. It holds while its batch has that serial, or else its file that signature."""


class Corpus:
    """Reads a workspace's files for searching, and keeps at most `cache_bytes` of their text."""

    def __init__(self, root: str, masks: Masks, cache_bytes: int) -> None:
        self._root = root
        self._masks = masks
        self._bytes_left = cache_bytes
        self._has_no_known_secret = prefilter_for_none(masks.signs_without_shapes())
        self._cache: dict[str, _CacheEntry] = {}
        self._fully_masked: dict[str, tuple[bytes, bytes]] = {}
        """A cached text, and the same with its shapes masked."""

    def mask_shapes(self, lines: bytes) -> bytes:
        """Finish masking any whole lines of a partly masked text. No shape spans two lines."""
        if self._masks.may_hold_any(lines):
            return self._masks.mask(lines.decode()).encode()
        return lines

    def fully_masked(self, path: str, text: bytes) -> bytes:
        """`mask_shapes` for all of a file's text, cached for as long as that text is."""
        known = self._fully_masked.get(path)
        if known and known[0] is text:
            return known[1]
        masked = self.mask_shapes(text)
        entry = self._cache.get(path)
        if entry and entry[2] is text:
            self._fully_masked[path] = text, masked
        return masked

    def texts(self, batch: FileBatch) -> Iterator[tuple[str, FileText]]:
        """Each path with its fully masked text."""
        for path, text in self.partly_masked(batch):
            if isinstance(text, bytes):
                text = self.fully_masked(path, text)
            yield path, text

    def partly_masked(self, batch: FileBatch) -> Iterable[tuple[str, FileText]]:
        """These texts are only for prefilters. What is searched or shown must first have its shapes masked."""
        cache = self._cache
        serial = batch.serial
        known = []
        for path in batch.paths:
            entry = cache.get(path)
            if not entry or entry[0] != serial:
                return self._load(batch)
            known.append((path, entry[2]))
        return known

    def text_of(self, path: str, version: Version) -> FileText:
        """The fully masked text of a file that has been read already, or is staged."""
        if version.is_link:
            return "link"
        if is_secret_file(path):
            return "secret"
        if len(version.data) > LARGEST_SEARCHED:
            return "large"
        text = self._prepare(version.data)
        if isinstance(text, str):
            return text
        return self.mask_shapes(text)

    def _load(self, batch: FileBatch) -> Iterator[tuple[str, FileText]]:
        """Read what is not cached. A first search's time goes here, so the folder is opened only once."""
        try:
            folder = self._open_folder(batch)
        except OSError:
            yield from ((path, "unreadable") for path in batch.paths)
            return
        try:
            names = disk.leaves(batch.folder, batch.paths)
            secret_names = {name for name in suspects(names) if is_secret_file(f"{batch.folder}/{name}")}
            now = time.time_ns()
            for path, name in zip(batch.paths, names, strict=True):
                if name in secret_names:
                    yield path, "secret"
                else:
                    yield path, self._load_file(path, folder, name, batch.serial, now)
        finally:
            os.close(folder)

    def _load_file(self, path: str, folder: int, name: str, serial: int, now: int) -> FileText:
        old = self._cache.get(path)
        if old and old[0] == serial:
            return old[2]
        text = None
        try:
            if old:
                status = os.lstat(name, dir_fd=folder)
                if old[1] == signature(status):
                    text = old[2]
            if text is None:
                status, text = self._read(folder, name)
        except OSError as error:
            if error.errno == errno.ELOOP:
                return "link"
            return "unreadable"

        growth = len(text)
        if old:
            growth -= len(old[2])
        if growth <= self._bytes_left:
            self._bytes_left -= growth
            trusted_serial = trusted_signature = None
            # A file with other hard links can change without a sign in this folder.
            if serial and status.st_nlink == 1:
                trusted_serial = serial
            if settled(status, now):
                trusted_signature = signature(status)
            self._cache[path] = trusted_serial, trusted_signature, text
        return text

    def _open_folder(self, batch: FileBatch) -> int:
        """Checking that it is the very folder that was listed is as safe as a walk from the root, and quicker."""
        descriptor = os.open(os.path.join(self._root, native(batch.folder)), os.O_RDONLY | os.O_DIRECTORY)
        if disk.inode(descriptor) != batch.inode:
            os.close(descriptor)
            raise FileNotFoundError(batch.folder)
        return descriptor

    def _read(self, folder: int, name: str) -> tuple[os.stat_result, FileText]:
        descriptor = os.open(name, disk.READ, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return status, "unreadable"
            size = status.st_size
            if size > _READ_WITHOUT_SNIFFING:
                if size > LARGEST_SEARCHED:
                    return status, "large"
                start = os.pread(descriptor, SNIFFED, 0)
                if 0 in start and not start.startswith(MARKS):
                    return status, "binary"
            return status, self._prepare(disk.read_all(descriptor, size))
        finally:
            os.close(descriptor)

    def _prepare(self, data: bytes) -> FileText:
        """A file's partly masked text. Most need no work, and telling so is far quicker than decoding them."""
        # Text in ISO-2022 is valid UTF-8 too, and is known by its escapes.
        plain = _RETURN not in data and _ESCAPE not in data
        is_text = data.find(0, 0, SNIFFED) < 0 and not data.startswith(MARKS)
        if plain and is_text and self._has_no_known_secret(data):
            return data
        content = decode(data)
        if content is None:
            return "binary"
        text = content.text
        if not self._has_no_known_secret(text.encode()):
            text = self._masks.mask(text)
        return plain_lines(text).encode()
