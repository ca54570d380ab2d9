"""What a confined command may touch, how a back end is told so, and the check on hooks and settings."""
