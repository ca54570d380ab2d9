"""The default runtime: Monty, a Python interpreter that can reach only what it is granted."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from greenroom.core.checks import check_kind
from greenroom.core.runtime.grants import Grants, Limits
from greenroom.core.runtime.interpreter import open_interpreter
from greenroom.core.runtime.runtime import Capabilities, Interpreter, Outside, call_tool_lines
from greenroom.core.tools.tool import Tool

MODULES = (
    "base64 bisect collections copy csv dataclasses datetime decimal difflib fnmatch functools hashlib heapq html "
    "io itertools json math operator os.path pathlib random re shlex statistics string textwrap time tomllib "
    "typing unicodedata urllib.parse"
).split()

DIALECT = f"""\
Scripts run in Monty, a subset of Python.
- Modules, some in part: {" ".join(MODULES)}. Not ast, enum, glob, shutil, subprocess or yaml.
- Missing: `yield`, `del` (use `.pop`), subclassing exceptions or built-in types, some special methods, \
@property, @classmethod, super, NamedTuple, TypedDict, OrderedDict, cmp_to_key, bytearray, callable, dir, vars."""


class MontyRuntime:
    """Runs an agent's scripts on Monty, with these grants and limits."""

    capabilities = Capabilities(suspension=True, persistent_variables=True)

    def __init__(self, *, grants: Grants | None = None, limits: Limits | None = None) -> None:
        check_kind("grants", grants, Grants | None, "Grants(...)")
        check_kind("limits", limits, Limits | None, "Limits(...)")
        grants = grants or Grants()
        self.grants = replace(grants, clock=grants.clock is not False)
        self.limits = limits or Limits()

    def prompt(self) -> str:
        return (
            f"{DIALECT}\n"
            f"- A script may compute for {self.limits.seconds:g} s between calls. Waiting for a tool is free.\n"
            f"{self.grants.describe()}"
        )

    def render_tools(self, tools: Sequence[Tool]) -> str:
        return call_tool_lines(tools)

    def open(self, outside: Outside) -> AbstractAsyncContextManager[Interpreter]:
        return open_interpreter(self.grants, self.limits, outside)
