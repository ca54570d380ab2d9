"""Runs the workbench on the live engine, in the user's terminal."""

import io
import logging

from greenroom.tui.app import Workbench
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.terminal import interpreter_pauses
from greenroom.tui.terminal.stray_output import stray_output_hidden


def run_workbench(source: LiveSource) -> Workbench:
    """Returns the app once it has ended. What was logged meanwhile is printed then."""
    interpreter_pauses.tune()
    logged = io.StringIO()
    logging.getLogger("greenroom").addHandler(logging.StreamHandler(logged))
    with stray_output_hidden():
        app = Workbench(source)
        app.run()
    print(logged.getvalue(), end="")
    return app
