"""The files that hold secrets: their names, their places and their formats."""
