"""Finding secrets, and masking them."""
