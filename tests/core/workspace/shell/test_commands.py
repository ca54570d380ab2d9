import ast
import asyncio
import os
import re
import signal
import subprocess
import sys
import tracemalloc

import psutil
import pytest

from greenroom.core.events import CallProgress
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell import Shell
from tests.support.shell import ShellSession, Sleep, make_repository, until


async def test_a_command_runs_in_the_root_and_gives_its_result(session):
    assert await session.approve("pwd; echo wrong >&2; exit 3") == {
        "exit_code": 3,
        "stdout": f"{session.root}\n",
        "stderr": "wrong\n",
        "truncated": False,
        "timed_out": False,
    }
    assert sorted(session.shown.splitlines()) == [str(session.root), "wrong"]
    assert (await session.approve("kill -9 $$"))["exit_code"] == 137
    assert (await session.approve("yes | head -1"))["stderr"] == ""


async def test_nothing_waits_for_a_terminal(session):
    make_repository(session.root)
    for command, code in [
        ("git commit --allow-empty", 1),
        ("git log -p", 0),
        ("cat", 0),
        ("read v </dev/tty", 1),
    ]:
        result = await session.approve(command, {"timeout_secs": 60})
        assert (result["exit_code"], result["timed_out"]) == (code, False), command


async def test_stdin_reaches_the_command_whole_and_then_ends(session):
    text = "€ $HOME `x` \0\n" * 30_000
    assert (await session.approve("cat /dev/stdin", {"stdin": text}))["stdout"] == text
    unread = await session.approve("head -c 3; exit 5", {"stdin": text})
    assert (unread["stdout"], unread["exit_code"]) == ("€", 5)
    # Some programs search stdin, and not the folder, if it is a pipe.
    assert (await session.approve("test -p /dev/stdin"))["exit_code"] == 1


async def test_a_command_that_never_reads_its_stdin_still_times_out(open_shell):
    session = await open_shell()
    assert (await session.run(str(Sleep()), stdin="x" * 1_000_000, timeout_secs=0.1))["timed_out"]


async def test_tail_gives_both_streams_in_order_with_the_real_exit_code(session):
    command = "for n in $(seq 100); do echo out $n; echo err $n >&2; done; exit 3"
    result = await session.approve(command, {"tail": 3})
    notice, _, shown = result["stdout"].partition("\n")
    assert (shown, result["stderr"]) == ("err 99\nout 100\nerr 100\n", "")
    assert (result["exit_code"], result["truncated"]) == (3, True)
    assert notice.startswith("[… lines 1-197 cut: ")
    rest = await session.read_output.run(ast.literal_eval(re.search(r"\{.*\}", notice)[0]))
    assert rest["content"] + shown == "".join(f"out {n}\nerr {n}\n" for n in range(1, 101)) == session.shown


async def test_the_middle_of_a_long_output_is_read_without_running_it_again(open_shell):
    session = await open_shell()
    result = await session.run("seq 500000 >&2")
    start, call, end = re.split(r"\[….*(\{.*\}).*\n", result["stderr"])
    middle = ""
    arguments = ast.literal_eval(call)
    while arguments:
        page = await session.read_output.run(arguments)
        middle += page["content"]
        arguments = page.get("next")
    is_whole = (start + middle + end).split() == [str(number) for number in range(1, 500_001)]
    assert is_whole


SUSPENDED = """
import asyncio, os, sys
from pathlib import Path
from greenroom.core.workspace.policy import Policy
from tests.support.shell import ShellSession

session = ShellSession(Policy(root=Path(sys.argv[1]), sandbox="off"))
result = asyncio.run(session.approve(sys.argv[2].replace("PID", str(os.getpid())), {"timeout_secs": 2}))
print(result["exit_code"], result["timed_out"], result["stdout"][-5:])
"""


def test_the_time_limit_does_not_run_while_greenroom_is_suspended(root, pytestconfig):
    """The output fills the pipe, so the command can only finish once Greenroom goes on."""
    command = "sleep 0.1; kill -STOP PID; (sleep 2.3; kill -CONT PID) & seq 250000; echo done; exit 3"
    arguments = [sys.executable, "-c", SUSPENDED, root, command]
    assert subprocess.check_output(arguments, cwd=pytestconfig.rootpath, text=True) == "3 False done\n\n"


async def test_output_is_shown_while_the_command_runs(confined):
    task = asyncio.create_task(
        confined.approve("printf 'one.'; until [ -e go ]; do sleep 0.01; done; echo two")
    )
    await until(lambda: confined.shown == "one.")
    (confined.root / "go").touch()
    assert (await task)["stdout"] == confined.shown == "one.two\n"


async def test_the_model_gets_plain_text_and_the_pane_gets_everything(confined):
    assert (await confined.approve(r"printf '1/3\r2/3\r3/3\nok\r\n'"))["stdout"] == "3/3\nok\n"
    result = await confined.approve(r"printf '\033[31mred\033[0m\033[2J\033]0;title\007 \033(Bplain\377'")
    assert result["stdout"] == "red plainÿ"
    assert confined.shown.startswith("1/3\r2/3\r3/3\nok\r\n\x1b[31mred\x1b[0m")


async def test_a_character_may_be_split_across_writes(confined):
    result = await confined.approve(r"printf '\342\202'; sleep 0.1; printf '\254'")
    assert result["stdout"] == confined.shown == "€"


async def test_a_flood_keeps_both_ends_in_bounded_memory_and_a_bounded_log(confined):
    tracemalloc.start()
    try:
        result = await confined.approve("echo first; yes 0123456789abcdefghi | head -c 200000000; echo last")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000
    assert result["truncated"]
    assert result["stdout"].startswith("first\n") and result["stdout"].endswith("i\nlast\n")
    assert "i\n[… lines 26216-9973787 cut, and kept up to 1677722: call_tool(" in result["stdout"]
    assert confined.shown.startswith("first\n") and confined.shown.endswith("i\nlast\n")
    assert len(confined.shown) < 1_200_000


async def test_the_tail_of_an_endless_flood_moves_and_a_cancel_ends_it(confined):
    task = asyncio.create_task(confined.approve("seq 1 99999999999"))
    await until(lambda: len([event for event in confined.of(CallProgress) if event.skipped]) >= 3)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    lines = [int(event.text.split("\n")[0]) for event in confined.of(CallProgress) if event.skipped]
    assert lines == sorted(set(lines))


def hard_to_end(sleep):
    """Four sleeps: one in the background, one in its own session, one deaf to SIGTERM, and one waited for."""
    away = f"'{sys.executable}' -c 'import os, sys; os.setsid(); os.execvp(\"sleep\", sys.argv[1:])' {sleep}"
    return f"echo so far; {sleep} & ({away} &); (trap '' TERM; {sleep}) & {sleep}"


async def test_a_time_out_ends_every_process_and_keeps_the_output(session):
    result = await session.approve(hard_to_end(sleep := Sleep()), {"timeout_secs": 1})
    assert result["timed_out"] and result["stdout"] == "so far\n"
    assert "ran out of time" in result["stderr"]
    assert sleep.count() == 0 and not session.shell.jobs


async def test_a_cancel_ends_every_process_and_the_shell_goes_on(session):
    task = asyncio.create_task(session.approve(hard_to_end(sleep := Sleep())))
    await until(lambda: sleep.count() == 4)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert sleep.count() == 0 and session.shown.startswith("so far\n")
    assert (await session.approve("echo again"))["stdout"] == "again\n"


async def test_a_stopped_command_may_clean_up_and_say_so(session):
    command = f"trap 'sleep 0.05; echo cleaned; exit' TERM; {(sleep := Sleep())} & wait"
    job = (await session.approve(command, {"background": True}))["job_id"]
    await until(sleep.count)
    assert (await session.job(job_id=job, stop=True))["stdout"] == "cleaned\n"


KILLED = """
import asyncio, sys
from pathlib import Path
from greenroom.core.workspace.policy import Policy
from tests.support.shell import ShellSession

async def main():
    session = ShellSession(Policy(root=Path(sys.argv[1]), sandbox=sys.argv[2]))
    await session.approve(sys.argv[3], {"background": True})
    await session.approve(sys.argv[3])

asyncio.run(main())
"""


async def test_nothing_outlives_a_killed_greenroom(session, pytestconfig):
    arguments = [str(session.root), session.policy.sandbox, hard_to_end(sleep := Sleep())]
    with subprocess.Popen([sys.executable, "-c", KILLED, *arguments], cwd=pytestconfig.rootpath) as greenroom:
        try:
            await until(lambda: sleep.count() == 8)
            family = psutil.Process(greenroom.pid).children(recursive=True)
        finally:
            greenroom.kill()

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(lambda: all(map(is_gone, family)))
    assert sleep.count() == 0


async def test_a_dead_launcher_is_replaced(open_shell):
    session = await open_shell("off")
    supervisor = psutil.Process(int((await session.approve("echo $PPID; sleep 100 &"))["stdout"]))
    launcher = supervisor.parent()
    for process in [launcher, *launcher.children()]:
        process.kill()
    await until(lambda: not launcher.is_running() and not any(job.running for job in session.shell.jobs))
    assert (await session.approve("echo again"))["stdout"] == "again\n"


async def test_commands_run_side_by_side_and_leak_no_descriptors(confined):
    await confined.approve("true")
    before = psutil.Process().num_fds()
    results = await asyncio.gather(*(confined.approve(f"echo {number}") for number in range(12)))
    assert [result["stdout"] for result in results] == [f"{number}\n" for number in range(12)]
    assert psutil.Process().num_fds() <= before


def test_a_shell_and_its_jobs_outlive_an_event_loop(root):
    session = ShellSession(Policy(root=root))
    session.shell.warm()
    asyncio.run(session.approve("until [ -e go ]; do sleep 0.01; done; echo done", {"background": True}))
    asyncio.run(session.approve("touch go"))
    assert asyncio.run(session.job(job_id=1, wait_secs=60))["stdout"] == "done\n"
    asyncio.run(session.shell.aclose())
    assert asyncio.run(session.approve("echo again"))["stdout"] == "again\n"
    asyncio.run(session.shell.aclose())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"command": " "}, "empty"),
        ({"command": "echo \0"}, "NUL"),
        ({"command": "echo " + "x" * 140_000}, "128 KiB"),
        ({"command": "echo KEY=[masked:KEY] > .env"}, "mask"),
        ({"command": "cat > .env", "stdin": "KEY=[masked:KEY]"}, "stdin holds the mask"),
        ({"command": "true", "tail": 0}, "at least 1"),
        ({"command": "true", "timeout_secs": 0}, "more than 0"),
    ],
)
async def test_a_bad_call_is_refused_with_its_cause(root, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        await ShellSession(Policy(root=root)).bash.run(arguments)


async def test_a_root_that_has_gone_is_named(confined):
    os.rmdir(confined.root)
    with pytest.raises(OSError, match=f"could not start.*{confined.root}"):
        await confined.approve("true")


@pytest.mark.parametrize("options", [{"read_only": True}, {"allow_bash": False}])
def test_a_workspace_without_commands_has_no_shell_tools(root, options):
    policy = Policy(root=root, **options)
    assert Shell(policy, Secrets(policy)).tools(Vault()) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
async def test_a_fork_of_the_host_keeps_no_launcher_alive(open_shell):
    session = await open_shell("off")
    supervisor = psutil.Process(int((await session.approve("echo $PPID; sleep 100 &"))["stdout"]))
    launcher = supervisor.parent()
    child = os.fork()
    while child == 0:
        signal.pause()
    try:
        await session.shell.aclose()
        await until(lambda: not launcher.is_running())
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
