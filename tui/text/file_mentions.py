"""Finds what may be a file's path, with its line, in prose and in the output of tools."""

import re
from typing import NamedTuple

_MENTION = re.compile(
    r"""(?: [`"'] (?P<quoted> [^`"'\n:\#]{1,300}? ) (?= [`"'] | :\d | \#L\d )
          | (?P<bare> [\w.@+~/-]{1,300} ) )
        (?: (?: : | \#L | \( | [`"']? ,? \ \(? (?:at\ |on\ )? lines?\ ) (?P<line> \d{1,9} ) )?""",
    re.VERBOSE,
)
_BARE = re.compile(r"""[`"']""")


class FileMention(NamedTuple):
    """A word that may name a file. Only the disk can tell."""

    path: str
    line: int | None


def file_mentions(text: str) -> list[FileMention]:
    """Forms such as `a.py:3`, `a.py#L3`, `a.ts(3,1)` and `"a.py", line 3`, each once and in order."""
    # In quotes a path may hold spaces and brackets. But quotes may also hold a whole command.
    found = [*_MENTION.finditer(_BARE.sub("", text)), *_MENTION.finditer(text)]
    mentions = []
    for match in found:
        path = match["quoted"] or match["bare"].rstrip(".")
        line = int(match["line"]) if match["line"] else None
        if "." in path or "/" in path or line or match["quoted"]:
            mentions.append(FileMention(path.removeprefix("./"), line))
    return list(dict.fromkeys(mentions))
