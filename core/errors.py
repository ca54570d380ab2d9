"""Errors whose message is written for the user."""


class GreenroomError(Exception):
    """Names a cause and what to do about it. A front end shows the message, never a traceback."""


class ConfigurationError(GreenroomError, ValueError):
    """An option or a setting is wrong."""


class SessionError(GreenroomError):
    """A session cannot be opened, written, or carried on as asked."""
