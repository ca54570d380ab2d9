"""Text that the workbench and the command line both produce."""
