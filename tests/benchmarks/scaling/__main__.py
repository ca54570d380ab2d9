"""What a user can do, through each interface, at a usual size and at ten times that. The model is scripted.

    python -m tests.benchmarks.scaling [NAME...]

Work that grows with its input takes about 10x; much more is a fault. A stall is how long a key would have waited.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.scaling import command_line, library, workbench
from tests.benchmarks.scaling.cases import SIZES, Case


def sample(interface, name, size):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"GREENROOM_HOME": f"{scratch}/home", "GREENROOM_MAX_ITERATIONS": "1000"}
        case = Case(Path(scratch).resolve(), name, size)
        if work := getattr(interface, name)(case):
            asyncio.run(work)
        return case


def cell(step, usual, large):
    return f"{usual.seconds[step]:.2f}; {large.seconds[step]:.2f}" if step in usual.seconds else ""


if __name__ == "__main__":
    print("| Size; then 10x | Step | Library, s | Command line, s | Workbench, s | Stall at 10x, ms |")
    print("|---|---|---|---|---|---|")
    for name in sys.argv[1:] or SIZES:
        size, unit = SIZES[name]
        pairs = [
            [sample(each, name, size * n) for n in (1, 10)] for each in (library, command_line, workbench)
        ]
        stalls = pairs[-1][-1].stalls
        for step in dict.fromkeys(step for usual, _ in pairs for step in usual.seconds):
            stall = f"{stalls[step] * 1000:.0f}" if step in stalls else ""
            cells = [f"{size:,} {unit}", step, *(cell(step, *pair) for pair in pairs), stall]
            print(f"| {' | '.join(cells)} |", flush=True)
