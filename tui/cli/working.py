"""The commands that put a model to work."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from greenroom.core.models.providers.efforts import EFFORTS
from greenroom.core.service.options import SessionOptions
from greenroom.tui.cli.group import MODE, WORKBENCH, add_dir_option, main, root_option
from greenroom.tui.text.visible import say

_LONGEST_TASK = 4 << 20

_SHARED = (
    click.argument("task", nargs=-1),
    root_option,
    click.option(
        "--image",
        "images",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE",
        help="Attach a picture to the task. Repeatable.",
    ),
    click.option("--model", metavar="NAME", help="A litellm name, or script:FILE for scripted replies."),
    click.option(
        "--effort",
        type=click.Choice(EFFORTS),
        metavar="LEVEL",
        help="How much the model thinks, such as low, medium or high.",
    ),
    click.option("--api-base", metavar="URL", help="The address of the model's server."),
    click.option(
        "--mode",
        type=MODE,
        help="What needs no approval: only reading (plan, ask), edits too, or sandboxed commands too.",
    ),
    click.option("--allow", multiple=True, metavar="RULE", help="Run commands that start like this unasked."),
    add_dir_option,
    click.option("--continue", "continue_", is_flag=True, help="Go on with the workspace's latest session."),
    click.option("--resume", metavar="ID", help="Go on with this session."),
    click.option("--until", metavar="COMMAND", help="Keep working until this command succeeds."),
    click.option(
        "--max-cost", type=click.FloatRange(0, min_open=True), metavar="USD", help="Stop a run at this cost."
    ),
)


def _shared(command: Callable[..., Any]) -> Callable[..., Any]:
    for decorator in reversed(_SHARED):
        command = decorator(command)
    return command


def _options(task: str, flags: dict[str, Any]) -> SessionOptions:
    if flags["continue_"] and flags["resume"]:
        raise click.UsageError("Give --continue or --resume, not both.")
    return SessionOptions(task=task.strip(), **flags)


def _head_start(options: SessionOptions) -> None:
    from greenroom.core.service.head_start import head_start

    head_start(options)


def need_terminal(instead: str) -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise click.UsageError(f"This needs a terminal. {instead}")


@main.command(WORKBENCH, hidden=True)
@_shared
def workbench(task: tuple[str, ...], **flags: Any) -> None:
    """Open the workbench, and start TASK if one is given."""
    options = _options(" ".join(task), flags)
    need_terminal("`greenroom run TASK` works without one.")
    from greenroom.tui.terminal import interpreter_pauses

    interpreter_pauses.pause_collection()
    if options.task:
        _head_start(options)
    from greenroom.tui.launch import run_workbench
    from greenroom.tui.sources.live import LiveSource

    source = LiveSource(options)
    app = run_workbench(source)
    if app.demo_wanted:
        from greenroom.tui.demo import run_demo

        sys.exit(run_demo())
    if source.last_session:
        print(f"greenroom --resume {source.last_session}  carries on this session.")
    sys.exit(app.return_code or 0)


@main.command(short_help="Work on a task without a screen.")
@_shared
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--approve", is_flag=True, help="With --continue: approve the request that waits.")
@click.option("--deny", metavar="REASON", help="With --continue: deny it, or decline a question.")
def run(task: tuple[str, ...], as_json: bool, approve: bool, deny: str | None, **flags: Any) -> None:
    """Work on TASK without a screen: progress goes to stderr, and the answer to stdout.

    With no TASK, or in the place of a -, it reads stdin. It exits with 0 when done, 1 on failure, 2 on a usage
    error, and 3 when it waits for approval or for an answer. With --continue, TASK answers a waiting question.
    """
    resuming = flags["continue_"] or flags["resume"]
    answering = approve or deny is not None
    if approve and deny is not None:
        raise click.UsageError("Give --approve or --deny, not both.")
    if answering and (task or not resuming):
        raise click.UsageError("--approve and --deny go with --continue or --resume, and take no TASK.")
    words = task if task or resuming or os.isatty(0) else ("-",)
    options = _options(" ".join(f"\n\n{_read_stdin()}" if word == "-" else word for word in words), flags)
    if not options.task and not resuming:
        raise click.UsageError("Give a TASK, or --continue.")
    if options.images and not options.task:
        raise click.UsageError("--image goes with a TASK. Say what to do with the picture.")
    _head_start(options)
    from greenroom.tui.headless.run import run_headless

    if task and "-" not in task and _stdin_has_text():
        say("Warning: stdin is not read. To add it to the task, put a - after the task.", err=True)
    sys.exit(run_headless(options, as_json=as_json, approve=approve, deny=deny))


@main.command()
def demo() -> None:
    """Watch a scripted model fix a scratch project. It needs no key."""
    need_terminal("Run it in one, without a pipe or a redirect.")
    from greenroom.tui.demo import run_demo

    sys.exit(run_demo())


def _stdin_has_text() -> bool:
    """Without waiting or taking any: it may be a pipe that never ends, or a loop's list of further tasks."""
    import fcntl
    import termios

    try:
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def _read_stdin() -> str:
    data = sys.stdin.buffer.read(_LONGEST_TASK + 1) if sys.stdin else b""
    if len(data) > _LONGEST_TASK:
        raise click.UsageError(
            "The task on stdin is over 4 MiB. Put it in a file, and name that in the task."
        )
    from greenroom.core.text.content import decode

    if (content := decode(data)) is None:
        raise click.UsageError("The task on stdin is not text. If it is UTF-16, save it as UTF-8.")
    if content.guessed:
        say(f"Warning: stdin is not valid UTF-8. It is read as {content.codec}, which is a guess.", err=True)
    return content.lines
