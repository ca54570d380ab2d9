"""Where the workbench gets what it shows: the live engine, or a recording."""
