"""The dialog that connects a model: on a first run, and with /connect."""
