"""The file tools as the model calls them, and what the prompt says of them."""
