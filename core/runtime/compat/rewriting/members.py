"""Rules that supply what Monty's built-in functions and types lack.

sandboxed/_members.py and _ordering.py have what the new code calls.
"""

from typing import TYPE_CHECKING

from greenroom.core.runtime.compat.rewriting.editor import ScriptEditor
from greenroom.core.runtime.compat.rewriting.imports import ADDED_NAMES
from greenroom.core.runtime.compat.rewriting.syntax import (
    callee,
    field,
    has_keyword,
    positional_arguments,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_BUILT_IN_METHODS = {
    name for kind in (str, list, dict, set) for name in dir(kind) if not name.startswith("_")
}
_MISSING_MEMBERS = set(
    "lastindex lastgroup translate maketrans parents relative_to is_relative_to hostname port".split()
)


def call(editor: ScriptEditor, node: "Node") -> None:
    name = callee(node)
    function = field(node, "function")
    arguments = positional_arguments(node)
    if name == "sorted" or (name in ("min", "max") and (len(arguments) == 1 or has_keyword(node, "key"))):
        editor.apply_helper(function, "_ordering.comparing", name)
    elif name == ".sort":
        editor.apply_helper(field(function, "object"), "_ordering.with_sort")
    elif name == "print" and has_keyword(node, "file"):
        editor.apply_helper(function, "_members.printing_to_files")
    elif name == "exec" and arguments and not editor.is_splat(arguments[0]):
        editor.pass_through(arguments[0], "_members.for_exec")


def attribute(editor: ScriptEditor, node: "Node") -> None:
    """Monty has no properties, and a method of a built-in type is no value there."""
    owner = field(node, "object")
    name = text_of(field(node, "attribute"))
    if name in _MISSING_MEMBERS and text_of(owner) != "self":
        editor.apply_helper(owner, "_members.having", name)
    elif owner.type == "identifier" and text_of(node) in ADDED_NAMES:
        editor.replace(node, editor.helper(ADDED_NAMES[text_of(node)]))
    elif name in _BUILT_IN_METHODS and _is_callback(editor, node):
        _make_function(editor, node, name)


def _is_callback(editor: ScriptEditor, node: "Node") -> bool:
    parent = node.parent
    if parent and parent.type == "keyword_argument":
        return text_of(field(parent, "name")) == "key"
    return editor.consumer(node) in ("map", "filter")


def _make_function(editor: ScriptEditor, node: "Node", name: str) -> None:
    owner = field(node, "object")
    if text_of(owner) in ("str", "list", "dict", "set"):
        editor.replace(node, f"(lambda __self__, *__rest__: __self__.{name}(*__rest__))")
        return
    bind = f"lambda __self__: lambda *__rest__: __self__.{name}(*__rest__)"
    editor.wrap(node, f"{editor.helper('_members.method')}({bind}, ", "")
    line_breaks = "\n" * (node.end_point.row - owner.end_point.row)
    editor.splice(owner.end_byte, node.end_byte, f", {name!r}{line_breaks})")
