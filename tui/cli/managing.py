"""The commands that act on stored sessions and on settings."""

import time
from pathlib import Path

import click

from greenroom.tui.cli.group import main, root_option
from greenroom.tui.cli.working import need_terminal
from greenroom.tui.text.visible import say

_id_argument = click.argument("id", required=False)
_theme_option = click.option("--theme", metavar="NAME", help="Another theme than your own.")


@main.command()
@_id_argument
@root_option
@click.option("--turns", type=click.IntRange(1), default=1, help="How many of your messages to take back.")
@click.option("--leave-out", multiple=True, metavar="PATH", help="A file or folder that stays as it is.")
@click.option("--dry-run", is_flag=True, help="Only show what would be taken back.")
def undo(id: str | None, root: Path, turns: int, leave_out: tuple[str, ...], dry_run: bool) -> None:
    """Take back the last turn: files and conversation."""
    from greenroom.tui.headless.undo import undo_turns

    undo_turns(root, id, turns, leave_out, dry_run=dry_run)


@main.command()
@_id_argument
@root_option
def redo(id: str | None, root: Path) -> None:
    """Bring back what undo took."""
    from greenroom.tui.headless.undo import redo_turns

    redo_turns(root, id)


@main.command(short_help="List or bring back files that undo removed or overwrote.")
@click.argument("path", required=False)
@root_option
@click.option(
    "--number", type=click.IntRange(1), metavar="N", help="The version with this number in the list."
)
def restore(path: str | None, root: Path, number: int | None) -> None:
    """List the versions of files that undo removed or overwrote. With PATH, bring back the latest."""
    from greenroom.tui.headless.undo import list_versions, restore_version

    if path is None and number is None:
        list_versions(root)
    else:
        restore_version(root, path, number)


@main.command()
@_id_argument
@root_option
@_theme_option
@click.option("--speed", default=1.0, help="How fast to play.")
def replay(id: str | None, root: Path, theme: str | None, speed: float) -> None:
    """Play a session in the workbench, with no model and no effects."""
    from greenroom.core.service.stores import chosen_session, store_for
    from greenroom.tui.recording.replay import replay_session

    with store_for(root).read(chosen_session(root, id)) as session:
        need_terminal("`greenroom export` works without one.")
        replay_session(session, root=root, theme=theme, speed=speed)


@main.command(short_help="Write a session as a recording, a picture or text.")
@_id_argument
@root_option
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE"
)
@_theme_option
@click.option("--columns", default=120, show_default=True)
@click.option("--rows", default=36, show_default=True)
@click.option("--at", type=click.FloatRange(0), metavar="SECONDS", help="The moment that a still shows.")
def export(
    id: str | None, root: Path, output: Path, theme: str | None, columns: int, rows: int, at: float | None
) -> None:
    """Write a session as asciicast (.cast), an animation (.gif), a still (.svg), text (.md) or events (.jsonl)."""
    from greenroom.core.service.stores import chosen_session, store_for
    from greenroom.tui.recording.export import export_session

    with store_for(root).read(chosen_session(root, id)) as session:
        export_session(session, output, root=root, theme=theme, size=(columns, rows), at=at)
    say(f"Wrote {output}.", err=True)


@main.group(invoke_without_command=True)
@root_option
@click.option(
    "--search", default="", metavar="WORDS", help="Only those whose messages or answers hold these."
)
@click.pass_context
def sessions(ctx: click.Context, root: Path, search: str) -> None:
    """List, name, fork, delete and prune the workspace's sessions."""
    from greenroom.core.service.stores import store_for

    ctx.obj = store_for(root)
    if ctx.invoked_subcommand is None:
        infos = ctx.obj.list(search)
        for info in infos:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(info.updated))
            say(f"{info.id}  {when}  {info.status:<11}  {info.turns:>3}  {' '.join(info.name.split())}")
        if not infos and search:
            say(f"No session in {root} holds those words.", err=True)
        elif not infos:
            say(f"No session in {root} yet.", err=True)


@sessions.command("name")
@click.argument("id")
@click.argument("name")
@click.pass_context
def name_session(ctx: click.Context, id: str, name: str) -> None:
    """Give a session a name, which --resume takes too."""
    ctx.obj.rename(id, name)


@sessions.command()
@click.argument("id")
@click.pass_context
def fork(ctx: click.Context, id: str) -> None:
    """Copy a session, and print the copy's id."""
    say(ctx.obj.fork(id))


@sessions.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.pass_context
def delete(ctx: click.Context, ids: tuple[str, ...]) -> None:
    """Delete sessions for good."""
    for id in ids:
        ctx.obj.delete(id)


@sessions.command()
@click.option(
    "--days", type=click.FloatRange(0), required=True, help="How long a session must have been unused."
)
@click.pass_context
def prune(ctx: click.Context, days: float) -> None:
    """Delete the sessions that have not been used for a while."""
    from greenroom.core.text.strings import counted

    say(f"Deleted {counted(len(ctx.obj.prune(days)), 'session')}.")


@main.command(short_help="Let the project's own settings take effect.")
@root_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust(root: Path, yes: bool) -> None:
    """Let the project's settings add rules, servers and endpoints, until the file changes."""
    from greenroom.core import settings

    loaded = settings.load_settings(root, {})
    if not loaded.untrusted:
        say(f"Nothing in {settings.project_file(root)} waits for your trust.")
        return
    say(f"{settings.project_file(root)} sets:")
    for key, value in loaded.untrusted.items():
        say(f"  {key} = {value!r}")
    if yes or click.confirm("Trust it?", abort=True):
        settings.trust(root, loaded.project_digest)
