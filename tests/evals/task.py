"""A task, and judging what was made of it."""

import secrets
import shlex
import sys
from dataclasses import dataclass
from textwrap import dedent

from greenroom.core import DevToolset, Workspace

_FOR_CHECKS = """\
import csv, json, re, subprocess, sys
from pathlib import Path
sys.path.append(".")  # Last, so that no file of the project stands in for a standard module.
def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
def run(*arguments):
    return subprocess.run([sys.executable, "-B", *arguments], capture_output=True, text=True)
def mentions(pattern, glob="**/*.py"):
    return [str(path) for path in Path().glob(glob) if re.search(pattern, path.read_text())]
def numbers(text):
    return {float(number.replace(",", "")) for number in re.findall(r"(?<![\\w.])\\d[\\d,]*(?:\\.\\d+)?", text)}
"""

_FOR_SOLUTIONS = """\
import json, re
answer = "Done."
def read(path):
    return call_tool("read_file", {"path": path, "raw": True})["content"]
def write(path, text):
    call_tool("write_file", {"path": path, "content": text})
def edit(path, old, new):
    read(path)
    call_tool("edit_file", {"path": path, "old_string": old, "new_string": new, "replace_all": True})
def rename(pattern, new):
    for path in sorted({hit["path"] for hit in call_tool("grep", {"pattern": pattern})["matches"]}):
        write(path, re.sub(pattern, new, read(path)))
"""


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    files: dict[str, str]
    check: str
    """Python that runs in the project afterwards, with the model's `answer`. It is never in the project."""
    solution: str
    """A script that solves the task. It may set `answer`."""

    def lay_out(self, root):
        for name, text in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")

    def reference_reply(self):
        ending = '{"type": "final_result", "value": answer}'
        return f"```python\n{_FOR_SOLUTIONS}{dedent(self.solution).strip()}\n{ending}\n```"

    async def failure(self, root, answer):
        """Why the check fails, or nothing. It imports what the model wrote, so it runs in the sandbox too."""
        proof = secrets.token_hex()  # Code that exits early with 0 has not passed.
        code = f"{_FOR_CHECKS}answer = {answer[:10_000]!r}\n{dedent(self.check)}\nprint({proof!r})"
        command = shlex.join([sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", code])
        async with Workspace(root, mode="auto") as workspace:
            result = await DevToolset(workspace).call("bash", {"command": command, "timeout_secs": 60})
        if result["exit_code"] == 0 and result["stdout"].rstrip().endswith(proof):
            return ""
        return result["stderr"].strip().rpartition("\n")[2] or "The check did not reach its end."
