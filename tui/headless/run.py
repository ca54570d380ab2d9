"""`greenroom run`."""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.events import Entry, Event, FinalResult, Notice, RunStopped
from greenroom.core.service.options import SessionOptions
from greenroom.tui.headless.printers import ProgressPrinter, print_json

if TYPE_CHECKING:
    from greenroom.core.service.setup import Setup

_EXIT = {"done": 0, "failed": 1, "waiting": 3}
_INTERRUPTED = 130
_OUTPUT_LOST = "the output cannot be written"


def run_headless(options: SessionOptions, *, as_json: bool, approve: bool, deny: str | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As stderr does, where the locale is not UTF-8.
    show = print_json if as_json else ProgressPrinter(options).show
    try:
        return asyncio.run(_run(options, show, approve, deny))
    except asyncio.CancelledError as stop:
        return _EXIT["failed"] if _OUTPUT_LOST in stop.args else _INTERRUPTED
    except GreenroomError as error:
        if as_json:
            print_json(RunStopped("failed", str(error)))
        raise


async def _run(
    options: SessionOptions, show: Callable[[Event], None], approve: bool, deny: str | None
) -> int:
    from greenroom.core.service.setup import Setup
    from greenroom.core.service.stores import chosen_session

    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    def follow(entry: Entry) -> None:
        try:
            show(entry.event)
        except OSError as error:  # Raised here, it would be logged as a failure of the run itself.
            if lost := not isinstance(error, BrokenPipeError):
                with suppress(OSError):
                    print(f"Error: Cannot write the output: {error.strerror}.", file=sys.stderr, flush=True)
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            task.cancel(_OUTPUT_LOST if lost else None)

    if not options.task:
        options = options._replace(resume=chosen_session(options.root, options.resume))
    async with aclosing(Setup(options)) as setup:
        message = setup.conventions.expand(options.task)
        if not setup.model_name:
            raise ConfigurationError(setup.why_no_model)
        setup.warm()
        for notice in setup.notices():
            show(Notice(notice))
        session = setup.session
        ended = session.entries(FinalResult, last=1)
        stop_following = session.subscribe(follow)
        outcome = await (setup.run(message) if message else setup.resume(_answer(setup, show, approve, deny)))
        stop_following()
        if outcome.status == "done" and session.entries(FinalResult, last=1) == ended:
            show(Notice("This session's run had finished already. Give a task to go on with it."))
            show(ended[0].event)
        return _EXIT[outcome.status]


def _answer(
    setup: "Setup", show: Callable[[Event], None], approve: bool, deny: str | None
) -> Decision | None:
    if not approve and deny is None:
        return None
    request = setup.session.pending
    if not isinstance(request, ApprovalRequest):
        show(Notice("No request waits, so your answer is not used.", "warning"))
        return None
    return request.approve() if approve else request.deny(deny or "")
