"""A script's syntax tree. It is tree-sitter's, because `ast` reads only the host's Python and Monty's is newer."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node


def parse(source: bytes) -> "Node":
    from tree_sitter import Parser

    # The grammar does not end a line at a lone carriage return.
    return Parser(_python()).parse(re.sub(rb"\r(?!\n)", b"\n", source)).root_node


def field(node: "Node", name: str) -> "Node":
    """The child in that role, or the node itself if it has none."""
    return node.child_by_field_name(name) or node


def text_of(node: "Node") -> str:
    return (node.text or b"").decode()


def parts(node: "Node") -> list["Node"]:
    """Its children, without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]


def walk(root: "Node") -> Iterator["Node"]:
    """Each node before its children. It leaves out `f"{x=}"`, which prints its own source."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        children = node.children
        if node.type != "interpolation" or all(child.type != "=" for child in children):
            yield node
            waiting += reversed(children)


def callee(call: "Node") -> str:
    """The name of the called function, or that of a method after a dot. For anything else, empty."""
    function = field(call, "function")
    if function.type == "attribute":
        return f".{text_of(field(function, 'attribute'))}"
    if function.type == "identifier":
        return text_of(function)
    return ""


def positional_arguments(call: "Node") -> list["Node"]:
    arguments = field(call, "arguments")
    if arguments.type == "generator_expression":
        return [arguments]
    return [part for part in parts(arguments) if part.type not in ("keyword_argument", "dictionary_splat")]


def has_keyword(call: "Node", name: str) -> bool:
    keywords = [part for part in parts(field(call, "arguments")) if part.type == "keyword_argument"]
    return any(text_of(field(keyword, "name")) == name for keyword in keywords)


@cache
def _python() -> "Language":
    import tree_sitter_python
    from tree_sitter import Language

    return Language(tree_sitter_python.language())
