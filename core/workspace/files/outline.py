"""The definitions in a source file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypedDict

from greenroom.core.workspace.files.syntax import parse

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
    "key": "pair block_mapping_pair",
}
_KINDS = {node: kind for kind, nodes in _NODES.items() for node in nodes.split()}
_OWNERS = {"class", "interface", "trait", "impl"}
_CONTAINERS = _OWNERS | {"module", "enum", "type", "table", "key"}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_NOT_ENTERED = _FUNCTION_VALUES | {"array", "block_sequence", "flow_node", "lambda", "static_initializer"}
_WRAPPERS = {"decorated_definition", "export_statement"}
_DATA = {"json", "toml", "yaml"}
_KEY_DEPTH = 2
_LONGEST_NAME = 200


class Definition(TypedDict):
    path: str
    name: str
    kind: str
    line: int
    end_line: int


def definitions(path: str, language: str, text: str) -> Iterator[Definition]:
    """In the file's order. A name is qualified by what holds it. The bodies of functions are left out."""
    source = text.encode()
    ahead: list[tuple[Node, tuple[str, ...], str]] = [(parse(language, source), (), "")]
    while ahead:
        node, scope, owner = ahead.pop()
        kind = _KINDS.get(node.type, "")
        named = _name(node, kind) if kind and (kind != "key" or language in _DATA) else None
        if named:
            name = source[named.start_byte : named.end_byte].decode().strip("\"'")[:_LONGEST_NAME]
            scope = (*scope, *_receiver(node, source), name)
            kind = _refined(node, kind)
            whole = node.parent if node.parent and node.parent.type in _WRAPPERS else node
            trailing = source[whole.start_byte : whole.end_byte]
            yield Definition(
                path=path,
                name=".".join(scope),
                kind="method" if kind == "function" and owner in _OWNERS else kind,
                line=whole.start_point[0] + 1,
                end_line=whole.start_point[0] + 1 + trailing.rstrip().count(b"\n"),
            )
            if kind not in _CONTAINERS or (language in _DATA and len(scope) >= _KEY_DEPTH):
                continue
            owner = kind
        if node.type not in _NOT_ENTERED:
            ahead += [(child, scope, owner) for child in reversed(node.named_children)]


def _name(node: "Node", kind: str) -> "Node | None":
    field = node.child_by_field_name
    if node.type.endswith("_specifier") and not field("body"):
        return None
    if kind in ("table", "key"):
        return field("key") or node.named_child(0)
    if declarator := field("declarator"):
        while inner := declarator.child_by_field_name("declarator") or (
            declarator.named_child(0) if declarator.type == "parenthesized_declarator" else None
        ):
            declarator = inner
        return declarator
    named = field("type") if kind == "impl" else field("name") or field("left") or field("property")
    return None if named is None or (kind == "variable" and "identifier" not in named.type) else named


def _receiver(node: "Node", source: bytes) -> list[str]:
    """The type that a Go method belongs to."""
    receiver = node.child_by_field_name("receiver")
    parameter = receiver.named_child(0) if receiver and receiver.named_child_count else None
    named = parameter.child_by_field_name("type") if parameter else None
    return [source[named.start_byte : named.end_byte].decode().lstrip("*")] if named else []


def _refined(node: "Node", kind: str) -> str:
    field = node.child_by_field_name
    inner = field("value") or field("declarator") or field("type")
    while inner and inner.type == "pointer_declarator":
        inner = inner.child_by_field_name("declarator")
    shape = inner.type if inner else ""
    if kind == "variable" and (shape in _FUNCTION_VALUES or shape == "function_declarator"):
        return "function"
    return (
        {"struct_type": "struct", "interface_type": "interface"}.get(shape, kind) if kind == "type" else kind
    )
