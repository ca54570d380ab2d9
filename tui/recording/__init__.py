"""Sessions played back in the workbench, and exported to files."""
