"""Joins characters that a stream has cut in two."""


class SurrogateJoiner:
    """JSON writes an emoji as two UTF-16 halves, and some providers end a chunk between them."""

    def __init__(self) -> None:
        self.held = ""
        """A first half that waits for its second."""

    def feed(self, piece: str) -> str:
        """The text that is complete so far. A half with no partner passes as it is."""
        text, self.held = self.held + piece, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.held = text[:-1], text[-1]
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
