"""Rewrites the parts of a script that Monty would run differently from CPython. Every line keeps its number."""

import builtins
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from greenroom.core.runtime.compat.syntax import field, parse, parts, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

SUPPORT = "__support__"
"""The global that holds sandboxed/support.py, which the rewritten code calls."""

_MAY_DIFFER = re.compile(
    r"\b(?:for|import|class|enumerate|zip|reversed|map|filter|key|exec|lastindex|lastgroup|translate|maketrans)\b"
)
_EAGER_IN_MONTY = {"enumerate", "zip", "reversed"}
_STOPS_EARLY = {"any", "all", "next"}
_TAKES_ALL = {"list", "tuple", "set", "frozenset", "dict", "sorted", "sum", "min", "max", "Counter", ".join"}
_IGNORED_METHODS = {
    f"__{name}__"
    for name in "bool len ne format getattr getattribute setattr get set iadd isub imul ior iand ixor".split()
}
_BUILTIN_METHODS = {name for kind in (str, list, dict, set) for name in dir(kind) if not name.startswith("_")}
_REGEX_METHODS = {"search", "match", "fullmatch", "findall", "finditer", "group", "groups", "start", "end"}
# Monty cannot pause inside an iterator, so only what never waits for the host can be evaluated lazily.
_NEVER_WAITS = {
    *(set(dir(builtins)) - {"open", "eval", "exec", "input"}),
    *(f".{name}" for name in _BUILTIN_METHODS | _REGEX_METHODS),
}


class Rewritten(NamedTuple):
    code: str
    modules: frozenset[str] = frozenset()
    """Those of Greenroom's modules that must be loaded before it runs."""


def rewrite(code: str, modules: Collection[str]) -> Rewritten:
    """`modules` are the ones that Greenroom supplies."""
    if not _MAY_DIFFER.search(code):
        return Rewritten(code)
    source = code.encode()
    rewriter = _Rewriter(parse(source), modules)
    if not rewriter.edits:
        return Rewritten(code)
    pieces, done = [], 0
    for edit in sorted(rewriter.edits):
        pieces += [source[done : edit.start], edit.text.encode()]
        done = edit.end
    return Rewritten(b"".join([*pieces, source[done:]]).decode(), frozenset({"support", *rewriter.imported}))


class _Edit(NamedTuple):
    start: int
    order: int
    """Among edits at one place: inner brackets close first, and then outer ones open first."""
    end: int
    text: str


class _Rewriter:
    def __init__(self, root: "Node", modules: Collection[str]) -> None:
        self.edits: list[_Edit] = []
        self.imported: set[str] = set()
        self._modules = modules
        nodes = list(_walk(root))
        self._defined = {text_of(field(node, "name")) for node in nodes if node.type == "function_definition"}
        self._waits = [node.start_byte for node in nodes if self._may_wait(node)]
        visitors = {
            "import_statement": self._import,
            "import_from_statement": self._import_from,
            "generator_expression": self._generator,
            "call": self._call,
            "attribute": self._attribute,
            "class_definition": self._class,
        }
        for node in nodes:
            if node.type in visitors and not node.has_error:
                visitors[node.type](node)

    def _import(self, node: "Node") -> None:
        statements, ours = [], set()
        for item in node.children_by_field_name("name"):
            name, alias = _name_and_alias(item)
            if name in self._modules:
                package = name.partition(".")[0]
                ours.add(name)
                statements.append(f"{alias or package} = {SUPPORT}.modules[{name if alias else package!r}]")
            else:
                statements.append(f"import {name} as {alias}" if alias else f"import {name}")
        if ours:
            self.imported |= ours
            self._replace(node, "; ".join(statements))

    def _import_from(self, node: "Node") -> None:
        module = text_of(field(node, "module_name"))
        items = [_name_and_alias(item) for item in node.children_by_field_name("name")]
        ours = {
            name for name in (module, *(f"{module}.{name}" for name, _ in items)) if name in self._modules
        }
        if ours and items:  # Monty refuses `import *` itself.
            self.imported |= ours
            statements = [
                f"{alias or name} = {SUPPORT}.import_from({module!r}, {name!r})" for name, alias in items
            ]
            self._replace(node, "; ".join(statements))

    def _generator(self, node: "Node") -> None:
        """Monty runs a generator expression at once, and makes a list of it."""
        consumer = self._consumer(node)
        loops = [child for child in node.children if child.type == "for_in_clause"]
        if consumer in _TAKES_ALL or any(len(loop.children_by_field_name("right")) > 1 for loop in loops):
            return
        first_iterable = field(loops[0], "right")
        if consumer in _STOPS_EARLY:
            self._wrap(node, f"({SUPPORT}.iterator", ")")
            self._wrap(field(node, "body"), f"__search__.for_{consumer}((", "))")
            self._wrap(field(loops[0], "left"), " __search__, (", ")")
            self._wrap(first_iterable, f" {SUPPORT}.Search(", ")")
            for loop in loops[1:]:
                self._wrap(field(loop, "right"), " __search__.inner(", ")")
        elif self._waits_in(node) == self._waits_in(first_iterable):  # That one is evaluated at once.
            self._wrap(node, f"({SUPPORT}.generator(lambda __items__: ", "))")
            self._wrap(first_iterable, " __items__(lambda: ", ")")
        else:
            self._wrap(node, f"({SUPPORT}.iterator", ")")

    def _call(self, node: "Node") -> None:
        callee, function, arguments = _callee(node), field(node, "function"), field(node, "arguments")
        if callee in _EAGER_IN_MONTY and self._consumer(node) not in _TAKES_ALL:
            self._wrap(function, f"{SUPPORT}.lazy(", ")")
        elif callee in (".extend", ".update") and arguments.type == "generator_expression":
            owner = field(function, "object")
            if text_of(owner) in text_of(arguments):
                self._wrap(owner, f"{SUPPORT}.item_by_item(", ")")
        elif callee == "exec" and arguments.type == "argument_list":
            for source in parts(arguments)[:1]:
                if "splat" not in source.type:
                    self._wrap(source, f"{SUPPORT}.for_exec(", ")")

    def _attribute(self, node: "Node") -> None:
        """Monty has no properties, and a method of a built-in type is no value there."""
        owner, name = field(node, "object"), text_of(field(node, "attribute"))
        if name in ("lastindex", "lastgroup") and text_of(owner) != "self":
            self._wrap(owner, f"{SUPPORT}.with_last_group(", ")")
        elif name in ("translate", "maketrans"):
            self._wrap(owner, f"{SUPPORT}.with_translate(", ")")
        elif name in _BUILTIN_METHODS and self._is_callback(node):
            if text_of(owner) in ("str", "list", "dict", "set"):
                self._replace(node, f"(lambda __self__, *__rest__: __self__.{name}(*__rest__))")
            else:
                method = f"lambda __self__: lambda *__rest__: __self__.{name}(*__rest__)"
                self._wrap(node, f"{SUPPORT}.method({method}, ", "")
                lines = "\n" * (node.end_point.row - owner.end_point.row)
                self._edit(owner.end_byte, node.end_byte, f", {name!r}{lines})")

    def _class(self, node: "Node") -> None:
        """Monty never calls these methods, so the class would misbehave without a word."""
        for member in field(node, "body").children:
            name = text_of(field(member, "name"))
            if member.type == "function_definition" and name in _IGNORED_METHODS:
                # A default value is evaluated when the method is defined.
                opening = field(member, "parameters").start_byte + 1
                self._edit(opening, opening, f"__refused__={SUPPORT}.refuse_method({name!r}), *, ")

    def _is_callback(self, node: "Node") -> bool:
        parent = node.parent
        if parent and parent.type == "keyword_argument":
            return text_of(field(parent, "name")) == "key"
        return self._consumer(node) in ("map", "filter")

    def _consumer(self, node: "Node") -> str:
        """The function whose first argument this is, unless the script defines one of that name."""
        parent = node.parent
        if parent and parent.type == "argument_list":
            before = node.prev_named_sibling
            while before and before.is_extra:
                before = before.prev_named_sibling
            parent = None if before else parent.parent
        if not parent or parent.type != "call" or field(parent, "function") == node:
            return ""
        name = _callee(parent)
        return "" if name in self._defined else name

    def _may_wait(self, node: "Node") -> bool:
        """Whether it must run in the script's own frame, or may wait for the host."""
        if node.type == "call":
            return _callee(node) not in _NEVER_WAITS or _callee(node) in self._defined
        return node.type in ("named_expression", "await", "async")

    def _waits_in(self, node: "Node") -> int:
        return bisect_left(self._waits, node.end_byte) - bisect_left(self._waits, node.start_byte)

    def _wrap(self, node: "Node", before: str, after: str) -> None:
        self._edit(node.start_byte, node.start_byte, before)
        self.edits.append(_Edit(node.end_byte, -len(self.edits), node.end_byte, after))

    def _replace(self, node: "Node", text: str) -> None:
        """The text is spread over as many lines as the node was."""
        first, space, rest = text.partition(" ")
        self._edit(node.start_byte, node.end_byte, first + space + "\\\n" * text_of(node).count("\n") + rest)

    def _edit(self, start: int, end: int, text: str) -> None:
        self.edits.append(_Edit(start, len(self.edits) + 1, end, text))


def _walk(root: "Node") -> Iterator["Node"]:
    """Each node before its children. It leaves out `f"{x=}"`, which prints its own source."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        children = node.children
        if node.type != "interpolation" or all(child.type != "=" for child in children):
            yield node
            waiting += reversed(children)


def _callee(call: "Node") -> str:
    """A function's name, or a method's after a dot."""
    function = field(call, "function")
    if function.type == "attribute":
        return f".{text_of(field(function, 'attribute'))}"
    return text_of(function) if function.type == "identifier" else ""


def _name_and_alias(item: "Node") -> tuple[str, str]:
    if item.type == "aliased_import":
        return text_of(field(item, "name")), text_of(field(item, "alias"))
    return text_of(item), ""
