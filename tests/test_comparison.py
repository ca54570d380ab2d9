"""The comparison with other tools: its verdicts, and that it still drives Greenroom."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.compare.subjects import FLOORS, PEERS, WORKBENCH
from tests.benchmarks.compare.table import table


def test_a_target_is_held_against_the_best_rival_of_its_kind():
    seconds = {
        "Greenroom": 0.5,
        "gptme-tui": 4,
        "deepagents-code": 2,
        "mini-swe-agent": 0.1,
        "bare Textual": 0.25,
    }
    medians = {(name, "typing"): value for name, value in seconds.items()} | {("Greenroom", "turn"): 0.01}
    _, _, typing, turn = table(medians, [WORKBENCH, *PEERS, *FLOORS]).splitlines()
    assert "| 0.50 s | 4.00 s | 2.00 s | 0.10 s | 0.25 s |" in typing
    assert "Textual peer: 0.25x, met" in typing and "bare Textual: 2.00x, **missed**" in typing
    assert "| 10 ms |" in turn and "mini-swe-agent: not measured" in turn


@pytest.mark.skipif(
    subprocess.run("unshare -rnpf --mount-proc ip link set lo up", shell=True, capture_output=True).returncode
    != 0,
    reason="needs namespaces",
)
def test_the_command_prints_a_table():
    command = [sys.executable, "-m", "tests.benchmarks.compare", "--rounds=1", "--only=Greenroom", "typing"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    assert "| Launch to typing | " in printed and "x bare Textual: not measured" not in printed
