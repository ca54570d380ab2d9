"""`greenroom run`: one task through the session controller, with its events printed."""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress

from greenroom.core.approval import ApprovalRequest, CallResult
from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.events import Entry, Event, FinalResult, Notice, RunStopped
from greenroom.core.question import Question, option_number
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.results import RunEnd
from greenroom.core.service.stores import chosen_session
from greenroom.core.service.updates import SessionUpdate
from greenroom.tui.headless.printers import ProgressPrinter, print_json

_EXIT_STATUS: dict[RunEnd, int] = {"done": 0, "already done": 0, "failed": 1, "waiting": 3, "cancelled": 130}
_OUTPUT_LOST = "the output cannot be written"

Show = Callable[[Event], None]


def run_headless(options: SessionOptions, *, as_json: bool, approve: bool, deny: str | None) -> int:
    """Returns the exit status. `approve` and `deny` answer the request that a stored session waits for."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As stderr does, where the locale is not UTF-8.
    show = print_json if as_json else ProgressPrinter(options).show
    try:
        return _EXIT_STATUS[asyncio.run(_run(options, show, approve, deny))]
    except asyncio.CancelledError as stop:
        if _OUTPUT_LOST in stop.args:
            return _EXIT_STATUS["failed"]
        return _EXIT_STATUS["cancelled"]
    except GreenroomError as error:
        if as_json:
            print_json(RunStopped("failed", str(error)))
        raise


async def _run(options: SessionOptions, show: Show, approve: bool, deny: str | None) -> RunEnd:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    def on_update(update: SessionUpdate) -> None:
        if not isinstance(update, Entry):
            return
        try:
            show(update.event)
        except BrokenPipeError:
            _discard_output()
            task.cancel()
        except OSError as error:  # Raised here, it would be logged as a failure of the run itself.
            with suppress(OSError):
                print(f"Error: Cannot write the output: {error.strerror}.", file=sys.stderr, flush=True)
            _discard_output()
            task.cancel(_OUTPUT_LOST)

    if not options.task:
        options = options._replace(resume=chosen_session(options.root, options.resume))
    async with aclosing(SessionController(options, on_update)) as controller:
        question = Question.of((await controller.status()).pending)
        message = ""
        if not question:  # An answer such as /tmp is no slash command.
            message = await controller.expand(options.task)
        pictures = [await controller.load_picture(path, str(path)) for path in options.images]
        for notice in await _opening_notices(controller):
            show(Notice(notice))
        controller.warm()
        if question and (answer := _answer_to(question, options, approve, deny)):
            return await controller.decide(answer)
        if not message:
            return await _carry_on(controller, show, approve, deny)
        end = await controller.send(message, pictures, seen=(await controller.status()).pending)
        assert end, "Nothing else uses this controller, so the message starts a run."
        return end


async def _opening_notices(controller: SessionController) -> list[str]:
    """What was decided for the user. Raises if there is no model."""
    in_force = await controller.settings()
    if not in_force.model_name:
        raise ConfigurationError(in_force.why_no_model)
    notices = []
    if in_force.model_guessed:
        notices.append(f"Using {in_force.model_name}, since its key is at hand. --model chooses another.")
    if withheld := in_force.settings.untrusted:
        notices.append(f"Ignoring the project's {', '.join(withheld)} until you run `greenroom trust`.")
    return notices + (await controller.conventions()).problems


def _answer_to(
    question: Question, options: SessionOptions, approve: bool, deny: str | None
) -> CallResult | None:
    """The task is the answer: an option's number, or words. With none, the question is put again."""
    if approve:
        raise ConfigurationError(
            "A question waits, and no request for approval. Give its answer as the TASK, or --deny REASON."
        )
    if options.images:
        raise ConfigurationError("A question waits, and its answer takes no picture. Leave out --image.")
    if deny is not None:
        return question.decline(deny)
    if number := option_number(question.options, options.task):
        return question.choose(number)
    if options.task:
        return question.answer(options.task)
    return None


async def _carry_on(controller: SessionController, show: Show, approve: bool, deny: str | None) -> RunEnd:
    request = (await controller.status()).pending
    if isinstance(request, ApprovalRequest):
        if approve:
            return await controller.decide(request.approve())
        if deny is not None:
            return await controller.decide(request.deny(deny))
    elif approve or deny is not None:
        show(Notice("No request waits, so your answer is not used.", "warning"))
    end = await controller.resume()
    if end == "already done":
        show(Notice("This session's run had finished already. Give a task to go on with it."))
        [result] = await controller.entries(FinalResult, last=1)
        show(result.event)
    return end


def _discard_output() -> None:
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
