"""The `greenroom` command, as a user runs it."""

import json
import os
import subprocess

from tests.support.terminal import GREENROOM

COMMAND = [installed] if (installed := os.environ.get("INSTALLED_GREENROOM")) else GREENROOM
"""`.ci/run` points this at installations outside the checkout."""


def greenroom(*arguments, cwd, input="", status=0):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, input=input, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert 'Traceback (most recent call last):\n  File "/' not in done.stderr
    return done


def scripted(folder, *replies):
    """The flag for a model that gives these replies."""
    (folder / "replies.json").write_text(json.dumps(replies))
    return f"--model=script:{folder / 'replies.json'}"
