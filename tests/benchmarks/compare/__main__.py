"""Greenroom beside its floors and whichever peers are installed, as a Markdown table. For Linux.

    python -m tests.benchmarks.compare [--peers DIR] [--rounds N] [--only NAME] [MEASURE ...]

Give each peer (`gptme[tui]`, `deepagents-code`, `mini-swe-agent`) an environment of its own under DIR, with its
bytecode compiled, or put its command on PATH. All runs in namespaces that hold only loopback and a scripted
provider, with throw-away homes. Progress goes to stderr.
"""

import argparse
import asyncio
import importlib.metadata
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import aclosing
from pathlib import Path
from statistics import median

import psutil

from greenroom.core import Workspace
from tests.benchmarks.compare.measures import MEASURES, launch
from tests.benchmarks.compare.running import end_family
from tests.benchmarks.compare.subjects import HEADLESS, installed, version
from tests.benchmarks.compare.table import table

_UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="a folder of virtual environments")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="samples for each median")
    parser.add_argument("--only", action="append", metavar="NAME", help="measure this column, and the floors")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.measures) - set(MEASURES):
        parser.error(f"there is no measure named {', '.join(unknown)}")
    if given.peers and not given.peers.is_dir():
        parser.error(f"{given.peers} is not a folder")
    return given


def isolate():
    """Run this again with no network, no sight of other processes, and none of the user's keys."""
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        environment |= {"LANG": "C.UTF-8", "HOME": folder}
        again = [sys.executable, "-m", __package__, "--isolated", *sys.argv[1:]]
        start = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
        return subprocess.run([*_UNSHARE, *start, *again], env=environment).returncode


async def sandbox(folder):
    (root := folder / "empty").mkdir()
    async with aclosing(Workspace(root)) as workspace:
        enforcement = await workspace.shell.enforcement()
    assert enforcement.sandboxed, enforcement.details
    return enforcement.backend


def sample(measure, subject, folder):
    """What a subject yields before it fails still counts. The failure is the second result."""
    figures = {}
    try:
        figures.update(measure(subject, folder))
    except AssertionError as error:
        print(f"{subject.name} failed at {measure.__name__}: {error}", file=sys.stderr)
        return figures, f"{subject.name} at {measure.__name__}"
    finally:
        end_family()
    return figures, None


def compare(given):
    folder = Path.home()
    subjects = [s for s in installed(given.peers) if not (given.only and s.is_agent) or s.name in given.only]
    backend = asyncio.run(sandbox(folder))
    for subject in subjects:
        sample(launch, subject, folder)  # Nobody is timed on a first run, or with cold caches.
    samples, failures = defaultdict(list), []
    for number in range(1, given.rounds + 1):
        for name in given.measures or MEASURES:
            for subject in subjects:
                figures, failure = sample(MEASURES[name], subject, folder)
                failures += [failure] if failure else []
                for figure, value in figures.items():
                    samples[subject.name, figure].append(value)
                    print(f"round {number}: {subject.name}, {figure}: {value:.4g}", file=sys.stderr)
    print(table({key: median(values) for key, values in samples.items()}, subjects))
    versions = [version(subject) for subject in subjects if subject.package and subject.name != HEADLESS.name]
    versions += [f"{name} {importlib.metadata.version(name)}" for name in ("textual", "litellm")]
    print(
        f"\nMedians of {given.rounds} interleaved rounds in a 120x40 pseudo-terminal, against a scripted provider "
        f"that answers at once. Greenroom's journal and sandbox ({backend}) are on. The floors are a bare Textual "
        f"app, a bare litellm script and a plain pipe.\n\nVersions: {', '.join(versions)}.\n\nHardware: {hardware()}."
    )
    if failures:
        print(f"\nSamples that failed and are left out: {'; '.join(failures)}.")
    return 1 if failures else 0


def hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}, "
        f"{psutil.virtual_memory().total / (1 << 30):.0f} GiB, Linux {platform.release()}"
    )


if __name__ == "__main__":
    given = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A namespace's first process would ignore it.
    sys.exit(compare(given) if given.isolated else isolate())
