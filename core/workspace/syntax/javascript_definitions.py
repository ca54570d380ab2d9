"""JavaScript and TypeScript define most things by giving a name to a value. This tells what the value is."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = {"arrow_function", "function_expression", "generator_function"}
_EXPORTED = re.compile(rb"(module\.)?exports\b")


def kind_of(node: "Node", source: bytes) -> str:
    """The kind of a variable, an assignment, a property or a default export. Empty if it only sets a value."""
    shape = _value(node).type
    if shape == "class":
        return "class"
    if shape in FUNCTIONS:
        return "function"
    if node.type == "assignment_expression" and not _EXPORTED.match(source, node.start_byte):
        return ""
    if node.type in ("pair", "export_statement"):
        return ""
    return "variable"


def containers(node: "Node") -> list["Node"]:
    """The value, if it may hold definitions: a class, an object, or a call that is passed one."""
    value = _value(node)
    if value.type in ("class", "object", "call_expression", "new_expression"):
        return [value]
    return []


def immediately_run_bodies(node: "Node") -> list["Node"]:
    """The body of a function that is called where it stands, and those of the factories that it is passed."""
    if node.type != "call_expression":
        return []
    callee, passed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not callee or not passed:
        return []
    if (method := callee.child_by_field_name("property")) and method.text in (b"call", b"apply"):
        callee = callee.child_by_field_name("object") or callee
    if _unwrapped(callee).type not in FUNCTIONS:
        return []
    functions = [part for part in map(_unwrapped, (callee, *passed.named_children)) if part.type in FUNCTIONS]
    return [body for function in functions if (body := function.child_by_field_name("body"))]


def _value(node: "Node") -> "Node":
    """What is given the name, as in `a = b = (value as T)`. The node itself if there is nothing."""
    value = _unwrapped(node.child_by_field_name("value") or node.child_by_field_name("right") or node)
    while value.type == "assignment_expression" and (right := value.child_by_field_name("right")):
        value = _unwrapped(right)
    return value


def _unwrapped(node: "Node") -> "Node":
    """The expression inside any parentheses and casts."""
    while node.type in ("parenthesized_expression", "as_expression", "satisfies_expression"):
        if not (inner := [child for child in node.named_children if child.type != "comment"]):
            break
        node = inner[0]
    return node
