"""Judging a work copy by the tests of the real fix."""

import asyncio
import json
import shlex
import shutil
from xml.etree import ElementTree

import click

from greenroom.core import DevToolset, Workspace
from tests.evals.bugs.copies import command_path, digest, locked

_TEST_SECONDS = 600


def failing_tests(prepared, bug, root):
    """The tests that pass with the real fix, but not with the code in `root`."""
    failing = required_tests(prepared, bug) - passing_tests(prepared, bug, root)
    if failing:  # A test can fail by chance on a busy machine.
        failing -= passing_tests(prepared, bug, root)
    return sorted(failing)


def required_tests(prepared, bug):
    """The tests that pass with the real fix. They are run once, and remembered."""
    path = prepared.cache / "required" / f"{digest(prepared.project, bug.fix, bug.tests)}.json"
    with locked(path):
        if not path.exists():
            path.write_text(json.dumps(sorted(passing_tests(prepared, bug))))
        return set(json.loads(path.read_text()))


def passing_tests(prepared, bug, root=None):
    """Run the fix's tests in a fresh copy, on the source folder of `root` or else on the fix's own.

    Nothing else is taken from `root`, so changing the tests or their configuration solves nothing.
    """
    source = prepared.project.source
    with prepared.copy_at(bug.fix) as copy:
        if root:
            shutil.rmtree(copy / source)
            if (root / source).is_dir():
                stale = shutil.ignore_patterns("__pycache__")
                shutil.copytree(root / source, copy / source, symlinks=True, ignore=stale)
        command = f"PATH={shlex.quote(command_path(copy))} {prepared.project.test} {bug.tests}"
        output = asyncio.run(_run_sandboxed(command, copy))
        passed = _passed(copy / "report.xml")
    if not passed and not root:
        raise click.ClickException(f"No test of {prepared.name} passes even with the real fix:\n{output}")
    return passed


async def _run_sandboxed(command, root):
    async with Workspace(root, mode="auto") as workspace:
        if not (enforcement := await workspace.shell.enforcement()).sandboxed:
            raise click.ClickException(f"The evals need a sandbox. {' '.join(enforcement.details)}")
        result = await DevToolset(workspace).call("bash", {"command": command, "timeout_secs": _TEST_SECONDS})
    return result["stdout"][-2000:] + result["stderr"][-2000:]


def _passed(report):
    """The tests that passed, by a JUnit report. A name that stands there several times must pass each time."""
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return set()
    passed, others = set(), set()
    for case in cases:
        name = f"{case.get('classname')}::{case.get('name')}"
        if any(child.tag in ("failure", "error", "skipped") for child in case):
            others.add(name)
        else:
            passed.add(name)
    return passed - others
