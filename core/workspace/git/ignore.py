"""The rules of one ignore file."""

import os
import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from greenroom.core.workspace.git.wildcards import is_literal, translate

_TRAILING_SPACES = re.compile(r"((?:\\.|[^\\])*?) *", re.DOTALL)


class _Rule(NamedTuple):
    pattern: str
    anchored: bool
    folders_only: bool
    ignores: bool


class IgnoreFile:
    """The rules of a `.gitignore` file, or of another in that format."""

    def __init__(self, text: str, fold_case: bool) -> None:
        self._flags = re.DOTALL
        if fold_case:
            self._flags |= re.IGNORECASE
        self._rules = list(filter(None, map(_parse_rule, reversed(text.split("\n")))))
        """The last one first, since that wins."""
        # Most names match no rule at all, and three joint tests tell that far quicker than the rules in turn.
        for_paths = {rule.pattern for rule in self._rules if rule.anchored}
        for_names = {rule.pattern for rule in self._rules if not rule.anchored}
        for_endings = set()
        if not fold_case:
            for_endings = {pattern for pattern in for_names if pattern[0] == "*" and is_literal(pattern[1:])}
        self._endings = tuple(pattern[1:] for pattern in for_endings)
        self._match_name = self._any_of(for_names - for_endings).fullmatch
        self._match_path = self._any_of(for_paths).fullmatch

    def __bool__(self) -> bool:
        return bool(self._rules)

    def verdict(self, folder: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last rule that matches ignores the entry. `folder` is empty or ends in a slash."""
        if not (name.endswith(self._endings) or self._match_name(name) or self._match_path(folder + name)):
            return None
        for rule, pattern in self._compiled:
            if rule.folders_only and not is_folder:
                continue
            subject = folder + name if rule.anchored else name
            if pattern.fullmatch(subject):
                return rule.ignores
        return None

    @cached_property
    def _compiled(self) -> list[tuple[_Rule, re.Pattern[str]]]:
        return [(rule, re.compile(translate(rule.pattern), self._flags)) for rule in self._rules]

    def _any_of(self, patterns: set[str]) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, patterns)) or "(?!)", self._flags)


@lru_cache(maxsize=1024)
def ignore_file(data: bytes, fold_case: bool = False) -> IgnoreFile:
    """The rules in a file's bytes. The same bytes give the same object, so comparing is cheap."""
    return IgnoreFile(os.fsdecode(data).removeprefix("\ufeff"), fold_case)


def _parse_rule(line: str) -> _Rule | None:
    trimmed = _TRAILING_SPACES.fullmatch(line.removesuffix("\r"))
    if trimmed is None or line.startswith("#"):
        return None
    whole = trimmed[1].removeprefix("!")
    pattern = whole.removesuffix("/")
    if not pattern.removeprefix("/"):
        return None
    return _Rule(
        pattern.removeprefix("/"),
        anchored="/" in pattern,
        folders_only=whole.endswith("/"),
        ignores=not line.startswith("!"),
    )
