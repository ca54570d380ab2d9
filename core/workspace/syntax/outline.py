"""The definitions in a source file."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypedDict

from greenroom.core.workspace.syntax import javascript_definitions
from greenroom.core.workspace.syntax.grammars import parse
from greenroom.core.workspace.syntax.yaml_keys import read_yaml

if TYPE_CHECKING:
    from tree_sitter import Node

_NODES = {
    "function": "function_definition function_declaration generator_function_declaration function_item "
    "function_signature function_signature_item",
    "method": "method_definition method_declaration method_signature abstract_method_signature method_elem "
    "constructor_declaration",
    "class": "class_definition class_declaration abstract_class_declaration record_declaration",
    "interface": "interface_declaration annotation_type_declaration",
    "struct": "struct_item struct_specifier",
    "union": "union_item union_specifier",
    "enum": "enum_declaration enum_item enum_specifier",
    "trait": "trait_item",
    "impl": "impl_item",
    "module": "mod_item internal_module",
    "type": "type_alias_declaration type_alias_statement type_item type_spec type_alias type_definition",
    "constant": "const_item static_item const_spec",
    "macro": "macro_definition preproc_def preproc_function_def",
    "variable": "variable_declarator var_spec assignment declaration field_definition "
    "public_field_definition",
    "table": "table table_array_element",
    "key": "pair",
}
_KINDS = {node: kind for kind, nodes in _NODES.items() for node in nodes.split()}
_JAVASCRIPT_KINDS = _KINDS | {"assignment_expression": "variable", "export_statement": "variable"}
_HAVE_METHODS = {"class", "interface", "trait", "impl"}
_CONTAINERS = _HAVE_METHODS | {"module", "enum", "type", "table", "key"}
_NOT_ENTERED = javascript_definitions.FUNCTIONS | {
    "array",
    "lambda",
    "static_initializer",
    "class_static_block",
    "local_variable_declaration",
}
_LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_JAVASCRIPT_LANGUAGES = {"javascript", "typescript", "tsx"}
_WRAPPERS = {"decorated_definition", "export_statement"}
_DATA_LANGUAGES = {"json", "toml"}
_GO_TYPES = {"struct_type": "struct", "interface_type": "interface"}
_KEY_DEPTH = 2
_LONGEST_NAME = 200
_MAX_QUALIFIERS = 16


class Definition(TypedDict):
    """One entry of an outline, as a script gets it."""

    path: str
    name: str
    kind: str
    line: int
    end_line: int


def outline(
    path: str, language: str, text: str, limit: int, *, local: bool = False
) -> tuple[list[Definition], bool]:
    """At most `limit` definitions, in the file's order, and whether all of the file could be parsed.

    With `local`, those inside functions and arrays, and keys at any depth, count too.
    """
    if language == "yaml":
        keys, errors = read_yaml(text, _MAX_QUALIFIERS if local else _KEY_DEPTH)
        found = (_definition(path, key.names, "key", key.line, key.end_line) for key in keys)
        return list(islice(found, limit)), not errors
    source = text.encode()
    root = parse(language, source)
    return list(islice(_definitions(path, language, source, root, local), limit)), not root.has_error


def _definition(path: str, names: tuple[str, ...], kind: str, line: int, end_line: int) -> Definition:
    name = ".".join(name[:_LONGEST_NAME] for name in names[-_MAX_QUALIFIERS:])
    return Definition(path=path, name=name, kind=kind, line=line, end_line=end_line)


def _definitions(path: str, language: str, source: bytes, root: "Node", local: bool) -> Iterator[Definition]:
    """A name is qualified by what holds it. Unless `local`, the bodies of functions are left out."""
    stack: list[tuple[Node, tuple[str, ...], str]] = [(root, (), "")]
    while stack:
        node, scope, outer_kind = stack.pop()
        kind = _kind_by_type(node, language)
        if kind and (name_node := _name_node(node, kind)):
            name = _text(name_node, source).strip("\"'")
            scope = (*scope, *_receiver(node, source), name)
            if language in _JAVASCRIPT_LANGUAGES and kind in ("variable", "key"):
                kind = javascript_definitions.kind_of(node, source)
                children = javascript_definitions.containers(node)
            else:
                kind = _refined_kind(node, kind)
                children = []
                too_deep = language in _DATA_LANGUAGES and len(scope) >= _KEY_DEPTH
                if kind in _CONTAINERS and not too_deep:
                    children = node.named_children
            is_member = outer_kind in _HAVE_METHODS or node.type == "pair" or ".prototype." in name
            if kind == "function" and is_member:
                kind = "method"
            if kind:
                yield _definition(path, scope, kind, *_lines(node, source))
            outer_kind = kind
        else:
            children = _children_to_visit(node, language)
        if local:
            children = node.named_children
        stack += [(child, scope, outer_kind) for child in reversed(children)]


def _kind_by_type(node: "Node", language: str) -> str:
    """What a node of this type may define. Empty if nothing."""
    if language in _JAVASCRIPT_LANGUAGES:
        return _JAVASCRIPT_KINDS.get(node.type, "")
    kind = _KINDS.get(node.type, "")
    if kind == "key" and language not in _DATA_LANGUAGES:
        return ""
    return kind


def _children_to_visit(node: "Node", language: str) -> list["Node"]:
    """Where to look inside a node that defines nothing itself."""
    if language in _JAVASCRIPT_LANGUAGES:
        if bodies := javascript_definitions.immediately_run_bodies(node):
            return bodies
        if node.type in _LOOPS:
            return []
    if node.type in _NOT_ENTERED:
        return []
    return node.named_children


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode()


def _lines(node: "Node", source: bytes) -> tuple[int, int]:
    """The first and the last line of a definition, with its decorators or its `export`."""
    parent = node.parent
    if parent and parent.type in _WRAPPERS:
        node = parent
    line = node.start_point[0] + 1
    return line, line + source[node.start_byte : node.end_byte].rstrip().count(b"\n")


def _name_node(node: "Node", kind: str) -> "Node | None":
    field = node.child_by_field_name
    if node.type.endswith("_specifier") and not field("body"):
        return None
    if node.type == "export_statement":
        return next((word for word in node.children if word.type == "default" and field("value")), None)
    if kind in ("table", "key"):
        return field("key") or node.named_child(0)
    if declarator := field("declarator"):
        return _innermost_declarator(declarator)
    if kind == "impl":
        return field("type")
    name = field("name") or field("left") or field("property")
    if name and kind == "variable" and "identifier" not in name.type and name.type != "member_expression":
        return None
    return name


def _innermost_declarator(declarator: "Node") -> "Node":
    """The name in a C declaration, such as `f` in `(*f)(void)`."""
    while True:
        inner = declarator.child_by_field_name("declarator")
        if not inner and declarator.type == "parenthesized_declarator":
            inner = declarator.named_child(0)
        if not inner:
            return declarator
        declarator = inner


def _receiver(node: "Node", source: bytes) -> list[str]:
    """The type that a Go method belongs to."""
    receiver = node.child_by_field_name("receiver")
    if not receiver or not receiver.named_children:
        return []
    receiver_type = receiver.named_children[0].child_by_field_name("type")
    if not receiver_type:
        return []
    return [_text(receiver_type, source).lstrip("*")]


def _refined_kind(node: "Node", kind: str) -> str:
    """The kind once the node's parts are known: a C prototype is a function, and a Go type may be a struct."""
    field = node.child_by_field_name
    inner = field("value") or field("declarator") or field("type")
    while inner and inner.type == "pointer_declarator":
        inner = inner.child_by_field_name("declarator")
    if not inner:
        return kind
    if kind == "variable" and inner.type == "function_declarator":
        return "function"
    if kind == "type":
        return _GO_TYPES.get(inner.type, kind)
    return kind
