"""How much of a session's log is on the screen: its latest part, and more on request."""

from greenroom.core import events as e
from greenroom.core.session.session import Session
from greenroom.core.workspace.shell.jobs import Jobs
from greenroom.tui.sources.lost_jobs import with_lost_jobs
from greenroom.tui.sources.source import Feed

_FIRST_PAGE = 30
"""Messages and turns that are shown when a session opens. Each scroll to the top doubles it."""


class Pager:
    def __init__(self, session: Session, jobs: Jobs, feed: Feed) -> None:
        self._session, self._jobs, self._feed = session, jobs, feed
        self._page = _FIRST_PAGE

    def show(self, *, keep_place: bool = False) -> None:
        session = self._session
        starts = session.entries(e.UserMessage, e.TurnStarted, last=self._page + 1)
        start = starts[1].seq if len(starts) > self._page else None
        todos = session.entries(e.TodosWritten, before=start, last=1) if start else []
        ours = {job.call_id for job in self._jobs}
        entries = with_lost_jobs(session.entries(after=start - 1 if start else 0), ours.__contains__)
        self._feed.reset([*todos, *entries], start=start, keep_place=keep_place)

    def show_earlier(self) -> None:
        self._page *= 2
        self.show(keep_place=True)
