"""Jobs end with the process that started them, which may have had no chance to log that."""

from collections.abc import Callable, Iterator, Sequence

from greenroom.core import events as e


def with_lost_jobs(entries: Sequence[e.Entry], may_run: Callable[[str], bool]) -> Iterator[e.Entry]:
    """The entries, with an end for each job that has none: at the crash if the log shows one, or else last.

    `may_run` says whether the job of a call could still be running now.
    """
    ended = {event.call_id for _, _, event in entries if isinstance(event, e.JobEnded)}
    endless: list[e.JobStarted] = []
    in_run = False

    def ends(jobs: list[e.JobStarted], after: e.Entry) -> list[e.Entry]:
        return [after._replace(event=e.JobEnded(job.job_id, job.call_id, None)) for job in jobs]

    for index, entry in enumerate(entries):
        match entry.event:
            case e.JobStarted(call_id=call_id) as job if call_id not in ended:
                endless.append(job)
            case e.RunStarted() if in_run:
                yield from ends(endless, entries[index - 1])
                endless = []
            case e.RunStarted() | e.FinalResult() | e.RunStopped() | e.Rewound():
                in_run = isinstance(entry.event, e.RunStarted)
        yield entry
    if lost := [job for job in endless if not may_run(job.call_id)]:
        yield from ends(lost, entries[-1])
