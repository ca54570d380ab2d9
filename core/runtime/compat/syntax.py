"""A script's syntax tree. It is tree-sitter's, because `ast` reads only the host's Python and Monty's is newer."""

import re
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


@cache
def _python() -> "Language":
    import tree_sitter_python
    from tree_sitter import Language

    return Language(tree_sitter_python.language())
