"""The `greenroom` command, and what its subcommands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.service.options import Mode
from greenroom.tui.text.visible import say

WORKBENCH = "workbench"

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
MODE = click.Choice(get_args(Mode))

root_option: Callable[[Callable[..., Any]], Callable[..., Any]] = click.option(
    "-C", "root", type=_FOLDER, default=".", metavar="DIR", help="The workspace. By default, this folder."
)
add_dir_option: Callable[[Callable[..., Any]], Callable[..., Any]] = click.option(
    "--add-dir", "add_dirs", multiple=True, type=_FOLDER, metavar="DIR", help="Another folder to read."
)


def _current_folder_exists() -> bool:
    try:
        return Path.cwd().exists()
    except FileNotFoundError:
        return False


class _CommandGroup(click.Group):
    """The group of commands. Arguments that name no command go to the workbench."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["-C"] and len(args) > 2 and args[2] in self.commands:
            args = [args[2], *args[:2], *args[3:]]
        if args in (["help"], ["version"]):  # Not worth a model's time.
            args = [f"--{args[0]}"]
        completing = ctx.resilient_parsing and not args
        names_a_command = bool(args) and args[0] in (*self.commands, "-h", "--help", "--version")
        if not completing and not names_a_command:
            self._catch_misspelling(ctx, args)
            args = [WORKBENCH, *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        workbench = self.commands[WORKBENCH]
        options = workbench.shell_complete(click.Context(workbench), incomplete)
        return [*super().shell_complete(ctx, incomplete), *options]

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, "[OPTIONS] [TASK]")
        formatter.write_usage(ctx.command_path, "COMMAND [ARGS]...", prefix="       ")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        given = [*self.commands[WORKBENCH].params, *self.get_params(ctx)]
        parameters = [parameter for parameter in given if isinstance(parameter, click.Option)]
        with formatter.section("Options"):
            formatter.write_dl([row for parameter in parameters if (row := parameter.get_help_record(ctx))])
        self.format_commands(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GreenroomError as error:
            say(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, ConfigurationError) else 1)
        except FileNotFoundError:
            if _current_folder_exists():
                raise
            say("Error: The current folder no longer exists. Change to one that does.", err=True)
            ctx.exit(2)

    def _catch_misspelling(self, ctx: click.Context, args: list[str]) -> None:
        """Refuse a word that is close to a command. It would otherwise go to a model as a task, at a price."""
        if args and args[0].isalpha() and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for near in get_close_matches(args[0], self.commands, n=1, cutoff=0.8):
                ctx.fail(f"Did you mean `greenroom {near}`? To give {args[0]!r} as a task, put -- before it.")


@click.group(cls=_CommandGroup, name="greenroom", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="greenroom", message="greenroom %(version)s")
def main() -> None:
    """A terminal workbench for coding with a model that acts by writing Python.

    With no command it opens the workbench on this folder, and starts TASK if one is given.
    """
