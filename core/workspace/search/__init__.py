"""Finding files by a glob, and lines by a regular expression."""
