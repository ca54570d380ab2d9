"""Staged edits: making them, describing them and applying them."""
