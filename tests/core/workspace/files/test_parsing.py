import os
import signal
import subprocess
import sys

import psutil
import pytest

from greenroom.core.workspace.syntax import isolation
from greenroom.core.workspace.syntax.grammars import LARGEST_SOURCE
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated
from tests.support.shell import until


def _indented(line, depth):
    return "".join(f"{' ' * level}{line}\n" for level in range(depth))


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


_DEEP = {
    "dashes.yaml": "- " * 600 + "a",
    "keys.yaml": "? " * 600 + "a",
    "indented.yaml": _indented("a:", 600),
    "mixed.yaml": "- ? " * 200 + "[{a: " * 200,
    "indented.py": _indented("if a:", 600) + " " * 600 + 'b = "c"\n',
}


@pytest.mark.parametrize("path", _DEEP)
async def test_a_file_that_overruns_a_parser_is_said_not_to_be_parsed(project, path):
    project.put({"z.py": "def f(): ..."})
    assert "not checked" in (await project.write_file(path, _DEEP[path]))["warning"]
    result = await project.outline(".")
    assert [one["name"] for one in result["definitions"]] == ["f"]
    assert result["note"].endswith(f"to parse: {path}.")


async def test_a_file_too_large_to_parse_is_said_not_to_be_checked(project):
    assert "too large" in (await project.write_file("a.py", "#" * (LARGEST_SOURCE + 1)))["warning"]


def test_native_code_that_never_returns_is_ended(monkeypatch):
    monkeypatch.setattr(isolation, "_SECONDS_PER_FILE", 0.05)
    with pytest.raises(Unparsed):
        run_isolated(sum, range(10**15))


def test_a_process_that_ended_between_files_is_replaced():
    os.kill(first := run_isolated(os.getpid), signal.SIGKILL)
    assert run_isolated(os.getpid) not in (first, os.getpid())


async def test_the_process_ends_with_its_parent():
    program = f"import os, {isolation.__name__} as p\n"
    program += "print(p.run_isolated(os.getpid), flush=True); input(); os._exit(0)"
    with subprocess.Popen(
        [sys.executable, "-Pc", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.communicate(b"\n")
    await until(lambda: _has_ended(child))
