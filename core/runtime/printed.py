"""Printed output of any length, in bounded memory."""

from msgspec import Struct

from greenroom.core.text.strings import cut_mark


class Printed(Struct):
    """Keeps the first and the last `limit / 2` characters."""

    limit: int
    head: str = ""
    tail: str = ""
    length: int = 0

    def add(self, text: str) -> None:
        self.length += len(text)
        room = self.limit // 2 - len(self.head)
        self.head += text[:room]
        self.tail = (self.tail + text[room:])[-(self.limit - self.limit // 2) :]

    def __str__(self) -> str:
        cut = self.length - len(self.head) - len(self.tail)
        if not cut:
            return self.head + self.tail
        return f"{self.head}\n{cut_mark(cut)}\n{self.tail}"
