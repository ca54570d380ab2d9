"""Starting one of Greenroom's own modules as a program, with no keys and nothing from the workspace."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping

_FOR_PYTHON = re.compile(r"PYTHON[A-Z0-9]+|LD_LIBRARY_PATH|DYLD_\w+|HOME|LANG|LC_[A-Z]+|TMPDIR")


def python_environment() -> dict[str, str]:
    """What Python needs to start. It holds no key, since other processes can read it in /proc."""
    return {name: os.environ[name] for name in filter(_FOR_PYTHON.fullmatch, os.environ)}


def start_module(
    module: str, *arguments: str, channel: int, environment: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """The `channel` becomes its standard input. It has no terminal to write to."""
    return subprocess.Popen(
        # -P, and a start in the root folder, keep the workspace's files from being imported.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=channel,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=environment,
        process_group=0,  # Ctrl+C is for the parent to handle.
    )
