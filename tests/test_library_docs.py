"""The library's pages and examples, run as a reader would run them."""

import ast
import asyncio
import dataclasses
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from greenroom.core import CodeActAgent

DOCS = Path(__file__).parent.parent / "docs"
PAGES = ["library.md", "agents.md", "python.md", "mcp.md", "models.md", "conventions.md", "pictures.md"]
PRINTS = {
    "analyst": "Report(best_region='north', total=220.0)\n",
    "transfer": "Over to billing.\nOrder 42 was refunded to ann.\n",
    "custom_runtime": (
        'Pricing the lamp\nSuspended at line 2: receipt = call_tool("pay", {"amount": price})\nPaid 12\n'
    ),
    "litellm_loop": "success 3\nsuccess 12.5\nThe mean is 12.5.\n",
}


def run_example(name, cwd, *args):
    command = [sys.executable, DOCS / "examples" / f"{name}.py", *args]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", PRINTS)
def test_an_example(name, tmp_path):
    assert run_example(name, tmp_path) == PRINTS[name]


def test_the_example_across_processes(tmp_path):
    steps = [["start"], ["approve"], ["finish", "s3://orders.csv"]]
    assert [run_example("two_processes", tmp_path, "sessions", *step) for step in steps] == [
        "May export run with {'table': 'orders'}?\n",
        "Exporting orders\nWaiting for job-7\n",
        "The orders are at s3://orders.csv\n",
    ]


def test_no_example_is_left_out():
    names = {path.stem for path in DOCS.glob("examples/*.py")}
    assert names == {*PRINTS, "two_processes"}
    assert names == set(re.findall(r"examples/(\w+)\.py", (DOCS / "library.md").read_text()))


@pytest.mark.parametrize("page", PAGES)
def test_every_block_of_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    text, names = (DOCS / page).read_text(), {"__name__": __name__}
    blocks = list(re.finditer(r"^(`{3,})python\n(.*?)^\1$", text, re.DOTALL | re.MULTILINE))
    assert blocks
    for block in blocks:
        source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        ran = eval(compile(source, DOCS / page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(ran):
            asyncio.run(ran)


def test_every_option_of_an_agent_is_documented():
    text = (DOCS / "agents.md").read_text()
    assert [field.name for field in dataclasses.fields(CodeActAgent) if f"`{field.name}`" not in text] == []
