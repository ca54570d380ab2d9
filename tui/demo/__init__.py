"""`greenroom demo`: one task in a scratch project, with a scripted model and the real engine."""

from greenroom.tui.demo.run import run_demo

__all__ = ["run_demo"]
