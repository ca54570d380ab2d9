"""Which changes to a repository's git config may stand without approval.

They are the settings that can neither run a program nor send data elsewhere: what `git init` and following a
branch write, and the preferences that people commonly set. Only the form in which git itself writes them passes.
"""

import re

_BRANCH_NAME = rb"""([^\0-\ "\\]|\\")+"""
"""A branch's name as git's config spells it. It can end neither the quotes nor the line."""
_WORD = rb"([\w-][\w.-]*|\.)"
_TEXT = rb"""[^\0-\x1f"\\]+"""

_HARMLESS = {
    rb"core": rb"bare = false|(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode"
    rb"|symlinks|autocrlf|eol|quotepath) = %b" % _WORD,
    rb'branch "%b"' % _BRANCH_NAME: rb'rebase = true|remote = %b|(merge|vscode-merge-base) = (%b|"%b")'
    % (_WORD, _BRANCH_NAME, _BRANCH_NAME),
    rb"user": rb"(name|email) = %b" % _TEXT,
    rb"pull": rb"(rebase|ff) = (true|false|only|merges)",
    rb"push": rb"default = (simple|current|upstream|nothing)|autosetupremote = (true|false)",
    rb"fetch": rb"prune = (true|false)",
    rb"rebase": rb"(autostash|autosquash) = (true|false)",
    rb"rerere": rb"enabled = (true|false)",
    rb"merge": rb"(conflictstyle|ff) = %b" % _WORD,
    rb"diff": rb"(algorithm|renames|colormoved) = %b" % _WORD,
    rb"color|advice": rb"\w+ = %b" % _WORD,
}
"""For each section's header, the lines that may come and go in it."""


def differs_harmlessly(before: bytes, after: bytes) -> bool:
    """Whether every line that was added, removed or moved to another section is harmless."""
    changed = _lines_by_section(before) ^ _lines_by_section(after)
    return all(_is_harmless(header, line) for header, line in changed)


def _lines_by_section(config: bytes) -> set[tuple[bytes, bytes]]:
    """Each line with the header that it stands under. A header stands under itself."""
    lines = set()
    header = b""
    # A backslash continues a value, so the next line is no setting of its own.
    for line in re.split(rb"(?<!\\)(?<!\\\r)\n", config):
        line = line.strip()
        if line.startswith(b"["):
            header = line
        if line:
            lines.add((header, line))
    return lines


def _is_harmless(header: bytes, line: bytes) -> bool:
    for section, settings in _HARMLESS.items():
        if re.fullmatch(rb"\[(%b)\]" % section, header):
            return line == header or re.fullmatch(settings, line, re.IGNORECASE) is not None
    return False
