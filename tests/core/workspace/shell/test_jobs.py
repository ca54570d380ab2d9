import pytest

from greenroom.core.events import CallProgress, JobEnded, JobStarted
from tests.support.shell import ShellSession, Sleep, until


@pytest.mark.parametrize("ending", ["&", ">/dev/null 2>&1 &"])
async def test_a_child_left_behind_becomes_a_job(session, ending):
    result = await session.approve(command := f"{(sleep := Sleep())} {ending} echo up", {"timeout_secs": 60})
    assert (result["exit_code"], result["stdout"], result["job_id"]) == (0, "up\n", 1)
    assert await session.job() == [{"job_id": 1, "command": command, "running": True, "exit_code": None}]
    await until(sleep.count)
    assert not (await session.job(job_id=1, stop=True))["running"]
    assert sleep.count() == 0
    assert session.of(JobStarted | JobEnded) == [JobStarted(1, "call", command), JobEnded(1, "call", None)]


async def test_a_job_is_read_in_parts_and_shown_under_its_call(session):
    command = "echo one.; until [ -e go ]; do sleep 0.01; done; echo two.; exit 4"
    assert (await session.approve(command, {"background": True}))["exit_code"] is None
    await until(lambda: session.shown == "one.\n")
    assert (await session.job(job_id=1))["stdout"] == "one.\n"
    (session.root / "go").touch()
    result = await session.job(job_id=1, wait_secs=60)
    assert (result["stdout"], result["running"], result["exit_code"]) == ("two.\n", False, 4)
    assert session.events[-2:] == [CallProgress("call", "two.\n"), JobEnded(1, "call", 4)]


async def test_jobs_end_with_the_shell(session):
    await session.approve(str(sleep := Sleep()), {"background": True})
    await until(sleep.count)
    await session.shell.aclose()
    assert sleep.count() == 0 and session.of(JobEnded)


async def test_a_job_has_a_time_limit_only_if_it_is_given_one(open_shell):
    session = await open_shell(bash_timeout=0.01)
    await session.approve(str(Sleep()), {"background": True})
    await session.approve(str(Sleep()), {"background": True, "timeout_secs": 0.2})
    assert "ran out of time" in (await session.job(job_id=2, wait_secs=60))["stderr"]
    assert [job.running for job in session.shell.jobs] == [True, False]


async def test_a_resumed_session_uses_no_job_number_twice(open_shell):
    first = await open_shell()
    await first.approve("true", {"background": True})
    resumed = ShellSession(first.policy)
    resumed.vault.table("shell").update(first.vault.table("shell"))
    with pytest.raises(LookupError, match="no job 1; jobs end when Greenroom does"):
        await resumed.job(job_id=1)
    assert (await resumed.approve("true", {"background": True}))["job_id"] == 2
    await resumed.shell.aclose()
