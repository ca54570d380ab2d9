"""The panes. Each takes the entries that it cares about, and holds nothing that the log cannot rebuild."""
