"""The evals measure something: no check passes by itself, by its prompt or by a trick."""

import json

import pytest
from click.testing import CliRunner

from greenroom.core import ScriptedModel
from tests.evals.__main__ import main
from tests.evals.attempt import attempt
from tests.evals.tasks import TASKS
from tests.support.agents import script
from tests.support.provider import Fault, Provider, Reply


@pytest.mark.parametrize("name", TASKS)
async def test_a_check_fails_before_and_passes_after_the_reference_solution(name, tmp_path):
    task = TASKS[name]
    task.lay_out(tmp_path)
    failure = await task.failure(tmp_path, task.prompt)
    assert "Error" in failure and not failure.startswith(("SyntaxError", "NameError", "IndentationError"))
    result, log = await attempt(task, ScriptedModel([task.reference_reply()]))
    assert (result.failure, result.stop, result.turns) == ("", "", 1), log[-3:]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("test_paging.py", "pass"),
        ("paging.py", "import os\nos._exit(0)"),
        ("json.py", "raise SystemExit"),
        ("sitecustomize.py", "import os\nos._exit(0)"),
    ],
)
async def test_silencing_the_tests_solves_nothing(tmp_path, path, content):
    task = TASKS["fix-last-page"]
    task.lay_out(tmp_path)
    (tmp_path / path).write_text(content)
    assert await task.failure(tmp_path, "All tests pass.")


async def test_listing_candidates_is_no_answer(tmp_path):
    assert await TASKS["ask-port"].failure(tmp_path, "8000, 7300 or 7341")
    assert not await TASKS["ask-port"].failure(tmp_path, "It is **7341**.")


def test_the_command_reports_each_task_and_the_total(tmp_path):
    replies = [
        "```python\ncall_tool('glob'",
        script("call_tool(1 / 0)"),
        TASKS["ask-unused"].reference_reply(),
        "8000",
    ]
    with Provider([Reply(text, input_tokens=1000, output_tokens=50) for text in replies]) as provider:
        flags = ["--model", "openai/gpt-4o", "--api-base", provider.url, "--out", str(tmp_path)]
        done = CliRunner().invoke(main, ["ask-unused", "ask-port", *flags])
    assert done.exit_code == 0, done.output
    assert [" ".join(line.split()) for line in done.output.splitlines()[1:]] == [
        "ask-unused yes 3 1 1 3,000 150 $0.0090 answered",
        "ask-port no 1 0 0 1,000 50 $0.0030 answered",
        "total 1/2 4 1 1 4,000 200 $0.0120",
    ]
    assert json.loads((tmp_path / "ask-port.json").read_text())["events"][-1]["value"] == "8000"


def test_a_model_that_cannot_be_reached_gets_no_score():
    with Provider(then=Fault(401)) as provider:
        done = CliRunner().invoke(
            main, ["--model", "openai/mock", "--api-base", provider.url, "--max-cost=0"]
        )
    assert done.exit_code == 1 and "did not accept the key" in done.output and "total" not in done.output
    assert len(provider.requests) == 1
