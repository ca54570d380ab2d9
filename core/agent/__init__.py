"""The CodeAct loop and what surrounds it."""
