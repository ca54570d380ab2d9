"""What writes the replies."""
