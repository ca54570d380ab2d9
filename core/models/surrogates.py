"""Joins characters that a stream has cut in two."""


class SurrogateJoiner:
    """Rejoins surrogate pairs in a stream of text.

    JSON writes an emoji as two UTF-16 halves, and some providers end a chunk between them.
    """

    def __init__(self) -> None:
        self.held = ""
        """A first half that waits for its second."""

    def feed(self, piece: str) -> str:
        """The text that is complete so far. A half with no partner passes as it is."""
        text = self.held + piece
        self.held = ""
        if "\ud800" <= text[-1:] <= "\udbff":
            self.held = text[-1]
            text = text[:-1]
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
