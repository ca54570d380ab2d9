"""`greenroom mcp`: serves sandboxed Python and a workspace's tools to another agent."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from greenroom.tui.cli.group import MODE, add_dir_option, main, root_option

if TYPE_CHECKING:
    from greenroom.core import Mount, Workspace


@main.command()
@click.option("--workspace", is_flag=True, help="Serve the reading tools. -C, --mode and --add-dir imply it.")
@root_option
@click.option(
    "--mode",
    type=MODE,
    help="With edits, also serve edits and allowed commands; with auto, any sandboxed command too.",
)
@click.option("--allow", multiple=True, metavar="RULE", help="Run commands that start like this.")
@add_dir_option
@click.option("--repl", is_flag=True, help="Keep Python's variables from one call to the next.")
@click.option(
    "--mount",
    "mounts",
    multiple=True,
    metavar="PATH=DIR[:rw]",
    help="Let Python read DIR at PATH, such as /data=./data. With :rw it may write there.",
)
@click.option("--env", "names", multiple=True, metavar="NAME", help="Let Python read this variable.")
@click.option("--clock", is_flag=True, help="Let Python read the time.")
def mcp(
    workspace: bool,
    root: Path,
    repl: bool,
    mounts: tuple[str, ...],
    names: tuple[str, ...],
    clock: bool,
    **flags: Any,
) -> None:
    """Serve sandboxed Python, and the workspace's tools if asked, over MCP on stdio."""
    import asyncio

    from greenroom.core import Grants, MontyPythonCodeTool

    if flags["allow"] and flags["mode"] not in ("edits", "auto"):
        raise click.UsageError("--allow needs --mode edits or auto. Without one, no commands are served.")
    if missing := [name for name in names if name not in os.environ]:
        raise click.UsageError(f"--env names {', '.join(missing)}, which is not set.")
    environ = {name: os.environ[name] for name in names}
    grants = Grants(mounts=[_parse_mount(text) for text in mounts], environ=environ, clock=clock)
    code = MontyPythonCodeTool(grants=grants, repl=repl)
    root_given = click.get_current_context().get_parameter_source("root") is not ParameterSource.DEFAULT
    opened = None
    if workspace or root_given or any(flags.values()):
        opened = _open_workspace(root, flags)

    async def serve() -> None:
        from greenroom.core.mcp.server import McpToolServer

        try:
            await McpToolServer(code, opened).serve()
        finally:
            if opened:
                await opened.aclose()

    asyncio.run(serve())


def _parse_mount(text: str) -> "Mount":
    from greenroom.core import Mount

    path, _, host = text.removesuffix(":rw").partition("=")
    if not host:
        raise click.UsageError(f"--mount takes PATH=DIR, such as /data=./data, not {text!r}.")
    return Mount(path, host, writable=text.endswith(":rw"))


def _open_workspace(root: Path, flags: dict[str, Any]) -> "Workspace":
    from greenroom.core import Workspace
    from greenroom.core.models.providers.keys import stored_keys
    from greenroom.core.settings import load_settings

    # A mode in the settings was chosen for runs that the user watches, so only the flag counts here.
    given = {name: value or None for name, value in flags.items()} | {"mode": flags["mode"] or "ask"}
    return Workspace(root, **load_settings(root, given).workspace_options(), secrets=stored_keys())
