"""The ports that jobs listen on: finding them, and opening them on the user's loopback."""
