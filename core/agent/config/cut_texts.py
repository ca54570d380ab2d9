"""Cutting a long text for the model, and the tool that gives back what was cut."""

import re

from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import both_ends, first_few
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool

OVERRUN = 1.25
"""A text is left whole up to this multiple of its limit. To fetch a few lines would cost a turn."""
_KEPT_CUTS = 8
_LONGEST_KEPT = 8 << 20
_HEADING = re.compile(r"^--- (\S{1,80})$", re.MULTILINE)


class CutTexts:
    """The latest parts that were cut out of a session's observations."""

    def __init__(self, vault: Vault) -> None:
        self._parts = vault.table("cuts")

    def cut(self, text: str, limit: int) -> str:
        """The text, or its two ends with a mark between them that says what is missing and how to get it."""
        if len(text) <= limit * OVERRUN:
            return text
        start, end = _middle(text, limit)
        dropped = text[start:end]
        first = text.count("\n", 0, start) + 1
        last = first + dropped.removesuffix("\n").count("\n")
        total = text.removesuffix("\n").count("\n") + 1
        what = f"{len(dropped):,} characters cut: lines {first:,} to {last:,} of these {total:,}"
        if headings := _HEADING.findall(dropped):
            what += f", where {first_few(headings, 8)} began"
        mark = (
            f'[… {what}. call_tool("read_cut", {{"id": {self._keep(dropped)}}}) returns them as a string …]'
        )
        head = text[:start].removesuffix("\n")
        return f"{head}\n{mark}\n{text[end:]}"

    def tool(self) -> Tool:
        """`read_cut`. Only the marks speak of it, so it costs the prompt nothing."""

        async def read_cut(id: int) -> str:
            """The text that was cut out of an observation."""
            if str(id) not in self._parts:
                raise LookupError(f"There is no cut {id}. Only the last {_KEPT_CUTS} are kept.")
            return self._parts[str(id)].decode()

        return tool(read_cut, effects="none", idempotent=True, listed=False)

    def _keep(self, part: str) -> int:
        number = max(map(int, self._parts), default=0) + 1
        self._parts[str(number)] = both_ends(part, _LONGEST_KEPT).encode()
        del self._parts[str(number - _KEPT_CUTS)]
        return number


def _middle(text: str, limit: int) -> tuple[int, int]:
    """The start and the end of what must go. They lie between lines, unless the lines are very long."""
    start = limit // 2
    end = len(text) - (limit - start)
    reach = limit // 8
    if (newline := text.rfind("\n", start - reach, start)) >= 0:
        start = newline + 1
    if (newline := text.find("\n", end - 1, end + reach)) >= 0:
        end = newline + 1
    return start, end
