"""The command line. It is on the way to the first paint, so each command imports its own work late."""

from greenroom.tui.cli import doctor, managing, serving, working
from greenroom.tui.cli.group import main

__all__ = ["doctor", "main", "managing", "serving", "working"]
