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
    def __init__(self, text: str, fold_case: bool) -> None:
        self._flags = re.DOTALL | (re.IGNORECASE if fold_case else 0)
        self._rules = [rule for line in reversed(text.split("\n")) if (rule := _rule(line))]
        # Most names match no rule at all, and these three tell that far quicker than the rules in turn.
        loose = {rule.pattern for rule in self._rules if not rule.anchored}
        endings = {p for p in loose if p[0] == "*" and is_literal(p[1:]) and not fold_case}
        self._endings = tuple(pattern[1:] for pattern in endings)
        self._name = self._any([translate(pattern) for pattern in loose - endings]).fullmatch
        self._path = self._any([translate(rule.pattern) for rule in self._rules if rule.anchored]).fullmatch

    def __bool__(self) -> bool:
        return bool(self._rules)

    def verdict(self, folder: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last rule that matches ignores the entry. `folder` is empty or ends in a slash."""
        if not (name.endswith(self._endings) or self._name(name) or self._path(folder + name)):
            return None
        for rule, pattern in self._compiled:
            if (is_folder or not rule.folders_only) and pattern.fullmatch(folder * rule.anchored + name):
                return rule.ignores
        return None

    @cached_property
    def _compiled(self) -> list[tuple[_Rule, re.Pattern[str]]]:
        return [(rule, re.compile(translate(rule.pattern), self._flags)) for rule in self._rules]

    def _any(self, expressions: list[str]) -> re.Pattern[str]:
        return re.compile("|".join(expressions) or "(?!)", self._flags)


@lru_cache(maxsize=1024)
def ignore_file(data: bytes, fold_case: bool = False) -> IgnoreFile:
    """The same bytes give the same object, so comparing rules is cheap."""
    return IgnoreFile(os.fsdecode(data).removeprefix("\ufeff"), fold_case)


def _rule(line: str) -> _Rule | None:
    trimmed = _TRAILING_SPACES.fullmatch(line.removesuffix("\r"))
    if trimmed is None or line.startswith("#"):
        return None
    whole = trimmed[1].removeprefix("!")
    pattern = whole.removesuffix("/")
    if not pattern.removeprefix("/"):
        return None
    return _Rule(pattern.removeprefix("/"), "/" in pattern, whole.endswith("/"), not line.startswith("!"))
