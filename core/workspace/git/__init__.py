"""What Greenroom reads of a git repository, without running git."""
