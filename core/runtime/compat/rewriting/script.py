"""Applies every rule to a script."""

import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from greenroom.core.runtime.compat.rewriting import classes, imports, iterators, members
from greenroom.core.runtime.compat.rewriting.editor import ScriptEditor

if TYPE_CHECKING:
    from tree_sitter import Node

_RULES: dict[str, list[Callable[[ScriptEditor, "Node"], None]]] = {
    "import_statement": [imports.import_module],
    "import_from_statement": [imports.import_names],
    "generator_expression": [iterators.generator],
    "list_splat": [iterators.splat],
    "unary_operator": [iterators.splat],
    "assignment": [iterators.unpacking],
    "augmented_assignment": [iterators.adding],
    "comparison_operator": [iterators.membership],
    "call": [iterators.call, members.call],
    "attribute": [members.attribute],
    "decorated_definition": [classes.static_method],
}
# No rule applies to a script without these, so it is not even parsed.
_MAY_DIFFER = re.compile(r"[(.*,]|\b(?:for|import|class|if|while|not|and|or|assert)\b")


class Rewritten(NamedTuple):
    """A script as Monty is to run it."""

    code: str
    modules: frozenset[str] = frozenset()
    """Those of Greenroom's modules that must be loaded before it runs."""
    checks_truth: bool = False
    """Whether a class decides its own truth, in this script or an earlier one."""


def rewrite(
    code: str, supplied: Collection[str], *, checks_truth: bool = False, refuses_methods: bool = True
) -> Rewritten:
    """`supplied` names Greenroom's modules, and `checks_truth` is that of the session's last script.

    With `refuses_methods`, a class with a special method that Monty would ignore is an error.
    """
    if not _MAY_DIFFER.search(code):
        return Rewritten(code, checks_truth=checks_truth)
    editor = ScriptEditor(code, supplied)
    checks_truth = checks_truth or classes.defines_truth(editor)
    for node in editor.nodes:
        if node.has_error:
            continue
        if checks_truth:
            classes.check_truth(editor, node)
        if refuses_methods and node.type == "class_definition":
            classes.refuse_ignored_methods(editor, node)
        for rule in _RULES.get(node.type, ()):
            rule(editor, node)
    return Rewritten(editor.result(), frozenset(editor.needed), checks_truth)


def rewrite_imports(code: str, supplied: Collection[str]) -> Rewritten:
    """For code that is written for Monty, and that the other rules would only slow down."""
    editor = ScriptEditor(code, supplied)
    for node in editor.nodes:
        if node.type == "import_statement":
            imports.import_module(editor, node)
    return Rewritten(editor.result(), frozenset(editor.needed))
