"""The cases through the command line. Each figure includes starting the command."""

from tests.benchmarks.scaling.cases import ANSWER
from tests.support.command import greenroom, scripted


def _step(case, step, *arguments, status=0):
    with case.timed(step):
        return greenroom(*arguments, cwd=case.root, status=status).stdout


def _run(case, step, status=0):
    model = scripted(case.folder, *case.replies)
    return _step(case, step, "run", model, f"--mode={case.mode}", "go", status=status)


def large_file(case):
    _run(case, "edit, up to the approval", status=3)
    assert ANSWER in _step(case, "approve", "run", "--continue", "--approve")
    _step(case, "undo", "undo")


def changeset(case):
    large_file(case)
    _step(case, "redo", "redo")
    _step(case, "fork", "sessions", "fork", case.store.latest())


def command(case):
    _run(case, "a command changes them all")
    _step(case, "undo", "undo")


def outline(case):
    _run(case, "outline")


def conversation(case):
    _run(case, "run")
    _step(case, "one more message", "run", "--continue", "again")
    for suffix in ("md", "jsonl", "svg", "cast"):
        _step(case, f"export .{suffix}", "export", "-o", case.folder / f"out.{suffix}")


def sessions(case):
    assert _step(case, "list", "sessions").count("task") == case.size
    assert _step(case, "search", "sessions", "--search", "task7x").count("task") == 1
