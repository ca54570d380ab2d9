"""The panes of the main screen. Each builds its state from the session's log, and from nothing else."""
