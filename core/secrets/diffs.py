"""Finding secrets in git's diff of a secret file. They may be old ones that no file holds any more."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from greenroom.core.secrets.files.file_names import is_env_file, is_secret_file
from greenroom.core.secrets.files.formats import assignments, possible_values
from greenroom.core.secrets.shapes import SecretSpan
from greenroom.core.secrets.variables import is_secret

SIGN = "diff --git "
"""A text without this holds no diff."""

_HEADER = re.compile(rf"{SIGN}([^\n]*+)(\n?)")
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_LINE_NUMBER = re.compile(r" *\d+[:\t-]")
_FILE_DETAIL = re.compile(r"index |(?:old|new|deleted) |(?:dis)?similarity |(?:rename|copy) |[-+ ]")
"""What may come before the first hunk. Changed lines may too, if a filter has dropped the hunk's header."""
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_LONGEST_DIFF = 1 << 16
"""A stream keeps an unfinished diff and reads it again with each chunk, so its length has a limit."""


class _FileDiff(NamedTuple):
    """The part of a text that is the diff of one secret file."""

    file_name: str
    start: int
    body_start: int
    end: int
    may_continue: bool


class _DiffReader:
    """Follows the lines of one file's diff, and counts those of each hunk to tell where it ends."""

    def __init__(self) -> None:
        self._has_hunk = False
        self._has_markers = False
        self._old_lines_left = 0
        self._new_lines_left = 0

    def accepts(self, line: str) -> bool:
        """Take the next line, and say whether it still belongs to the diff."""
        if header := _HUNK_HEADER.match(line):
            self._has_hunk = True
            self._old_lines_left = int(header[1] or 1)
            self._new_lines_left = int(header[2] or 1)
            return True
        if not self._has_hunk:
            return _FILE_DETAIL.match(line) is not None
        if line.startswith("\\ "):  # "No newline at end of file"
            return True
        if self._old_lines_left <= 0 and self._new_lines_left <= 0:
            return False
        if line.startswith(("+", "-")):
            self._has_markers = True
        # A line with no marker shows that the diff was cut short, unless it is a word diff, which has none.
        is_unmarked = bool(line.strip()) and not line.startswith(("+", "-", " "))
        if is_unmarked and (self._has_markers or line.startswith("commit ")):
            return False
        if not line.startswith("+"):
            self._old_lines_left -= 1
        if not line.startswith("-"):
            self._new_lines_left -= 1
        return True


def find(text: str) -> Iterator[SecretSpan]:
    """The secret-named values in each diff of a secret file."""
    for diff in _diffs_of_secret_files(text):
        is_variable = is_env_file(diff.file_name)
        for assignment in assignments(text, diff.body_start, diff.end):
            name = assignment["name"].lstrip("-")
            value = possible_values(assignment)[0]
            if is_secret(name, value, is_variable=is_variable):
                start = text.index(value, assignment.start("value"))
                yield SecretSpan(start, start + len(value), name)


def unfinished_diff_start(text: str) -> int | None:
    """Where the diff of a secret file starts that more text could add to, if there is one."""
    return next((diff.start for diff in _diffs_of_secret_files(text) if diff.may_continue), None)


def _diffs_of_secret_files(text: str) -> Iterator[_FileDiff]:
    if SIGN not in text:
        return
    for header in _HEADER.finditer(text):
        path = header[1].rstrip('"\r').rpartition(" ")[2]
        if not header[2] or not is_secret_file(path):
            continue
        start = text.rfind("\n", 0, header.start()) + 1
        limit = header.end() + _LONGEST_DIFF
        end = _end_of_diff(text, header.end(), limit, margin=text[start : header.start()])
        may_continue = len(text) < limit and text.find("\n", end) < 0
        yield _FileDiff(path.rpartition("/")[2], start, header.end(), end, may_continue)


def _end_of_diff(text: str, start: int, limit: int, margin: str) -> int:
    """`margin` is what stands before the header on its line, such as the bars of `git log --graph`."""
    is_numbered = _LINE_NUMBER.fullmatch(margin) is not None
    reader = _DiffReader()
    end = start
    for match in _LINE.finditer(text, start, limit):
        line = match[0]
        margin_width = len(margin)
        if is_numbered and (number := _LINE_NUMBER.match(line)):
            margin_width = number.end()
        if SIGN in line or not reader.accepts(line[margin_width:]):
            break
        end = match.end()
    return end
