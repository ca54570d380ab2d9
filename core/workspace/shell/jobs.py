"""Commands that go on in the background."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator

from greenroom.core.events import Event, JobEnded, JobStarted
from greenroom.core.session.vault import Vault
from greenroom.core.workspace.shell.run import CommandRun

_WAIT_SECONDS = 10
_MOST_FINISHED = 20


class Job:
    """A command that was started in the background, or what a command left running. Any thread may use it."""

    def __init__(self, job_id: int, call_id: str, command: str, run: CommandRun) -> None:
        self.id = job_id
        self.call_id = call_id
        self.command = command
        self.run = run

    @property
    def running(self) -> bool:
        return not self.run.ended.done()

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and if it was stopped."""
        if self.running or self.run.stopped:
            return None
        return self.run.exit_code

    def stop(self) -> None:
        """Have all of its processes ended. This returns at once; `JobEnded` follows."""
        if self.running:
            self.run.stop()

    async def end(self) -> None:
        self.stop()
        await wait_for(self.run)


class Jobs:
    """A workspace's running jobs and its latest finished ones, oldest first."""

    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}
        self._instance_id = os.urandom(8)
        """A session notes it for each job. The same number may be another session's job after a restart."""

    def __iter__(self) -> Iterator[Job]:
        return iter(list(self._jobs.values()))

    def __len__(self) -> int:
        return len(self._jobs)

    def get(self, job_id: int) -> Job:
        job = self._jobs.get(job_id)
        if job is None:
            known = "There are none."
            if self._jobs:
                known = f"The jobs are: {', '.join(str(job.id) for job in self)}."
            raise LookupError(f"There is no job {job_id}; jobs end when Greenroom does. {known}")
        return job

    def running_for(self, vault: Vault, job_id: int) -> Job | None:
        """The job, if it still runs and the vault's session started it."""
        job = self._jobs.get(job_id)
        if job and job.running and vault.table("shell").get(f"job {job_id}") == self._instance_id:
            return job
        return None

    def add(
        self, run: CommandRun, call_id: str, command: str, vault: Vault, emit: Callable[[Event], None]
    ) -> Job:
        # A resumed session must not use a number again that its log already holds.
        counters = vault.table("shell")
        job_id = max(int(counters.get("last job", b"0")), *self._jobs, 0) + 1
        counters["last job"] = b"%d" % job_id
        counters[f"job {job_id}"] = self._instance_id
        for old in [job for job in self if not job.running][:-_MOST_FINISHED]:
            del self._jobs[old.id]
        job = Job(job_id, call_id, command, run)
        self._jobs[job_id] = job
        emit(JobStarted(job_id, call_id, command))
        run.ended.add_done_callback(lambda _: emit(JobEnded(job_id, call_id, job.exit_code)))
        return job


async def wait_for(run: CommandRun, seconds: float = _WAIT_SECONDS) -> None:
    """Wait until the run has ended, or for so long."""
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.wrap_future(run.ended), seconds)
