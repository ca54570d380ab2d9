"""Opt-in: `greenroom run` against llama.cpp, with a small model that is made to misbehave. See docs/evals.md.

Whatever it replies, each run must end in an answer or a named stop, and leave a session that goes on.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from greenroom.core.models.providers.known import LOCAL
from greenroom.core.models.providers.local import local_models
from tests.evals.tasks import TASKS
from tests.support.command import COMMAND, greenroom

GGUF = os.environ.get("REAL_MODEL_GGUF")
WINDOW = 8192

pytestmark = [
    pytest.mark.skipif(not GGUF, reason="REAL_MODEL_GGUF names no model file"),
    pytest.mark.timeout(900),
]


@pytest.fixture(scope="module")
def server():
    script = Path(__file__).with_name("serve_smollm.py")
    command = ["uv", "run", "--script", script, GGUF, "--port=0", f"--window={WINDOW}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, "The server has ended."
            [model] = local_models(LOCAL["llama.cpp"], url)
            yield f'model = "{model.name}"\napi_base = "{url}"\n'
        finally:
            process.terminate()  # uv passes this signal on.


@pytest.fixture
def run(server, tmp_path, greenroom_home):
    """Gives the events of a run, once its end has been found clean."""
    TASKS["fix-last-page"].lay_out(tmp_path)

    def run(*arguments, temperature=0.8, **parameters):
        parameters = {"temperature": temperature, "max_output_tokens": 80, **parameters}
        table = "".join(f"{name} = {value}\n" for name, value in parameters.items())
        (greenroom_home / "settings.toml").write_text(
            f"{server}max_iterations = 3\n[model_parameters]\n{table}"
        )
        done = subprocess.run([*COMMAND, "run", "--json", *arguments], cwd=tmp_path, capture_output=True)
        events = [json.loads(line) for line in done.stdout.splitlines()]
        assert not done.stderr
        end = events[-1]
        if end["type"] == "final_result":
            assert done.returncode == 0
        else:
            assert (end["status"], done.returncode) in (("failed", 1), ("waiting", 3))
            assert end["pending"] or re.match(r"The \w+ ", end["message"]), "a named stop, not an exception"
        print(arguments[-1][:40], "->", end)
        return events

    return run


def of(kind, events):
    return [event for event in events if event["type"] == kind]


def test_a_question_streams_with_its_usage_and_the_servers_window(run, tmp_path):
    events = run("What is the capital of France?", temperature=0)
    reply = of("reply_finished", events)[0]
    assert of("reply_chunk", events) and reply["window"] == WINDOW and reply["usage"]["input_tokens"] > 1000
    assert "Its window is 8,192 tokens" in greenroom("doctor", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("task", "parameters"),
    [
        ("test_paging.py fails. Fix the code.", {}),
        ("Write a Python loop that never ends.", {"temperature": 0}),
        ("Write Python that opens paging.py and prints it.", {"temperature": 0}),
        ("이 프로젝트를 설명해 주세요 🙂", {"temperature": 5, "top_k": 0, "top_p": 1, "min_p": 0}),
        ("Fix it.", {"max_output_tokens": 1}),
    ],
)
def test_an_unruly_run_changes_nothing_unasked_and_its_session_goes_on(run, tmp_path, task, parameters):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert of("turn_started", run(task, **parameters))
    assert of("reply_finished", run("--continue", "Say hello.", max_output_tokens=24))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_answer_counts_while_the_check_fails(run):
    events = run("--mode", "auto", "--until", "echo not yet; false", "Say that you are done.", temperature=0)
    assert events[-1]["type"] == "run_stopped"


def test_a_task_too_long_for_the_window_is_a_named_stop(run):
    events = run(" ".join(map(str, range(6000))))
    assert "context window" in events[-1]["message"]
