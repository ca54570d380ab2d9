"""Parsing source files, for syntax checks and outlines."""
