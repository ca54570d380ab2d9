"""The one message that flows from the screen's parts to its commands."""

from textual.message import Message


class Wanted(Message):
    """A pane or the prompt asks for something beyond itself: a command by name, with its arguments."""

    def __init__(self, command: str, *arguments: object) -> None:
        super().__init__()
        self.command, self.arguments = command, arguments
