"""Help and completion, in the real shells, with the lines that the manual gives."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.terminal import Terminal

MANUAL = Path(__file__).parents[3] / "docs" / "getting-started.md"
PROGRAM = "from greenroom.tui.cli import main; main(prog_name='greenroom')"
SHELLS = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        (["--help"], {}, "doctor"),
        (["--version"], {}, "greenroom 0."),
        (
            [],
            {"_GREENROOM_COMPLETE": "bash_complete", "COMP_WORDS": "greenroom ru", "COMP_CWORD": "1"},
            "run",
        ),
    ],
)
def test_they_load_neither_the_engine_nor_the_screen(arguments, variables, words):
    environment = {**os.environ, **variables, "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [sys.executable, "-P", "-c", PROGRAM, *arguments], env=environment, capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert words in done.stdout and "click" in loaded
    assert not loaded & {"textual", "rich", "litellm", "pydantic", "pydantic_monty", "msgspec", "asyncio"}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_values(shell, tmp_path):
    if not (found := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    if shell == "bash" and subprocess.run([found, "-c", "type compopt"], capture_output=True).returncode:
        pytest.skip("this bash is too old for click")
    (tmp_path / "greenroom").write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -c "{PROGRAM}" "$@"\n')
    (tmp_path / "greenroom").chmod(0o755)
    [line] = re.findall(rf"^.*_GREENROOM_COMPLETE={shell}_source.*$", MANUAL.read_text(), re.MULTILINE)
    first = "autoload -U compinit; compinit -u; " * (shell == "zsh")
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "fish_features": "no-query-term"}
    with Terminal([found, *SHELLS[shell]], cwd=tmp_path, env=environment, size=(200, 40)) as terminal:
        terminal.type(f"stty echo; {first}{line.partition('#')[0]}; echo is''set\r")
        terminal.wait_for("isset")
        for typed, completed in (
            ("doc", "doctor"),
            ("--api", "--api-base"),
            ("run --mode ed", "run --mode edits"),
        ):
            terminal.type(f"\x15greenroom {typed}\t")
            terminal.wait_for(f"greenroom {completed}")
