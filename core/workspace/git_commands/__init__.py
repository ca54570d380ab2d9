"""Running git for the user: its status, diffs and commits. The `git` package only reads its files."""
