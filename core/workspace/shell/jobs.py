"""Commands that go on in the background."""

import os
from collections.abc import Callable, Iterator

from greenroom.core.events import Event, JobEnded, JobPorts, JobStarted, Notice
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import printable
from greenroom.core.workspace.shell.ports.watcher import PortStatus
from greenroom.core.workspace.shell.run import CommandRun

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
        await self.run.wait_for_end()

    def describe_ports(self, status: PortStatus) -> str:
        """Where the user reaches the job, and where they do not."""
        sentences = []
        if status.open:
            addresses = ", ".join(f"http://localhost:{port}" for port in status.open)
            sentences.append(f"Job {self.id} listens on {addresses}")
        for port, reason in status.blocked:
            sentences.append(f"Port {port} of job {self.id} is not open outside the sandbox: {reason}.")
        return printable("\n".join(sentences))

    def ports_notice(self, status: PortStatus) -> Notice:
        text = self.describe_ports(status) or f"Job {self.id} no longer listens on a port."
        ports = JobPorts(self.call_id, status.open, tuple(port for port, _ in status.blocked))
        return Notice(text, "warning" if status.blocked else "info", ports)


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
        run.ports.start(lambda status: emit(job.ports_notice(status)))
        run.ended.add_done_callback(lambda _: emit(JobEnded(job_id, call_id, job.exit_code)))
        return job
