"""Sets the demo up, runs it in the workbench, and leaves nothing behind."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from greenroom.core.folders import project_folder
from greenroom.core.service.options import SessionOptions
from greenroom.tui.demo.project import make_project
from greenroom.tui.demo.replies import TASK, DemoReplies
from greenroom.tui.launch import run_workbench
from greenroom.tui.sources.live import LiveSource

PACE = 0.045
BANNER = "Demo · scripted model"

_FAREWELL = (
    "That was a scripted model on the real engine. To connect a model of your own, run greenroom in your "
    "project: it asks for a provider's key or a local server."
)
_NEXT_STEPS = """\
That was a scripted model in a scratch project, which has been removed.

To connect a model, run `greenroom` in your own project and it will ask for one. Or name it yourself:

    export ANTHROPIC_API_KEY=...       # or OPENAI_API_KEY, GEMINI_API_KEY, ...
    greenroom

    greenroom --model ollama/NAME      # a model on this machine

`greenroom doctor` checks the set-up."""


def run_demo() -> int:
    """Run the demo until the user quits. Returns the exit status."""
    with scratch_project() as root:
        source = LiveSource(
            SessionOptions(root, mode="ask"),
            model=DemoReplies(root).model(PACE),
            banner=BANNER,
            hint="Send any message, or try /diff, /undo and F1",
            draft=TASK,
            farewell=_FAREWELL,
        )
        app = run_workbench(source)
    print(_NEXT_STEPS)
    return app.return_code or 0


@contextmanager
def scratch_project() -> Iterator[Path]:
    """Make the demo's project, with `python` on the PATH. Afterwards the project and its sessions are gone."""
    with tempfile.TemporaryDirectory(prefix="greenroom-demo-") as scratch:
        root = Path(scratch).resolve() / "box-office"
        programs = Path(scratch, "bin")
        programs.mkdir()
        (programs / "python").symlink_to(os.path.realpath(sys.executable))
        path = os.environ.get("PATH", os.defpath)
        data = project_folder(root)
        os.environ["PATH"] = f"{programs}{os.pathsep}{path}"
        try:
            yield make_project(root)
        finally:
            os.environ["PATH"] = path
            shutil.rmtree(data, ignore_errors=True)
