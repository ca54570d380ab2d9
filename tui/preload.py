"""Imports all that the workbench needs after its first paint. The app imports this module on one thread.

Two threads that import at once can fail with a `_DeadlockError`: one takes a package and then wants its
submodule, while the other holds that submodule and waits for the package. So whatever a painter's thread or the
screen's would import on first use is named here, and no source starts until this has been loaded. What is left
is one Pygments lexer for each language, whose package is loaded by then.
"""

import pygments.lexers
import rapidfuzz.distance
import rapidfuzz.process

import greenroom.tui.commands.dispatch
import greenroom.tui.panes.markdown

__all__ = ["greenroom", "pygments", "rapidfuzz"]
