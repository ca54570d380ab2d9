"""The list of a workspace's files, kept in step with the disk."""
