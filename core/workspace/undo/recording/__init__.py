"""Working out what a command or a job did to files, for the log."""
