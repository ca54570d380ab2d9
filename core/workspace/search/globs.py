"""Matching the paths of the index against a glob."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from greenroom.core.text.strings import composed
from greenroom.core.workspace.git.wildcards import translate

_MAX_ALTERNATIVES = 1000
_MAX_LENGTH = 4096
_WILD = re.compile(r"[*?\[\]{}\\\x80-\U0010ffff]")
"""What a plain comparison cannot match. A character beyond ASCII may be stored in another Unicode form."""


class Glob:
    """A compiled glob for the paths below the folder `top`."""

    def __init__(self, pattern: str, top: str, *, anywhere: bool = False) -> None:
        """With `anywhere`, a pattern without a slash matches names at any depth."""
        import bracex

        if not pattern or len(pattern) > _MAX_LENGTH:
            raise ValueError("The glob is empty or too long. Give one such as '**/*.py'.")
        pattern = composed(pattern)
        try:
            options = bracex.expand(pattern, keep_escapes=True, limit=_MAX_ALTERNATIVES)
        except bracex.ExpansionLimitException:
            raise ValueError(f"The glob has over {_MAX_ALTERNATIVES:,} alternatives. Use a star.") from None
        # Project templates have braces in their names.
        options = [re.sub(r"^(\./)+", "", option) for option in dict.fromkeys([*options, pattern])]
        if any(option.startswith("/") or ".." in option.split("/") for option in options):
            raise PermissionError(
                f"The glob {pattern!r} leaves its folder. Make it relative, and name the folder with 'path'."
            )
        options = [_in_full(option, anywhere) for option in options]
        prefix = ""
        if top:
            prefix = top + "/"
        either = "|".join(translate(option, lenient=True) for option in options)
        self._matches = re.compile(f"{re.escape(composed(prefix))}(?:{either})", re.DOTALL).fullmatch
        self._start = prefix + min((_WILD.split(option)[0] for option in options), key=len)
        if not all((prefix + option).startswith(self._start) for option in options):
            self._start = prefix
        self._ends = tuple(_WILD.split(option)[-1].lstrip("/") for option in options)

    def matches(self, path: str) -> bool:
        return self._matches(composed(path)) is not None

    def select(self, paths: Sequence[str]) -> list[str]:
        """Those that match, of sorted paths. Plain comparisons rule out most before the expression runs."""
        first = bisect_left(paths, self._start)
        last = bisect_left(paths, self._start + "\U0010ffff")
        return [path for path in paths[first:last] if path.endswith(self._ends) and self.matches(path)]


def _in_full(pattern: str, anywhere: bool) -> str:
    """The pattern with the `**` that it implies."""
    if pattern.endswith("/"):
        return f"{pattern}**"
    if anywhere and "/" not in pattern:
        return f"**/{pattern}"
    return pattern
