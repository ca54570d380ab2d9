"""Lets threads import at the same time. This changes the whole process.

For `import html.entities`, Python locks the submodule and then waits for its package. A thread that is importing
`html` holds the package, and soon wants that submodule. One of the two then fails with a `_DeadlockError`.
"""

import importlib
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any


@cache
def packages_first() -> None:
    machinery: Any = importlib.import_module("importlib._bootstrap")
    load: Callable[[str, object], ModuleType] = machinery._find_and_load

    def in_order(name: str, importer: object) -> ModuleType:
        if package := name.rpartition(".")[0]:
            __import__(package)
        return load(name, importer)

    machinery._find_and_load = in_order
