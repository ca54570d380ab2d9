import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.agents import bash, rewrite, script
from tests.support.command import COMMAND, greenroom, scripted
from tests.support.provider import Fault, Provider

WORK = script(rewrite("a.txt", "new\n") + bash("echo line >> log; echo ran"), "I will edit it.")


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "a.txt").write_text("old\n")
    return folder


def test_it_waits_and_a_later_process_approves_then_undoes(root, tmp_path):
    waiting = greenroom("run", scripted(tmp_path, WORK, "All done."), "edit", "it", cwd=root, status=3)
    assert waiting.stdout == ""
    for shown in (
        "I will edit it.",
        "-old",
        "+new",
        "$ echo line >> log",
        "greenroom run --continue --approve",
    ):
        assert shown in waiting.stderr
    assert greenroom("run", "--continue", cwd=root, status=3).stdout == ""
    assert greenroom("sessions", cwd=root).stdout.split()[3:] == ["waiting", "1", "edit", "it"]
    assert (root / "a.txt").read_text() == "old\n"

    done = greenroom("-C", root, "run", "--continue", "--approve", cwd=tmp_path)
    assert (done.stdout, "│ ran" in done.stderr) == ("All done.\n", True)
    assert greenroom("run", "--continue", "--approve", cwd=root).stdout == "All done.\n"
    assert ((root / "a.txt").read_text(), (root / "log").read_text()) == ("new\n", "line\n")

    assert greenroom("undo", cwd=root).stdout.splitlines()[:4] == [
        "Took back: edit it",
        "  M a.txt  +1 -1",
        "Only seen while a command ran, so perhaps your own:",
        "  D log  +0 -1",
    ]
    assert [path.read_text() for path in root.iterdir()] == ["old\n"]
    (root / "a.txt").write_text("mine\n")
    assert "-mine" in greenroom("redo", cwd=root, status=1).stderr
    (root / "a.txt").write_text("old\n")
    greenroom("redo", cwd=root)
    assert (root / "log").read_text() == "line\n"


def test_json_prints_one_event_a_line_and_a_denial_reaches_the_model(root, tmp_path):
    model = scripted(tmp_path, WORK, script('{"type": "final_result", "value": {"é": "\\x9b\\u2028"}}'))
    first = greenroom("run", "--json", model, "go", cwd=root, status=3)
    assert json.loads(first.stdout.splitlines()[-1])["pending"]["files"][0]["path"] == "a.txt"
    second = greenroom("run", "--json", "--continue", "--deny", "not that", cwd=root)
    events = [json.loads(line) for line in second.stdout.splitlines()]
    assert events[-1] == {"type": "final_result", "value": {"é": "\x9b\u2028"}}
    assert any("Their reason: not that" in event.get("observation", "") for event in events)
    assert (first.stderr, second.stderr, (root / "a.txt").read_text()) == ("", "", "old\n")


def test_a_task_from_stdin_runs_until_its_check_passes_and_text_stays_text(root, tmp_path):
    model = scripted(tmp_path, "Done?", script(rewrite("a.txt", "new\n"), "\x1b[2J"), "Done \x1b]0;x\x07")
    done = greenroom(
        "run", model, "--mode=edits", "--until=grep new a.txt", cwd=root, input="\ufeffthe task\r\n"
    )
    assert done.stdout == "Done ␛]0;x␇\n"
    assert "\x1b" not in done.stderr
    assert "check `grep new a.txt` fails" in done.stderr
    assert greenroom("sessions", "--search", "task", cwd=root).stdout.endswith("  the task\n")


def test_sessions_are_named_forked_resumed_and_deleted(root, tmp_path):
    greenroom("run", scripted(tmp_path, "one", "two"), "first", cwd=root)
    id = greenroom("sessions", cwd=root).stdout.split()[0]
    greenroom("sessions", "name", id, "my work", cwd=root)
    fork = greenroom("sessions", "fork", "my work", cwd=root).stdout.strip()
    assert greenroom("run", "--resume", fork, "second", cwd=root).stdout == "two\n"
    greenroom("sessions", "delete", id, cwd=root)
    assert greenroom("sessions", "prune", "--days=0", cwd=root).stdout == "Deleted 1 session.\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["run"], 2, "Give a TASK"),
        (["run", "task"], 2, "--model"),
        (["run", "--approve", "task"], 2, "go with --continue"),
        (["run", "--mode=yolo", "task"], 2, "'plan', 'ask'"),
        (["run", "--model=script:missing.json", "task"], 2, "missing.json"),
        (["run", "-C", "nowhere", "task"], 2, "nowhere"),
        (["run", "--continue"], 1, "no session"),
        (["undo"], 1, "no session"),
        (["sesions"], 2, "Did you mean `greenroom sessions`"),
        (["a task"], 2, "needs a terminal"),
    ],
)
def test_a_mistake_is_named(root, arguments, status, message):
    assert message in greenroom(*arguments, cwd=root, status=status).stderr


def test_a_bad_key_is_one_plain_message_and_the_session_goes_on(root):
    with Provider([Fault(401, "Incorrect API key provided."), "It works."]) as provider:
        failed = greenroom("run", "--model=openai/mock", "--api-base", provider.url, "go", cwd=root, status=1)
        assert (len(provider.requests), failed.stdout) == (1, "")
        assert "key" in failed.stderr
        assert greenroom("run", "--continue", cwd=root).stdout == "It works.\n"


def test_a_projects_settings_wait_for_trust(root, tmp_path):
    (root / ".greenroom").mkdir()
    (root / ".greenroom/settings.toml").write_text('mode = "auto"\n')
    model = scripted(tmp_path, WORK, "done")
    assert "Ignoring the project's mode" in greenroom("run", model, "go", cwd=root, status=3).stderr
    assert "mode = 'auto'" in greenroom("trust", cwd=root, input="y\n").stdout
    greenroom("run", model, "go", cwd=root)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("number", "status", "told"), [(signal.SIGINT, 130, ""), (signal.SIGKILL, -9, "Outcome unknown")]
)
def test_nothing_outlives_a_stopped_run_and_its_command_is_not_repeated(root, tmp_path, number, status, told):
    model = scripted(tmp_path, script(bash("echo line >> log; sleep 300")), "done")
    with subprocess.Popen(
        [*COMMAND, "run", model, "--mode=auto", "go"], cwd=root, stderr=subprocess.DEVNULL
    ) as run:
        wait_until((root / "log").exists)
        assert "open in another Greenroom" in greenroom("run", "--continue", cwd=root, status=1).stderr
        family = psutil.Process(run.pid).children(recursive=True)
        assert "sleep" in {process.name() for process in family}
        run.send_signal(number)
    assert run.returncode == status
    wait_until(lambda: not any(map(alive, family)))
    done = greenroom("run", "--continue", cwd=root)
    assert (done.stdout, told in done.stderr, (root / "log").read_text()) == ("done\n", True, "line\n")


def test_a_finished_session_does_not_pass_a_check_that_fails(root, tmp_path):
    greenroom("run", scripted(tmp_path, "Done."), "go", cwd=root)
    assert "You are not done" in greenroom("run", "--continue", "--until=false", cwd=root, status=1).stderr


def test_stdin_that_is_left_unread_is_named(root, tmp_path):
    model = scripted(tmp_path, "Done.")
    assert "stdin is not read" in greenroom("run", model, "review", cwd=root, input="a diff").stderr
    assert "stdin" not in greenroom("run", model, "review", cwd=root).stderr


def test_help_is_no_task(root):
    assert "Commands:" in greenroom("help", cwd=root).stdout


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ('"$@" <&-', 2, "Give a TASK"),
        ('mkdir gone; cd gone; rmdir ../gone; "$@" go', 2, "no longer exists"),
        pytest.param(
            '"$@" go >/dev/full',
            1,
            "Cannot write the output: No space left",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full"),
        ),
    ],
)
def test_broken_surroundings_give_a_message(root, tmp_path, line, status, said):
    command = ["sh", "-c", line, "sh", *COMMAND, "run", scripted(tmp_path, "Done.")]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (status, True, False)


def test_a_key_that_is_piped_in_reaches_neither_the_model_nor_the_log(root, monkeypatch, greenroom_home):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "0123456789" * 3)
    with Provider(["Fine."]) as provider:
        greenroom("run", "--model=openai/mock", "--api-base", provider.url, cwd=root, input=f"+key = {key}")
    assert provider.requests[0].messages[-1]["content"].endswith("\n+key = [masked:OPENAI_API_KEY]")
    assert not [
        path for path in greenroom_home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]


def test_an_answer_that_the_locale_cannot_carry_is_spelt_out(root, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert greenroom("run", scripted(tmp_path, "Café"), "go", cwd=root).stdout == "Caf\\xe9\n"


@pytest.mark.parametrize("way", ["Once the price is set", "With another model", "With no limit"])
def test_each_way_past_an_unknown_price_leads_on(root, tmp_path, greenroom_home, way):
    with Provider(["It works."]) as provider:
        flags = ["--model=openai/mock", "--api-base", provider.url, "--max-cost=1"]
        refusal = greenroom("run", *flags, "go", cwd=root, status=1).stderr
        assert provider.requests == [] and "To carry on" not in refusal
        command = next(line for line in refusal.splitlines() if line.startswith(way)).partition(": ")[2]
        if way == "Once the price is set":
            price = "[model_parameters]\ninput_cost_per_token = 0\noutput_cost_per_token = 0\n"
            (greenroom_home / "settings.toml").write_text(price)
        command = command.replace("--model NAME", scripted(tmp_path, "It works."))
        assert greenroom(*shlex.split(command)[1:], cwd=root).stdout == "It works.\n"
