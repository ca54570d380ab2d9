"""Taking some hunks out of a change to a file."""

import re
from collections.abc import Callable, Collection

from greenroom.core.approval import FileChange
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import plain_lines, sole_ending, split_lines
from greenroom.core.workspace.changes.diff import unified
from greenroom.core.workspace.changes.records import contents
from greenroom.core.workspace.fs.disk import Version

_HEADER = re.compile(r"^@@ -(\d+),(\d+) \+(\d+),(\d+) @@$", re.MULTILINE)


def without_hunks(
    shown: FileChange,
    left_out: Collection[int],
    before: Version,
    after: Version,
    mask: Callable[[str], str],
    encoding: Encoding | None = None,
) -> Version:
    """`after`, with the lines of `before` in place of these hunks of the diff that the user was shown.

    That diff is masked, so it only says where the lines are. Raises `ValueError` if there is any doubt of that.
    """
    doubt = f"The hunks of {shown.path} cannot be told apart. Leave out the whole file, or edit it."
    old, new = contents(before, after, encoding)
    if old is None or new is None:
        raise ValueError(doubt)
    old_masked = plain_lines(mask(old.text))
    new_masked = plain_lines(mask(new.text))
    diff = unified(old_masked, new_masked).text
    if not diff.startswith(shown.diff):
        raise ValueError(doubt)
    headers = _HEADER.findall(diff)
    if len(set(left_out)) == len(headers):
        return before
    old_lines = _lines_with_endings(_with_endings_of(new.text, old.text))
    lines = _lines_with_endings(new.text)
    # One mask may stand for several lines, as of a private key.
    if (len(old_lines), len(lines)) != (len(split_lines(old_masked)), len(split_lines(new_masked))):
        raise ValueError(doubt)
    for index in sorted(set(left_out), reverse=True):
        old_start, old_count, new_start, new_count = map(int, headers[index])
        lines[_span(new_start, new_count)] = old_lines[_span(old_start, old_count)]
    # The user has seen the text in this encoding, so it is no longer a guess.
    written = new._replace(encoding=Encoding(new.codec, "named"), strays=old.strays or new.strays)
    return Version(after.mode, written.encode("".join(lines)))


def _span(start: int, count: int) -> slice:
    """The lines that one side of a hunk's header names. An empty range names the line before it."""
    if count == 0:
        return slice(start, start)
    return slice(start - 1, start - 1 + count)


def _lines_with_endings(text: str) -> list[str]:
    if "\n" in text:
        return re.findall(r"[^\n]*\n|[^\n]+", text)
    return re.findall(r"[^\r]*\r|[^\r]+", text)


def _with_endings_of(example: str, text: str) -> str:
    """The text with the example's line ending, if the example has just one kind."""
    ending = sole_ending(example)
    if not ending or not sole_ending(text):
        return text
    return plain_lines(text).replace("\n", ending)
