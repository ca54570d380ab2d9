"""The files of a workspace: the tools, the changeset behind them, the index, and undo."""
