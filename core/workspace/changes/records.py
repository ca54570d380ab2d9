"""Describing a change for a reviewer, and keeping the versions that it names."""

import os
import stat
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from greenroom.core.approval import FileChange
from greenroom.core.session.vault import Vault
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode, plain_lines, sole_ending
from greenroom.core.text.strings import counted, printable
from greenroom.core.workspace.changes.diff import Diff, unified
from greenroom.core.workspace.fs.disk import Version, name_of

LONGEST_DIFF = 2_000_000
_ENDINGS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR", "": "mixed"}


class FileRecords:
    """What a session's vault holds about files, beside staged edits."""

    def __init__(self, vault: Vault) -> None:
        self.reads = vault.table("files.reads")
        """By path, the digest of the content on disk that the model knows."""
        self.contents = vault.table("files.contents")
        """By digest, the compressed data of each version that a change names."""
        self.folders = vault.table("files.folders")
        """The folders that the session made. Undo removes them once they are empty."""
        self.replaced = vault.table("files.replaced")
        """Paths that came to name another file. Undo must not write through that file's hard links."""

    def keep(self, packed: Mapping[str, bytes]) -> None:
        self.contents.update({key: data for key, data in packed.items() if key not in self.contents})

    def note(self, folders: Iterable[str], replaced: Iterable[str]) -> None:
        self.folders.update(dict.fromkeys(folders, b""))
        self.replaced.update(dict.fromkeys(replaced, b""))


def pack(*versions: Version | None) -> dict[str, bytes]:
    """The compressed data of the versions, by digest."""
    return {version.digest: zlib.compress(version.data, 1) for version in versions if version}


def digest_in(name: str) -> str:
    """The digest in a version's name, as `name_of` gives it."""
    return name.partition(":")[2]


def unpack(name: str, packed: Mapping[str, bytes]) -> Version | None:
    """The version that has this name, from what `pack` gave."""
    if not name:
        return None
    return Version(int(name.partition(":")[0], 8), zlib.decompress(packed[digest_in(name)]))


def describe(
    path: str,
    before: Version | None,
    after: Version | None,
    mask: Callable[[str], str],
    *,
    private: bool,
    origin: Version | None = None,
    longest: int = LONGEST_DIFF,
    encoding: Encoding | None = None,
) -> FileChange:
    """One file's change, with its diff and notes for a reviewer.

    `private` withholds the text. A moved file is compared with its `origin`. `encoding` is the one in which
    `after` was written, where that is known.
    """
    base = before or origin
    old, new = contents(base, after, encoding)
    diff = Diff("", 0, 0)
    notes = []
    if base and after and base.data == after.data:
        pass
    elif private:
        notes.append("The text of a secret file is not shown.")
    elif old is None or new is None:
        sizes = " to ".join(counted(len(version.data), "byte") for version in (base, after) if version)
        notes.append(f"A binary file: {sizes}.")
    else:
        notes += _format_notes(old, new, both_exist=bool(base and after))
        diff = unified(plain_lines(mask(old.text)), plain_lines(mask(new.text)))
    if len(diff.text) > longest:
        notes.append("The diff is too long to show whole.")
        diff = diff._replace(text=diff.text[: diff.text.rfind("\n", 0, longest) + 1])
    if any(version and version.is_link for version in (base, after)):
        notes.append("A symbolic link.")
    elif base and after and base.mode != after.mode:
        notes.append(f"Its mode changes from {stat.S_IMODE(base.mode):o} to {stat.S_IMODE(after.mode):o}.")
    return FileChange(
        path=path,
        kind=_kind(before, after),
        before=name_of(before),
        after=name_of(after),
        added=diff.added,
        removed=diff.removed,
        diff=diff.text,
        warning=" ".join(notes),
    )


def _format_notes(old: Content, new: Content, *, both_exist: bool) -> list[str]:
    """What a diff does not show: line endings and encodings."""
    notes = []
    old_ending = sole_ending(old.text)
    new_ending = sole_ending(new.text)
    if old_ending != new_ending and "\n" in old.lines and "\n" in new.lines:
        notes.append(f"Its line endings change from {_ENDINGS[old_ending]} to {_ENDINGS[new_ending]}.")
    if both_exist and (old.codec, old.mark) != (new.codec, new.mark):
        notes.append(f"Its encoding changes from {_encoding(old)} to {_encoding(new)}.")
    elif new.codec != "utf-8" and new.guessed:
        notes.append(f"Shown as {new.codec}, which is a guess.")
    elif new.codec != "utf-8":
        notes.append(f"In {new.codec}.")
    return notes


def _kind(before: Version | None, after: Version | None) -> Literal["added", "deleted", "modified"]:
    if before is None:
        return "added"
    if after is None:
        return "deleted"
    return "modified"


def contents(
    before: Version | None, after: Version | None, encoding: Encoding | None
) -> tuple[Content | None, Content | None]:
    """Both versions as text, in one encoding if either is a guess. Otherwise unchanged lines could differ."""
    old = _content(before, encoding)
    new = _content(after, encoding)
    if encoding is None and old and new and "utf-8" not in (old.codec, new.codec):
        if new.guessed:
            new = _content(after, old.encoding)
        elif old.guessed:
            old = _content(before, new.encoding)
    return old, new


def _content(version: Version | None, encoding: Encoding | None) -> Content | None:
    if version is None:
        return Content("")
    if version.is_link:
        return Content(printable(os.fsdecode(version.data)) + "\n")
    return decode(version.data, encoding)


def _encoding(content: Content) -> str:
    return f"{content.codec} with a byte order mark" if content.mark else content.codec
