import subprocess
import sys
from pathlib import Path

import pytest

JOURNAL = (
    "run_started turn_started model_told script_started outside_read script_output approval_requested "
    "run_stopped approval_decided changes_applying changes_applied changes_discarded call_running call_waiting "
    "files_changed call_finished script_finished final_result rewound"
).split()


def kill(*arguments):
    command = [sys.executable, "-m", "tests.crashes.killer", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.timeout(600)
def test_a_kill_at_each_kind_of_boundary_loses_and_repeats_nothing():
    killed = set(kill("boundaries").splitlines())
    assert killed >= {f"{side} {kind}" for side in ("before", "after") for kind in JOURNAL}
    assert "after opening a .draft" in killed
    assert killed & {"after rename", "after replace"}


def test_so_do_kills_at_random_moments():
    assert kill("random", "10").startswith("10 kills")
