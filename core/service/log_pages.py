"""Reads a session's log for display: its latest part, with an end for each job that a crash lost."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from greenroom.core import events as e
from greenroom.core.session.session import Session


class LogPage(NamedTuple):
    """The latest entries of a log."""

    entries: list[e.Entry]
    start: int | None
    """The seq at which the page starts, if the log has earlier entries."""


def read_page(session: Session, size: int | None, may_run: Callable[[str], bool]) -> LogPage:
    """The last `size` messages and turns, or with None all of them. An earlier to-do list comes first."""
    if size is not None:
        starts = session.entries(e.UserMessage, e.TurnStarted, last=size + 1)
        if len(starts) > size:
            start = starts[1].seq
            todos = session.entries(e.TodosWritten, before=start, last=1)
            return LogPage([*todos, *with_lost_jobs(session.entries(after=start - 1), may_run)], start)
    return LogPage(list(with_lost_jobs(session.entries(), may_run)), None)


def with_lost_jobs(entries: Sequence[e.Entry], may_run: Callable[[str], bool]) -> Iterator[e.Entry]:
    """The entries, with an end for each job that has none: at the crash if the log shows one, or else last.

    Jobs end with the process that started them, which may have had no chance to log that. `may_run` says
    whether the job of a call could still be running now.
    """
    ended = {event.call_id for _, _, event in entries if isinstance(event, e.JobEnded)}
    without_end: list[e.JobStarted] = []
    in_run = False
    for index, entry in enumerate(entries):
        match entry.event:
            case e.JobStarted(call_id=call_id) as job if call_id not in ended:
                without_end.append(job)
            case e.RunStarted():
                if in_run:  # The run before this one crashed.
                    yield from (_end_of(job, entries[index - 1]) for job in without_end)
                    without_end = []
                in_run = True
            case e.FinalResult() | e.RunStopped() | e.Rewound():
                in_run = False
        yield entry
    for job in without_end:
        if not may_run(job.call_id):
            yield _end_of(job, entries[-1])


def _end_of(job: e.JobStarted, after: e.Entry) -> e.Entry:
    return after._replace(event=e.JobEnded(job.job_id, job.call_id, None))
