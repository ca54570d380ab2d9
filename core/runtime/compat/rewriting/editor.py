"""Collects the edits that the rules make to one script, and applies them."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from greenroom.core.runtime.compat.rewriting.syntax import (
    callee,
    field,
    parse,
    positional_arguments,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

SUPPORT = "__support__"
"""The global that holds sandboxed/support.py, which the rewritten code calls."""


class _Edit(NamedTuple):
    start: int
    order: int
    """Among edits at one place: inner brackets close first, and then outer ones open first."""
    end: int
    text: str


class ScriptEditor:
    """A parsed script and the edits made to it so far. Rules must edit a node before its children."""

    def __init__(self, code: str, supplied: Collection[str]) -> None:
        self._source = code.encode()
        self._edits: list[_Edit] = []
        self.nodes = _nodes(self._source)
        self.supplied = supplied
        """The modules that Greenroom supplies to this script."""
        self.needed: set[str] = set()
        """Those of Greenroom's modules that the edited script uses."""
        functions = [node for node in self.nodes if node.type == "function_definition"]
        self.function_names = {text_of(field(function, "name")) for function in functions}

    def helper(self, name: str) -> str:
        """The code that names a function of a helper module in sandboxed/, given as `_module.function`."""
        self.needed.add(name.partition(".")[0])
        return f"{SUPPORT}.{name}"

    def pass_through(self, node: "Node", helper: str, *constants: object) -> None:
        """Turn an expression into a call of a helper, with the expression as the first argument."""
        more = "".join(f", {constant!r}" for constant in constants)
        self.wrap(node, f" {self.helper(helper)}((", f"){more})")

    def apply_helper(self, node: "Node", helper: str, *constants: object) -> None:
        """As `pass_through`, for a name or other primary, which may begin a line and needs no brackets."""
        more = "".join(f", {constant!r}" for constant in constants)
        self.wrap(node, f"{self.helper(helper)}(", f"{more})")

    def wrap(self, node: "Node", before: str, after: str) -> None:
        self.splice(node.start_byte, node.start_byte, before)
        self._edits.append(_Edit(node.end_byte, -len(self._edits), node.end_byte, after))

    def replace(self, node: "Node", text: str) -> None:
        """The text is spread over as many lines as the node was."""
        first, space, rest = text.partition(" ")
        continuations = "\\\n" * text_of(node).count("\n")
        self.splice(node.start_byte, node.end_byte, first + space + continuations + rest)

    def splice(self, start: int, end: int, text: str) -> None:
        self._edits.append(_Edit(start, len(self._edits) + 1, end, text))

    def is_splat(self, node: "Node") -> bool:
        """Whether it is `*items`, which `_nodes` may have given as a unary operator."""
        return self._source.startswith(b"*", node.start_byte)

    def built_in_callee(self, call: "Node") -> str:
        """As `callee`, but empty if the script defines a function of that name."""
        name = callee(call)
        if name in self.function_names:
            return ""
        return name

    def consumer(self, node: "Node") -> str:
        """The `built_in_callee` of the call whose first argument this is, if there is one."""
        call = node.parent
        if call and call.type == "argument_list":
            call = call.parent
        if call and call.type == "call" and positional_arguments(call)[:1] == [node]:
            return self.built_in_callee(call)
        return ""

    def result(self) -> str:
        pieces = []
        done = 0
        for edit in sorted(self._edits):
            pieces += [self._source[done : edit.start], edit.text.encode()]
            done = edit.end
        return b"".join([*pieces, self._source[done:]]).decode()


def _nodes(source: bytes) -> list["Node"]:
    """The grammar can read `*a.b()` as `(*a).b()`. It is then shown a minus sign, which binds as the star should."""
    nodes = list(walk(parse(source)))
    corrected = bytearray(source)
    for node in nodes:
        if (
            node.type == "list_splat"
            and node.parent
            and node.parent.type in ("call", "attribute", "subscript")
        ):
            corrected[node.start_byte] = ord("-")
    if corrected == source:
        return nodes
    return list(walk(parse(bytes(corrected))))
