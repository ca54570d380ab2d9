"""Rules that make iterators as lazy as CPython's. sandboxed/_iterators.py has what the new code calls."""

from typing import TYPE_CHECKING

from greenroom.core.runtime.compat.rewriting.editor import ScriptEditor
from greenroom.core.runtime.compat.rewriting.syntax import (
    callee,
    field,
    parts,
    positional_arguments,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_STOPS_EARLY = {"any", "all", "next"}
_TAKES_ALL = set(
    """list tuple set frozenset dict sorted sum min max bytes Counter deque reduce product permutations
    combinations fsum prod mean fmean median mode stdev .Counter .deque .reduce .product .permutations
    .combinations .fsum .prod .mean .fmean .median .mode .stdev .join .fromkeys .writerow .writerows .writelines
    .union .intersection .difference .symmetric_difference .issubset .issuperset .isdisjoint .difference_update
    .intersection_update reader DictReader .reader .DictReader""".split()
)
"""Built-in functions, and methods after a dot, that read their arguments to the end."""
_COMPARES = {"sorted", "min", "max"}
_EAGER_IN_MONTY = {"enumerate", "zip", "reversed"}
_CANNOT_PAUSE = {"map", "filter", "islice", ".islice", "chain", ".chain", ".from_iterable"}
_MAY_BE_ITERATOR = {"identifier", "attribute", "subscript", "call", "conditional_expression"}
_UNPACKING = {"pattern_list", "tuple_pattern", "list_pattern"}
_COMPREHENSIONS = {
    "generator_expression",
    "list_comprehension",
    "set_comprehension",
    "dictionary_comprehension",
}


def generator(editor: ScriptEditor, node: "Node") -> None:
    """Monty runs a generator expression at once, and makes a list of it."""
    loops = [child for child in node.children if child.type == "for_in_clause"]
    if _is_read_at_once(editor, node) or any(len(loop.children_by_field_name("right")) > 1 for loop in loops):
        return
    consumer = editor.consumer(node)
    if consumer in _STOPS_EARLY:
        _make_search(editor, node, loops, consumer)
    elif _needs_own_frame(editor, node, loops):
        editor.wrap(node, f"({editor.helper('_iterators.iterator')}", ")")
    else:
        _make_lazy(editor, node, loops)


def call(editor: ScriptEditor, node: "Node") -> None:
    name = callee(node)
    function = field(node, "function")
    arguments = positional_arguments(node)
    if not arguments:
        return
    may_get_iterator = any(_may_be_iterator(argument) for argument in arguments)
    if name in _EAGER_IN_MONTY:
        has_generator = any(argument.type == "generator_expression" for argument in arguments)
        if may_get_iterator or has_generator or editor.consumer(node) not in _TAKES_ALL:
            editor.apply_helper(function, "_iterators.lazy", name)
    elif name in _CANNOT_PAUSE or (name in ("any", "all") and may_get_iterator):
        editor.apply_helper(function, "_iterators.lazy", name.removeprefix("."))
    elif name in (".extend", ".update"):
        if _has_one_argument(node) and (may_get_iterator or arguments[0].type == "generator_expression"):
            editor.apply_helper(field(function, "object"), "_iterators.item_by_item")
    elif editor.built_in_callee(node) in _TAKES_ALL - _COMPARES:
        for argument in arguments:
            _gather(editor, argument)


def splat(editor: ScriptEditor, node: "Node") -> None:
    """`*items`"""
    if editor.is_splat(node):
        _gather(editor, parts(node)[0])


def unpacking(editor: ScriptEditor, node: "Node") -> None:
    """`a, b = items`"""
    if field(node, "left").type in _UNPACKING:
        _gather(editor, field(node, "right"))


def adding(editor: ScriptEditor, node: "Node") -> None:
    """`items += (...)`"""
    target = field(node, "left")
    items = field(node, "right")
    if items.type != "generator_expression":
        return
    if target.type == "identifier" and text_of(field(node, "operator")) == "+=":
        editor.wrap(items, f"{editor.helper('_iterators.added_to')}({text_of(target)}, ", ")")
    else:
        editor.pass_through(items, "_iterators.gathered")


def membership(editor: ScriptEditor, node: "Node") -> None:
    """`item in (...)`"""
    if not _tests_membership(node):
        return
    (operator,) = node.children_by_field_name("operators")
    negation = "" if operator.type == "in" else "not "
    editor.wrap(node, f"({negation}{editor.helper('_iterators.is_among')}((", "))")
    line_breaks = "\n" * text_of(operator).count("\n")
    editor.splice(operator.start_byte, operator.end_byte, f"),{line_breaks}")


def _tests_membership(comparison: "Node") -> bool:
    operators = [operator.type for operator in comparison.children_by_field_name("operators")]
    return operators in (["in"], ["not in"]) and parts(comparison)[-1].type == "generator_expression"


def _has_one_argument(call: "Node") -> bool:
    arguments = field(call, "arguments")
    return arguments.type == "generator_expression" or len(parts(arguments)) == 1


def _may_be_iterator(node: "Node") -> bool:
    return node.type in _MAY_BE_ITERATOR


def _gather(editor: ScriptEditor, node: "Node") -> None:
    if _may_be_iterator(node):
        editor.pass_through(node, "_iterators.gathered")


def _is_read_at_once(editor: ScriptEditor, node: "Node") -> bool:
    """Whether nothing else can run before all its items are read, so that a list does as well."""
    user = node.parent
    if user and user.type == "argument_list":
        user = user.parent
    if user is None:
        return False
    if user.type == "call":
        return field(user, "function") != node and editor.built_in_callee(user) in _TAKES_ALL
    if user.type == "assignment":
        return field(user, "left").type in _UNPACKING
    return user.type == "list_splat"


def _needs_own_frame(editor: ScriptEditor, node: "Node", loops: list["Node"]) -> bool:
    """Whether it awaits, or assigns with `:=` a name that must outlast the making of one item."""
    inside = list(walk(node))
    if any(each.type in ("await", "async") for each in inside):
        return True
    assigned = {text_of(field(each, "name")) for each in inside if each.type == "named_expression"}
    if not assigned:
        return False
    if len(loops) > 1:
        return True
    uses = [each for each in editor.nodes if each.type == "identifier" and text_of(each) in assigned]
    return not all(_is_in_comprehension(use) for use in uses)


def _is_in_comprehension(node: "Node") -> bool:
    outer = node.parent
    while outer and outer.type not in _COMPREHENSIONS:
        outer = outer.parent
    return outer is not None


def _make_search(editor: ScriptEditor, node: "Node", loops: list["Node"], consumer: str) -> None:
    editor.wrap(node, f"({editor.helper('_iterators.iterator')}", ")")
    editor.wrap(field(node, "body"), f"__search__.for_{consumer}((", "))")
    editor.wrap(field(loops[0], "left"), " __search__, (", ")")
    editor.pass_through(field(loops[0], "right"), "_iterators.Search")
    for loop in loops[1:]:
        editor.wrap(field(loop, "right"), " __search__.inner(", ")")


def _make_lazy(editor: ScriptEditor, node: "Node", loops: list["Node"]) -> None:
    opening = f"({editor.helper('_iterators.generator')}(lambda __current__, __enter_loop__: "
    editor.wrap(node, opening, f", {len(loops)}))")
    entered = 0
    for clause in node.children:
        if clause.type == "for_in_clause":
            editor.wrap(field(clause, "right"), f" (__current__[{entered}] or __enter_loop__(", "))")
            entered += 1
        elif clause.type == "if_clause" and entered < len(loops):
            # While the next loop is under way, this condition has held already.
            editor.wrap(parts(clause)[0], f" __current__[{entered}] or (", ")")
