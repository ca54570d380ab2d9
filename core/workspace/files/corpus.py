"""The searchable text of files, masked, and cached for as long as a run lasts."""

import errno
import os
import stat
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from greenroom.core.workspace.files import disk
from greenroom.core.workspace.files.content import MARKS, SNIFFED, decode, plain_lines
from greenroom.core.workspace.files.disk import MIB, Signature, Version
from greenroom.core.workspace.files.index import Listing
from greenroom.core.workspace.files.paths import native
from greenroom.core.workspace.files.scan import Folder
from greenroom.core.workspace.files.work import Stopped
from greenroom.core.workspace.private_keys import SIGN
from greenroom.core.workspace.secrets import Secrets, is_secret_file
from greenroom.core.workspace.sieve import Sieve, sieve_for_none

LARGEST_SEARCHED = 5 * MIB
_CACHED_BYTES = 256 * MIB
_READ_UNSEEN = 256 * 1024
_RETURN = ord("\r")

Skipped = Literal["binary", "large", "secret", "unreadable", "link"]
Text = bytes | Skipped
"""UTF-8 with plain line endings, or the reason why there is none."""
_Cache = dict[str, tuple[object, Signature | None, Text]]
"""An entry holds while its folder's listing is the current one, or else while the signature is the same."""


class Corpus:
    def __init__(self, root: str, secrets: Secrets) -> None:
        self._root, self._secrets = root, secrets
        self._values: tuple[str, ...] | None = None
        self._is_harmless: Sieve = lambda _: False
        self._cache: _Cache = {}
        self._size = 0

    def release(self) -> None:
        self._cache, self._size = {}, 0

    def texts(
        self,
        listing: Listing,
        overlay: Mapping[str, Version | None],
        wanted: Callable[[str], object] | None,
        stop: threading.Event,
    ) -> Iterator[tuple[str, Text]]:
        self._learn_secrets()
        cache = self._cache
        for folder in listing.folders.values():
            descriptor = None
            try:
                for path in filter(wanted, folder.files) if wanted else folder.files:
                    entry = cache.get(path)
                    if entry and entry[0] is folder.token:
                        text = entry[2]
                    elif stop.is_set():
                        raise Stopped
                    elif staged := overlay.get(path):
                        text = self.text_of(path, staged)
                    else:
                        try:
                            descriptor = descriptor or self._reopen(folder)
                            text = self._load(cache, folder, descriptor, path)
                        except OSError as error:
                            text = "link" if error.errno == errno.ELOOP else "unreadable"
                    yield path, text
            finally:
                if descriptor:
                    os.close(descriptor)

    def text_of(self, path: str, version: Version) -> Text:
        self._learn_secrets()
        if version.is_link or is_secret_file(path):
            return "link" if version.is_link else "secret"
        return "large" if len(version.data) > LARGEST_SEARCHED else self._prepared(version.data)

    def _learn_secrets(self) -> None:
        if (values := self._secrets.values()) != self._values:
            self._is_harmless, self._values = sieve_for_none([SIGN, *values]), values
            self.release()

    def _reopen(self, folder: Folder) -> int:
        """Being the very folder that was listed is as safe as a walk from the root, and quicker."""
        descriptor = os.open(os.path.join(self._root, native(folder.path)), os.O_RDONLY | os.O_DIRECTORY)
        if disk.inode(descriptor) != folder.inode:
            os.close(descriptor)
            raise FileNotFoundError(folder.path)
        return descriptor

    def _load(self, cache: _Cache, folder: Folder, above: int, path: str) -> Text:
        name, old = disk.leaf(path), cache.get(path)
        if old and old[1] == disk.signature(status := os.stat(name, dir_fd=above, follow_symlinks=False)):
            text = old[2]
        elif is_secret_file(name):
            return "secret"
        else:
            descriptor = os.open(name, disk.READ, dir_fd=above)
            try:
                status = os.fstat(descriptor)
                text = self._read(descriptor, status)
            finally:
                os.close(descriptor)
        size = self._size + len(text) - (len(old[2]) if old else 0)
        if size <= _CACHED_BYTES:
            # A file with other hard links can change without a sign in this folder.
            voucher = folder.token if folder.watched and status.st_nlink == 1 else None
            cache[path] = voucher, disk.signature(status) if disk.settled(status) else None, text
            self._size = size
        return text

    def _read(self, descriptor: int, status: os.stat_result) -> Text:
        if status.st_size > LARGEST_SEARCHED or not stat.S_ISREG(status.st_mode):
            return "large" if status.st_size > LARGEST_SEARCHED else "unreadable"
        if status.st_size > _READ_UNSEEN:
            start = os.pread(descriptor, SNIFFED, 0)
            if 0 in start and not start.startswith(MARKS):
                return "binary"
        return self._prepared(disk.read_all(descriptor, status.st_size))

    def _prepared(self, data: bytes) -> Text:
        """Most files need no work, and telling so is far quicker than decoding them."""
        plain = _RETURN not in data and data.find(0, 0, SNIFFED) < 0 and not data.startswith(MARKS)
        if plain and self._is_harmless(data):
            return data
        content = decode(data)
        return plain_lines(self._secrets.mask(content.text)).encode() if content else "binary"
