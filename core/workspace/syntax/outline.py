"""The definitions in a source file."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypedDict

from greenroom.core.workspace.syntax import javascript_definitions as script_values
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
_SCRIPT_KINDS = _KINDS | {"assignment_expression": "variable", "export_statement": "variable"}
_OWNERS = {"class", "interface", "trait", "impl"}
_CONTAINERS = _OWNERS | {"module", "enum", "type", "table", "key"}
_NOT_ENTERED = script_values.FUNCTIONS | {
    "array",
    "lambda",
    "static_initializer",
    "class_static_block",
    "local_variable_declaration",
}
_LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_SCRIPTS = {"javascript", "typescript", "tsx"}
_WRAPPERS = {"decorated_definition", "export_statement"}
_DATA = {"json", "toml"}
_KEY_DEPTH = 2
_LONGEST_NAME = 200
_MOST_QUALIFIERS = 16


class Definition(TypedDict):
    path: str
    name: str
    kind: str
    line: int
    end_line: int


def outline(path: str, language: str, text: str, most: int) -> tuple[list[Definition], bool]:
    """At most so many definitions, in the file's order, and whether all of the file could be parsed."""
    if language == "yaml":
        keys, errors = read_yaml(text, _KEY_DEPTH)
        found = (_definition(path, key.names, "key", key.line, key.end_line) for key in keys)
        return list(islice(found, most)), not errors
    source = text.encode()
    root = parse(language, source)
    return list(islice(_definitions(path, language, source, root), most)), not root.has_error


def _definition(path: str, names: tuple[str, ...], kind: str, line: int, end_line: int) -> Definition:
    name = ".".join(name[:_LONGEST_NAME] for name in names[-_MOST_QUALIFIERS:])
    return Definition(path=path, name=name, kind=kind, line=line, end_line=end_line)


def _definitions(path: str, language: str, source: bytes, root: "Node") -> Iterator[Definition]:
    """A name is qualified by what holds it. The bodies of functions are left out."""
    script = language in _SCRIPTS
    ahead: list[tuple[Node, tuple[str, ...], str]] = [(root, (), "")]
    while ahead:
        node, scope, owner = ahead.pop()
        kind = (_SCRIPT_KINDS if script else _KINDS).get(node.type, "")
        inner = node.named_children
        if kind and (kind != "key" or script or language in _DATA) and (named := _name(node, kind)):
            name = source[named.start_byte : named.end_byte].decode().strip("\"'")
            scope = (*scope, *_receiver(node, source), name)
            if script and kind in ("variable", "key"):
                kind, inner = script_values.kind_of(node, source), script_values.holders(node)
            else:
                kind = _refined(node, kind)
                if kind not in _CONTAINERS or (language in _DATA and len(scope) >= _KEY_DEPTH):
                    inner = []
            if kind == "function" and (owner in _OWNERS or node.type == "pair" or ".prototype." in name):
                kind = "method"
            if owner := kind:
                yield _definition(path, scope, kind, *_lines(node, source))
        elif script and (bodies := script_values.run_at_once(node)):
            inner = bodies
        elif node.type in _NOT_ENTERED or (script and node.type in _LOOPS):
            inner = []
        ahead += [(child, scope, owner) for child in reversed(inner)]


def _lines(node: "Node", source: bytes) -> tuple[int, int]:
    whole = parent if (parent := node.parent) and parent.type in _WRAPPERS else node
    line = whole.start_point[0] + 1
    return line, line + source[whole.start_byte : whole.end_byte].rstrip().count(b"\n")


def _name(node: "Node", kind: str) -> "Node | None":
    field = node.child_by_field_name
    if node.type.endswith("_specifier") and not field("body"):
        return None
    if node.type == "export_statement":
        return next((word for word in node.children if word.type == "default" and field("value")), None)
    if kind in ("table", "key"):
        return field("key") or node.named_child(0)
    if declarator := field("declarator"):
        while inner := declarator.child_by_field_name("declarator") or (
            declarator.named_child(0) if declarator.type == "parenthesized_declarator" else None
        ):
            declarator = inner
        return declarator
    named = field("type") if kind == "impl" else field("name") or field("left") or field("property")
    if named and kind == "variable" and "identifier" not in named.type and named.type != "member_expression":
        return None
    return named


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
    if kind == "variable" and shape == "function_declarator":
        return "function"
    return (
        {"struct_type": "struct", "interface_type": "interface"}.get(shape, kind) if kind == "type" else kind
    )
