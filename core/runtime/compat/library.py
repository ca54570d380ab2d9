"""The modules that Greenroom supplies to scripts, and their loading.

They are Python that runs inside Monty, under the script's own limits. So they reach nothing, need no call to the
host, and are saved in a dump like any other variable.
"""

import asyncio
import os
import zlib
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from greenroom.core.runtime.compat.rewrite import SUPPORT, rewrite

Evaluate = Callable[[str], Awaitable[Any]]

_FROM_THE_HOST = {
    "difflib": "SequenceMatcher Differ get_close_matches unified_diff context_diff ndiff restore",
    "heapq": "heappush heappop heapify heapreplace heappushpop nlargest nsmallest",
    "html": "escape unescape",
    "html.entities": "html5 name2codepoint",
    "textwrap": "TextWrapper wrap fill shorten dedent indent",
}
_WRITTEN_HERE = ("io", "operator", "re", "shlex", "string", "urllib.parse")
MODULES = (*_FROM_THE_HOST, *_WRITTEN_HERE)
_PRIVATE = ("_re_syntax",)

_START = """
__names__ = {{}}
exec({code!r}, __names__)
{support} = __names__["start"](__names__, {version})
"""


class _Module(NamedTuple):
    code: str
    needs: frozenset[str]

    @property
    def version(self) -> int:
        return zlib.crc32(self.code.encode())


def supplied(folder: Path | None) -> list[str]:
    """The modules to supply. As in CPython, one in the folder that scripts import from comes first."""

    def is_there(name: str) -> bool:
        package = name.partition(".")[0]
        files = (f"{package}.py", f"{package}/__init__.py")
        return folder is not None and any(os.path.isfile(folder / file) for file in files)

    return [name for name in MODULES if name == "re" or not is_there(name)]


async def load(names: Iterable[str], evaluate: Evaluate, *, first: bool) -> None:
    """Load these modules and what they import, unless the session has this version of them.

    `first` says that it has none. Asking the session that would count as one of the script's calls.
    """
    modules = await asyncio.to_thread(_in_import_order, names)
    versions = {} if first else await evaluate(f"{SUPPORT}.versions")
    support = _module("support")
    if versions.get("support") != support.version:
        await evaluate(_START.format(code=support.code, support=SUPPORT, version=support.version))
        versions = {}
    for name, module in modules.items():
        if name != "support" and versions.get(name) != module.version:
            await evaluate(f"{SUPPORT}.load({name!r}, {module.code!r}, {module.version})")


async def replace_montys_re(evaluate: Evaluate) -> None:
    """In variables that were saved with Monty's own `re`, replace it, its functions and its patterns."""
    await load(["re"], evaluate, first=True)
    # Only an agent's variables are stored, and its session has this copy of `locals`.
    names = await evaluate(f"{SUPPORT}.holding_montys_re(__locals())")
    await evaluate("\n".join(f"{name} = {SUPPORT}.in_place_of({name})" for name in names))


def _in_import_order(names: Iterable[str]) -> dict[str, _Module]:
    ordered: dict[str, _Module] = {}
    for name in sorted(names):
        module = _module(name)
        ordered |= _in_import_order(module.needs) | {name: module}
    return ordered


@cache
def _module(name: str) -> _Module:
    if name in _FROM_THE_HOST:
        from greenroom.core.runtime.compat.porting import port

        code = port(name, _FROM_THE_HOST[name].split())
    else:
        code = (Path(__file__).with_name("sandboxed") / f"{name.replace('.', '_')}.py").read_text("utf-8")
    if name == "support":
        return _Module(code, frozenset())
    # Only the modules that make up `re` get Monty's own.
    return _Module(*rewrite(code, _PRIVATE if name in ("re", *_PRIVATE) else MODULES))
