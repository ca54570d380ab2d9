"""Planning and carrying out an undo, a redo or a restore."""
