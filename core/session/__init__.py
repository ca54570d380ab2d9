"""The log of a conversation, and all that is kept with it."""
