"""Rules that give an import Greenroom's module in place of Monty's."""

from typing import TYPE_CHECKING

from greenroom.core.runtime.compat.rewriting.editor import SUPPORT, ScriptEditor
from greenroom.core.runtime.compat.rewriting.syntax import field, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

ADDED_NAMES = {"dataclasses.asdict": "_members.asdict"}
"""Names that a module of Monty's lacks, each with the helper that stands in."""


def import_module(editor: ScriptEditor, node: "Node") -> None:
    items = _imported(node)
    if not any(name in editor.supplied for name, _ in items):
        return
    statements = []
    for name, alias in items:
        if name not in editor.supplied:
            statements.append(f"import {_as(name, alias)}")
            continue
        editor.needed.add(name)
        if alias:
            statements.append(f"{alias} = {SUPPORT}.modules[{name!r}]")
        else:
            package = name.partition(".")[0]
            statements.append(f"{package} = {SUPPORT}.modules[{package!r}]")
    editor.replace(node, "; ".join(statements))


def import_names(editor: ScriptEditor, node: "Node") -> None:
    """It leaves `import *`, which has no names, for Monty to refuse."""
    module = text_of(field(node, "module_name"))
    statements = []
    changed = False
    for name, alias in _imported(node):
        full_name = f"{module}.{name}"
        supplied = [each for each in (module, full_name) if each in editor.supplied]
        if supplied:
            editor.needed.update(supplied)
            statements.append(f"{alias or name} = {SUPPORT}.import_from({module!r}, {name!r})")
            changed = True
        elif full_name in ADDED_NAMES:
            statements.append(f"{alias or name} = {editor.helper(ADDED_NAMES[full_name])}")
            changed = True
        else:
            statements.append(f"from {module} import {_as(name, alias)}")
    if changed:
        editor.replace(node, "; ".join(statements))


def _imported(statement: "Node") -> list[tuple[str, str]]:
    """Each name, with its alias or an empty one."""
    items = []
    for item in statement.children_by_field_name("name"):
        if item.type == "aliased_import":
            items.append((text_of(field(item, "name")), text_of(field(item, "alias"))))
        else:
            items.append((text_of(item), ""))
    return items


def _as(name: str, alias: str) -> str:
    if alias:
        return f"{name} as {alias}"
    return name
