"""The checks behind `greenroom doctor`. Each tries the real thing, and none stops the others."""

import asyncio
import locale
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from greenroom.core import CodeActAgent, ConfigurationError, GreenroomError, ScriptedModel, Workspace
from greenroom.core.folders import data_folder, make_private, project_folder, settings_folder
from greenroom.core.models.gateway import client
from greenroom.core.models.probe import probe
from greenroom.core.models.providers.catalogue import default_model
from greenroom.core.models.providers.endpoint import find_endpoint
from greenroom.core.models.resolve import SCRIPT_PREFIX, resolve_model
from greenroom.core.service.stores import store_for
from greenroom.core.session.vault import BASELINES, Vault
from greenroom.core.settings import Settings, load_settings, project_file, user_file
from greenroom.core.text.strings import counted
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.undo.baseline import budget
from greenroom.tui.appearance import appearance_of

_LOW_DISK_BYTES = 200 << 20
_SMALL_WINDOW = 16_000


class Finding(NamedTuple):
    """One line of the doctor's report, with what to do about it."""

    status: Literal["ok", "warning", "broken"]
    fact: str
    advice: str = ""


def examine(root: Path, model: str | None, api_base: str | None) -> Iterator[tuple[str, Finding]]:
    """Findings by subject, as they come. The model is last, since it takes longest."""
    try:
        settings = load_settings(root, {"model": model, "api_base": api_base})
        settings.workspace_options()
    except ConfigurationError as error:
        yield "settings", Finding("broken", str(error), "Mend that, and run this again to check the model.")
        settings = Settings()
        checks = _CHECKS_WITHOUT_MODEL
    else:
        checks = {"settings": _check_settings, **_CHECKS_WITHOUT_MODEL, "model": _check_model}
        if (name := _model_name(settings)) and not name.startswith(SCRIPT_PREFIX):
            client.warm(name)
    for subject, check in checks.items():
        try:
            yield from ((subject, finding) for finding in check(root, settings))
        except (GreenroomError, OSError) as error:
            yield subject, Finding("broken", str(error))


def _check_settings(root: Path, settings: Settings) -> Iterator[Finding]:
    files = " and ".join(str(path) for path in (user_file(), project_file(root)) if path.exists())
    if files:
        yield Finding("ok", f"Read {files}.")
    else:
        yield Finding("ok", f"The defaults. Yours would go in {user_file()}.")
    if withheld := ", ".join(settings.untrusted):
        yield Finding(
            "warning", f"Ignoring the project's {withheld}.", "`greenroom trust` shows them and asks."
        )
    yield from (Finding("warning", problem) for problem in appearance_of(settings).problems)


def _check_folders(root: Path, settings: Settings) -> Iterator[Finding]:
    writable = True
    for folder in dict.fromkeys([settings_folder(), data_folder(), project_folder(root)]):
        if folder == project_folder(root) and not folder.exists():
            continue
        try:
            tempfile.TemporaryFile(dir=make_private(folder)).close()
        except OSError as error:
            writable = False
            advice = "Make it a folder that you can write to, or set GREENROOM_HOME to one."
            yield Finding("broken", f"Cannot write in {folder}: {error.strerror}.", advice)
    if writable:
        yield Finding("ok", f"Sessions are kept in {data_folder()}.")
        if (free := shutil.disk_usage(data_folder()).free) < _LOW_DISK_BYTES:
            advice = "Make room, for example with `greenroom sessions prune --days 30`."
            yield Finding("warning", f"Only {free >> 20} MiB are free there.", advice)
    if not os.access(root, os.W_OK):
        yield Finding("warning", f"You cannot write in {root}, so edits will fail.", "Use --mode plan there.")


def _check_undo(root: Path, settings: Settings) -> Iterator[Finding]:
    baselines = list(data_folder().glob(f"projects/*/sessions/{BASELINES}"))
    sizes = {folder: sum(file.stat().st_size for file in folder.iterdir()) for folder in baselines}
    here = sizes.get(store_for(root).folder / BASELINES, 0)
    yield Finding(
        "ok",
        f"Its copies of files take {here / MIB:,.1f} MiB for this workspace, and "
        f"{sum(sizes.values()) / MIB:,.1f} MiB for all. They go with a workspace's last session.",
    )

    async def missing_cover() -> str:
        async with Workspace(root) as workspace:
            return workspace.undo.cover(Vault()).missing()

    if reason := asyncio.run(missing_cover()):
        advice = "Work in a project's own folder. Here, `auto` asks before commands."
        yield Finding("warning", f"It covers no command here, since {reason}.", advice)
    elif data_folder().exists() and (room := budget.room(data_folder(), here)) < budget.BYTES_ON_DISK:
        yield Finding(
            "warning", f"The disk leaves it only {room // MIB} MiB.", "Larger files are not covered."
        )


def _check_project(root: Path, settings: Settings) -> Iterator[Finding]:
    found = Conventions(Workspace(root)).survey()
    files = f"Follows {', '.join(found.instructions)}" if found.instructions else "No AGENTS.md or CLAUDE.md"
    yield Finding(
        "ok", f"{files}; {counted(len(found.skills), 'skill')}; {counted(len(found.commands), 'command')}."
    )
    yield from (Finding("warning", problem) for problem in found.problems)


def _check_scripts(root: Path, settings: Settings) -> Iterator[Finding]:
    reply = '```python\n{"type": "final_result", "value": 6 * 7}\n```'
    outcome = CodeActAgent(name="doctor", model=ScriptedModel([reply]), max_iterations=1).run_sync("Go.")
    if outcome.value == 42:
        yield Finding("ok", "Monty runs them.")
    else:
        yield Finding("broken", f"A trial script failed. {outcome.message}", "Install Greenroom again.")


def _check_sandbox(root: Path, settings: Settings) -> Iterator[Finding]:
    async def check() -> Finding:
        async with Workspace(root, **settings.workspace_options()) as workspace:
            if settings.read_only or not settings.allow_bash:
                return Finding("ok", "None is needed, since the settings allow no commands.")
            enforcement = await workspace.shell.enforcement()
        details = " ".join(enforcement.details)
        if enforcement.sandboxed and settings.sandbox_network:
            return Finding("ok", details, "The settings give commands the network.")
        if enforcement.sandboxed:
            return Finding("ok", details)
        if settings.sandbox == "off":
            return Finding("warning", details, 'Set sandbox = "auto" to confine commands.')
        if settings.sandbox != "auto":
            return Finding("broken", details, 'Mend that, or set sandbox = "auto".')
        if sys.platform == "linux":
            return Finding(
                "warning", details, "Install bubblewrap, or use Linux 5.13 or later with Landlock."
            )
        return Finding("warning", details)

    yield asyncio.run(check())


def _check_terminal(root: Path, settings: Settings) -> Iterator[Finding]:
    term = os.environ.get("TERM", "")
    # The report itself may be going to a file or a pager.
    screen = next((descriptor for descriptor in (1, 2) if os.isatty(descriptor)), None)
    if screen is None:
        yield Finding("warning", "There is none.", "The workbench needs one; `greenroom run` does not.")
        return
    if term in ("", "dumb", "unknown"):
        advice = "Use another, set TERM=xterm-256color if this one can, or use `greenroom run`."
        yield Finding("broken", f"With TERM={term} it cannot show the workbench.", advice)
        return
    columns, rows = os.get_terminal_size(screen)
    colors = _color_depth(term)
    yield Finding("ok", f"{term}, {columns}x{rows}, {colors} colours.")
    if columns < 80 or rows < 24:
        yield Finding("warning", "That is small, so panes take turns.", "Enlarge it to 80x24 or more.")
    if colors == "16":
        yield Finding(
            "warning", "Themes need more colours.", "Set TERM=xterm-256color or COLORTERM=truecolor."
        )
    if locale.getencoding().upper() != "UTF-8":
        yield Finding("warning", "The locale is not UTF-8, so text may be garbled.", "Set LC_ALL=C.UTF-8.")


def _color_depth(term: str) -> str:
    if os.environ.get("NO_COLOR"):
        return "no"
    if os.environ.get("COLORTERM") in ("truecolor", "24bit"):
        return "24-bit"
    if "256" in term:
        return "256"
    return "16"


def _check_model(root: Path, settings: Settings) -> Iterator[Finding]:
    if not (name := _model_name(settings)):
        advice = "Run `greenroom` to choose one, or set a provider's key, such as ANTHROPIC_API_KEY."
        yield Finding("broken", "None is set.", advice)
        return
    if isinstance(resolve_model(name, api_base=settings.api_base), ScriptedModel):
        yield Finding("ok", f"{name} is scripted, so nothing was contacted.")
        return
    endpoint = find_endpoint(name, settings.api_base, None)
    completion = asyncio.run(probe(name, settings.api_base, settings.model_parameters))
    window = settings.context_window or completion.window
    size = f" Its window is {window:,} tokens." if window else ""
    yield Finding("ok", f"{name} answers, from {endpoint.label}.{size}")
    if not window:
        advice = "Set context_window, so that a long conversation is compacted in time."
        yield Finding("warning", "Its window is unknown.", advice)
    elif window < _SMALL_WINDOW:
        advice = f"Give it {_SMALL_WINDOW:,} tokens or more if you can."
        yield Finding("warning", "That window holds little code.", advice)


def _model_name(settings: Settings) -> str | None:
    return settings.model or default_model()


_CHECKS_WITHOUT_MODEL: dict[str, Callable[[Path, Settings], Iterator[Finding]]] = {
    "folders": _check_folders,
    "undo": _check_undo,
    "project": _check_project,
    "scripts": _check_scripts,
    "sandbox": _check_sandbox,
    "terminal": _check_terminal,
}
