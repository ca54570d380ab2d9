"""grep and glob against ripgrep, and the cost of the other file work, on a tree of real source files.

    python -m tests.benchmarks.search [FOLDER]

Without a folder it copies the sources of the installed Python packages. A folder is only read.
"""

import asyncio
import ctypes
import itertools
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from greenroom.core.session.vault import Vault
from tests.support.files import SECRET, ProjectTools

FILES = 10_000
ROUNDS = 7
FIRST_REPLY_SECONDS = 0.3
PATTERNS = [
    "get_terminal_size",
    r"def \w+_size\(",
    "(?i)backoff_factor|jitter",
    r"^class \w+Error\(",
    r"\w+_retries\b",
    r"\b[A-Z]{14,}\b",
]
GLOBS = ["**/*.py", "**/test_*.py", "**/*.{json,pyi}"]


def copy_sources(root):
    packages = Path(sysconfig.get_path("purelib"))
    sources = [path for path in packages.rglob("*") if path.suffix in (".py", ".pyi", ".json")]
    for copy in range(-(-FILES // len(sources))):
        for source in sources:
            target = root / f"copy{copy}" / source.relative_to(packages)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    (root / ".gitignore").write_text("*.pyc\n__pycache__/\n/build\n*.log\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


async def timed(work):
    start = time.perf_counter()
    result = await work()
    return time.perf_counter() - start, result


async def median(work, rounds=ROUNDS):
    return statistics.median([(await timed(work))[0] for _ in range(rounds)])


def ripgrep(root, *arguments):
    async def run():
        command = ["rg", "--hidden", "--glob=!.git", "--max-filesize=5M", *arguments, "."]
        return subprocess.run(command, cwd=root, capture_output=True, check=False).stdout.count(b"\n")

    return run


def report(name, ours, floor):
    print(f"{name:<58}{ours * 1000:8.1f} ms{floor * 1000:8.1f} ms{ours / floor:7.2f}x")


def start_afresh(project):
    """A real first search has no helper yet, and must get its memory from the system."""
    project.files.release()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    time.sleep(0.1)  # Helpers that are still ending would slow ripgrep.


async def search(project):
    print(f"{'':<58}{'ours':>11}{'ripgrep':>11}")
    files = await median(ripgrep(project.root, "--files"))
    report("first scan, done once at launch", (await timed(project.found))[0], files)
    for pattern in GLOBS:
        report(f"glob {pattern}", await median(lambda pattern=pattern: project.glob(pattern)), files)
    for pattern in PATTERNS:
        theirs, times = ripgrep(project.root, "-j2", "-n", pattern), defaultdict(list)
        for _ in range(ROUNDS):
            start_afresh(project)
            times["floor"].append((await timed(theirs))[0])
            times["alone"].append((await timed(partial(project.grep, pattern)))[0])
            start_afresh(project)
            project.files.warm()
            await asyncio.sleep(FIRST_REPLY_SECONDS)
            for name in ("first", "later"):
                took, result = await timed(partial(project.grep, pattern))
                times[name].append(took)
        floor, alone, first, later = map(statistics.median, times.values())
        report(f"a run's first grep {pattern}", first, floor)
        report("  with no run, so that it starts its own helpers", alone, floor)
        report(f"  later ({result['count']} lines; ripgrep {await theirs()})", later, floor)


async def small_calls(root):
    with ProjectTools(root, secrets=(SECRET,)) as project:
        source = "".join(f"def f{number}(a):\n    return a + {number}\n" for number in range(50)) + "n = 0\n"
        project.put({"a.txt": source, "a.py": source})
        for path in ("a.txt", "a.py"):
            read = await median(lambda path=path: project.read_file(path), 501)
            steps = itertools.pairwise(f"n = {number}\n" for number in itertools.count())
            edit = await median(lambda path=path, steps=steps: project.edit_file(path, *next(steps)), 501)
            print(f"{path}, 100 lines: read {read * 1e6:.0f} µs, edit {edit * 1e6:.0f} µs")


async def main(scratch):
    root = Path(sys.argv[1]) if sys.argv[1:] else scratch / "tree"
    if not sys.argv[1:]:
        copy_sources(root)
    with ProjectTools(root, vault=Vault(folder=scratch / "store"), secrets=(SECRET,)) as project:
        await search(project)
        sizes = [(project.root / path).lstat().st_size for path in project.files.index.paths()]
        print(f"{len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB")
    await small_calls(scratch / "small")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
