"""The modules that Greenroom supplies to scripts, and the code that loads them.

They are Python that runs inside Monty, under the script's own limits. So they reach nothing, and are saved in a
dump like any other variable.
"""

import asyncio
import os
import zlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from greenroom.core.runtime.compat.rewriting.editor import SUPPORT
from greenroom.core.runtime.compat.rewriting.script import rewrite, rewrite_imports

Evaluate = Callable[[str], Awaitable[Any]]

HOST_REGEX = "__host_regex__"
"""The function by which `re` calls the host."""

_PORTED = {
    "difflib": "SequenceMatcher Differ get_close_matches unified_diff context_diff ndiff restore",
    "heapq": "heappush heappop heapify heapreplace heappushpop nlargest nsmallest",
    "html": "escape unescape",
    "html.entities": "html5 name2codepoint",
    "textwrap": "TextWrapper wrap fill shorten dedent indent",
}
"""Modules that are translated from the host's standard library, each with the names that scripts get."""
_WRITTEN_HERE = ("io", "operator", "re", "shlex", "string", "urllib.parse")
_PUBLIC = (*_PORTED, *_WRITTEN_HERE)
_PARTS_OF_RE = ("_re_engine", "_re_host", "_re_match", "_re_syntax", "_re_words")


class _Module(NamedTuple):
    code: str
    needs: frozenset[str]
    version: int


def supplied(folder: Path | None) -> list[str]:
    """The modules to supply. As in CPython, one in the folder that scripts import from comes first."""

    def is_there(name: str) -> bool:
        package = name.partition(".")[0]
        files = (f"{package}.py", f"{package}/__init__.py")
        return folder is not None and any(os.path.isfile(folder / file) for file in files)

    return [name for name in _PUBLIC if name == "re" or not is_there(name)]


async def load(names: Iterable[str], evaluate: Evaluate, *, first: bool) -> None:
    """Load these modules and what they import, unless the session has this version of them.

    `first` says that it has none. Asking the session that would count as one of the script's calls.
    """
    versions = {}
    if not first:
        versions = await evaluate(f"{SUPPORT}.versions")
    statements = await asyncio.to_thread(loading_statements, names, versions)
    if statements:
        await evaluate("\n".join(statements))


def loading_statements(names: Iterable[str], loaded_versions: Mapping[str, int]) -> list[str]:
    """The statements, of one line each, that load these modules and what they import."""
    statements = []
    support = _module("support")
    if loaded_versions.get("support") != support.version:
        host_regex = f"lambda *arguments: {HOST_REGEX}(*arguments)"
        statements += [
            "__names__ = {}",
            f"exec({support.code!r}, __names__)",
            f"{SUPPORT} = __names__['start'](__names__, {support.version}, {host_regex})",
        ]
        loaded_versions = {}
    for name, module in _in_import_order(names).items():
        if loaded_versions.get(name) != module.version:
            statements.append(f"{SUPPORT}.load({name!r}, {module.code!r}, {module.version})")
    return statements


async def replace_montys_re(evaluate: Evaluate) -> list[str]:
    """In variables that were saved with Monty's own `re`, replace it, its functions and its patterns.

    Returns the names of those that may hold it out of reach, such as functions.
    """
    await load(["re", "_upgrade"], evaluate, first=True)
    # Only an agent's variables are stored, and its session has this copy of `locals`.
    replaceable, stale = await evaluate(f"{SUPPORT}._upgrade.sort_out(__locals())")
    await evaluate("\n".join(f"{name} = {SUPPORT}._upgrade.in_place_of({name})" for name in replaceable))
    return list(stale)


def _in_import_order(names: Iterable[str]) -> dict[str, _Module]:
    ordered: dict[str, _Module] = {}
    for name in sorted(names):
        module = _module(name)
        ordered |= _in_import_order(module.needs)
        ordered[name] = module
    return ordered


@cache
def _module(name: str) -> _Module:
    code = _source(name)
    needs: frozenset[str] = frozenset()
    if name == "re" or name in _PARTS_OF_RE:  # Written for Monty as it is, with its own `re`.
        code, needs, _ = rewrite_imports(code, _PARTS_OF_RE)
    elif name in _PUBLIC:
        code, needs, _ = rewrite(code, _PUBLIC)
    return _Module(code, needs, zlib.crc32(code.encode()))


def _source(name: str) -> str:
    if name in _PORTED:
        from greenroom.core.runtime.compat.porting import port

        return port(name, _PORTED[name].split())
    return (Path(__file__).with_name("sandboxed") / f"{name.replace('.', '_')}.py").read_text("utf-8")
