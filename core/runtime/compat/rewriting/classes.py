"""Rules for a script's own classes, some of whose special methods Monty never calls."""

from typing import TYPE_CHECKING

from greenroom.core.runtime.compat.rewriting.editor import ScriptEditor
from greenroom.core.runtime.compat.rewriting.syntax import callee, field, parts, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_IGNORED_METHODS = {
    f"__{name}__" for name in "ne format getattribute setattr get set iadd isub imul ior iand ixor".split()
}


def refuse_ignored_methods(editor: ScriptEditor, node: "Node") -> None:
    """Monty does something else in their place, so the class would misbehave without a word."""
    for member in field(node, "body").children:
        if member.type != "function_definition":
            continue
        name = text_of(field(member, "name"))
        if name in _IGNORED_METHODS:
            # A default value is evaluated when the method is defined.
            opening = field(member, "parameters").start_byte + 1
            refusal = f"{editor.helper('_members.refuse_method')}({name!r})"
            editor.splice(opening, opening, f"__refused__={refusal}, *, ")


def static_method(editor: ScriptEditor, node: "Node") -> None:
    """Monty takes no decorator on a method. The decorator's line binds the name, and the function gets another."""
    *decorators, function = parts(node)
    body = node.parent
    if not (body and body.parent and body.parent.type == "class_definition"):
        return
    if len(decorators) != 1 or text_of(parts(decorators[0])[0]) != "staticmethod":
        return
    name = field(function, "name")
    hidden_name = f"__static_{text_of(name)}__"
    find = f"lambda: {text_of(field(body.parent, 'name'))}.{hidden_name}"
    binding = f"{text_of(name)} = {editor.helper('_members.StaticMethod')}({find})"
    editor.splice(decorators[0].start_byte, parts(decorators[0])[0].end_byte, binding)
    editor.replace(name, hidden_name)


def defines_truth(editor: ScriptEditor) -> bool:
    return bool(editor.function_names & {"__len__", "__bool__"})


def check_truth(editor: ScriptEditor, node: "Node") -> None:
    """Have each test of truth, and `len`, call those two methods. It is slower, so it is done only once needed."""
    if _is_item_of_any_or_all(editor, node):
        editor.pass_through(node, "_members.truth")
    if node.type in ("if_statement", "elif_clause", "while_statement"):
        editor.pass_through(field(node, "condition"), "_members.truth")
    elif node.type in ("not_operator", "if_clause", "assert_statement"):
        editor.pass_through(parts(node)[0], "_members.truth")
    elif node.type == "conditional_expression":
        editor.pass_through(parts(node)[1], "_members.truth")
    elif node.type == "boolean_operator":
        editor.wrap(field(node, "left"), f"{editor.helper('_members.operand')}((", "))")
    elif node.type == "call" and callee(node) in ("len", "bool"):
        editor.apply_helper(field(node, "function"), "_members.measuring")
    elif node.type == "call" and editor.built_in_callee(node) in ("any", "all", "filter"):
        editor.apply_helper(field(node, "function"), "_members.testing_truth", callee(node))


def _is_item_of_any_or_all(editor: ScriptEditor, node: "Node") -> bool:
    outer = node.parent
    if not (outer and outer.type == "generator_expression" and field(outer, "body") == node):
        return False
    return editor.consumer(outer) in ("any", "all")
