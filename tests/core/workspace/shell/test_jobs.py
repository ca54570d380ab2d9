import pytest

from greenroom.core.events import CallProgress, JobEnded, JobStarted
from tests.support.shell import ShellSession, Sleep, until


@pytest.mark.parametrize("ending", ["&", ">/dev/null 2>&1 &"])
async def test_a_child_left_behind_becomes_a_job(bench, ending):
    result = await bench.approve(command := f"{(sleep := Sleep())} {ending} echo up", {"timeout_secs": 60})
    assert (result["exit_code"], result["stdout"], result["job_id"]) == (0, "up\n", 1)
    assert await bench.job() == [{"job_id": 1, "command": command, "running": True, "exit_code": None}]
    await until(sleep.count)
    assert not (await bench.job(job_id=1, stop=True))["running"]
    assert sleep.count() == 0
    assert bench.of(JobStarted | JobEnded) == [JobStarted(1, "call", command), JobEnded(1, "call", None)]


async def test_a_job_is_read_in_parts_and_shown_under_its_call(bench):
    command = "echo one.; until [ -e go ]; do sleep 0.01; done; echo two.; exit 4"
    assert (await bench.approve(command, {"background": True}))["exit_code"] is None
    await until(lambda: bench.shown == "one.\n")
    assert (await bench.job(job_id=1))["stdout"] == "one.\n"
    (bench.root / "go").touch()
    result = await bench.job(job_id=1, wait_secs=60)
    assert (result["stdout"], result["running"], result["exit_code"]) == ("two.\n", False, 4)
    assert bench.events[-2:] == [CallProgress("call", "two.\n"), JobEnded(1, "call", 4)]


async def test_jobs_end_with_the_shell(bench):
    await bench.approve(str(sleep := Sleep()), {"background": True})
    await until(sleep.count)
    await bench.shell.aclose()
    assert sleep.count() == 0 and bench.of(JobEnded)


async def test_a_job_has_a_time_limit_only_if_it_is_given_one(open_bench):
    bench = await open_bench(bash_timeout=0.01)
    await bench.approve(str(Sleep()), {"background": True})
    await bench.approve(str(Sleep()), {"background": True, "timeout_secs": 0.2})
    assert "ran out of time" in (await bench.job(job_id=2, wait_secs=60))["stderr"]
    assert [job.running for job in bench.shell.jobs] == [True, False]


async def test_a_resumed_session_uses_no_job_number_twice(open_bench):
    first = await open_bench()
    await first.approve("true", {"background": True})
    resumed = ShellSession(first.policy)
    resumed.vault.table("shell").update(first.vault.table("shell"))
    with pytest.raises(LookupError, match="no job 1; jobs end when Greenroom does"):
        await resumed.job(job_id=1)
    assert (await resumed.approve("true", {"background": True}))["job_id"] == 2
    await resumed.shell.aclose()
