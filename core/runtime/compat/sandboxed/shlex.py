"""`split`, `quote` and `join` of CPython's `shlex`, in POSIX mode."""

import re

_PIECE = r"""(?s)(?P<space>[ \t\r\n]+)|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|\\(?P<escaped>.)|"""


def split(s, comments=False, posix=True):
    if not posix:
        raise NotImplementedError("shlex.split has only its POSIX mode here.")
    comment = ""
    if comments:
        comment = r"(?P<comment>#[^\n]*\n?)|"
    words = []
    word = None
    for piece in re.finditer(f"{_PIECE}{comment}(?P<plain>.)", s):
        kind = piece.lastgroup
        text = piece[kind]
        if kind in ("space", "comment"):
            if word is not None:
                words.append(word)
            word = None
        elif kind == "plain" and text == "\\":
            raise ValueError("No escaped character")
        elif kind == "plain" and text in "'\"":
            raise ValueError("No closing quotation")
        elif kind == "double":
            word = (word or "") + re.sub(r'\\(["\\])', r"\1", text)
        else:
            word = (word or "") + text
    if word is not None:
        words.append(word)
    return words


def quote(s):
    if re.fullmatch(r"[A-Za-z0-9_@%+=:,./-]+", s):
        return s
    return "'" + s.replace("'", "'\"'\"'") + "'"


def join(split_command):
    return " ".join([quote(word) for word in split_command])
