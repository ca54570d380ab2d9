"""Reading and writing files without leaving the workspace."""
