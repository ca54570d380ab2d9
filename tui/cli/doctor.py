"""`greenroom doctor`: prints the findings of the checks in `diagnosis`."""

from pathlib import Path

import click

from greenroom.tui.cli.group import main, root_option
from greenroom.tui.text.visible import visible

_COLORS = {"ok": "green", "warning": "yellow", "broken": "red"}
_INDENT = 19


@main.command(short_help="Check the model, settings, sandbox, terminal and folders.")
@root_option
@click.option("--model", metavar="NAME", help="Check this model, not the one that is set.")
@click.option("--api-base", metavar="URL", help="The address of the model's server.")
@click.pass_context
def doctor(ctx: click.Context, root: Path, model: str | None, api_base: str | None) -> None:
    """Check the set-up, and say what to do about anything wrong. It exits with 1 if something is broken.

    The model gets one request of a few tokens. Nothing else is contacted.
    """
    import shutil
    import textwrap

    from greenroom.tui.cli.diagnosis import examine

    width = max(60, shutil.get_terminal_size((1000, 0)).columns) - _INDENT
    broken = False
    for subject, finding in examine(root, model, api_base):
        if finding.status == "broken":
            broken = True
        lines = []
        for sentence in (finding.fact, finding.advice):
            lines += textwrap.wrap(visible(sentence), width, break_long_words=False, break_on_hyphens=False)
        status = click.style(f"{finding.status:<9}", fg=_COLORS[finding.status])
        text = f"\n{' ' * _INDENT}".join(lines)
        click.echo(f"{status}{subject:<10}{text}")
    ctx.exit(int(broken))
