"""What a front end can ask about git: diffs, reviews and commits."""
