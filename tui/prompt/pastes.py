"""Short tags that stand for long text in the draft, which would be slow to wrap on the screen's loop."""

import re

from greenroom.core.text.strings import counted

_LONGEST_SHOWN = 10_000

TAG = re.compile(r"⟦text \d+: [\d,]+ \w+⟧")


class Pastes:
    """The long texts that have been in the draft, by their tags."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def folded(self, text: str) -> str:
        if len(text) <= _LONGEST_SHOWN:
            return text
        text = self.unfolded(text)
        lines = text.rstrip("\n").count("\n") + 1
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        known = (tag for tag, kept in self._texts.items() if kept == text)
        tag = next(known, f"⟦text {len(self._texts) + 1}: {size}⟧")
        self._texts[tag] = text
        return tag

    def unfolded(self, draft: str) -> str:
        return TAG.sub(lambda tag: self._texts.get(tag[0], tag[0]), draft)
