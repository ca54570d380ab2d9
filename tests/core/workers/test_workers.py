"""The life of a worker process, whatever its job."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from greenroom.core.workers.channel import ChannelClosed
from greenroom.core.workers.parent import WorkerProcess
from tests.support.shell import until

# It evaluates each message, and ends after as many idle seconds as its argument says.
WORKER = """
import os, sys, time
from greenroom.core.workers.child import cpu_limit, messages, run_worker
def main(channel):
    for code in messages(channel, idle_seconds=float(sys.argv[1])):
        with cpu_limit(0.5):
            channel.send(eval(code))
run_worker(main)
"""
# It sets a worker a long job, and forks. The fork stops its copy of the worker, and lives until its input ends.
PARENT = """
import os, sys
from greenroom.core.workers.parent import WorkerProcess
worker = WorkerProcess("evaluator", "60")
ready, tell = os.pipe()
if os.fork() == 0:
    worker.stop()
    os.write(tell, b".")
else:
    os.read(ready, 1)
    print(worker.channel.request("channel.send(os.getpid()) or time.sleep(600)"), flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def evaluator(tmp_path, monkeypatch):
    (tmp_path / "evaluator.py").write_text(WORKER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "a-key")
    worker = WorkerProcess("evaluator", "60", environment={"GIVEN": "1"})
    yield worker
    worker.stop()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_gets_large_messages_whole_but_no_key_and_no_input(worker):
    text = "é" * 1_000_000
    assert worker.channel.request(repr(text)) == text
    names = worker.channel.request("list(os.environ)")
    assert "GIVEN" in names and "SOME_API_KEY" not in names
    assert worker.channel.request("os.getcwd(), os.path.samestat(os.fstat(0), os.stat(os.devnull))") == (
        "/",
        True,
    )


@pytest.mark.parametrize("job", ["1 / 0", "os.kill(os.getpid(), 9)", "sum(range(10**15))"])
async def test_its_death_is_noticed_and_it_is_reaped(worker, job):
    with pytest.raises(ChannelClosed):
        worker.channel.request(job)
    await until(lambda: not psutil.pid_exists(worker.pid))


def test_stopping_it_wakes_a_thread_that_waits_for_it(worker):
    worker.channel.request("channel.send(None) or time.sleep(600)")
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(worker.channel.receive)
        worker.stop()
        assert isinstance(waiting.exception(30), ChannelClosed)


async def test_it_ends_when_it_is_idle():
    worker = WorkerProcess("evaluator", "0.01")
    await until(lambda: not psutil.pid_exists(worker.pid))
    worker.stop()


async def test_it_ends_with_its_parent_in_the_middle_of_a_job_whatever_a_fork_does():
    command = [sys.executable, "-Wignore", "-Pc", PARENT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        process = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        await until(lambda: has_ended(process))
