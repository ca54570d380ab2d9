import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.fixture
def run_python(tmp_path):
    """Run code in a process of its own, whose workers and imports no other test shares."""

    def run(code):
        done = subprocess.run(
            [sys.executable, "-P", "-c", dedent(code)], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
