"""The dialogs of `/commit` and `/review`."""
