"""Running one script: its calls, their approval, its journal and its result."""
