"""Pictures for a model to see: what one is, and how one is made of a file or of bytes."""
