"""The prompt, with its history and completion."""
