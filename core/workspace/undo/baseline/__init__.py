"""A running copy of the workspace, from which undo gets what a command changed."""
