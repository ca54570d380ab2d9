"""Connecting a model from inside the workbench: on a first run, and with /connect."""

from greenroom.tui.first_run.connecting import connect

__all__ = ["connect"]
