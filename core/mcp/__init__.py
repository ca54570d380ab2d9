"""The Model Context Protocol. Only `link` and `server` import its SDK, which is slow to load."""
