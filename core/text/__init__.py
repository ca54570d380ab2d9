"""Plain text: decoding it, cutting it, and wording it for people and models."""
