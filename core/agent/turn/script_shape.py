"""What the syntax of a piece of Python shows, before anything runs: its names, and how it ends."""

import ast
import builtins
import warnings
from collections.abc import Iterator

_TAGS = ("observation", "error", "final_result", "transfer_to_agent", "retry")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(code: str) -> ast.Module | None:
    """The code's tree, or None if it is no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for the escape in "\d".
            return ast.parse(code)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None


def free_names(tree: ast.Module) -> set[str]:
    """The names that the code uses, and that neither it nor Python defines."""
    used = set()
    defined = set(dir(builtins))
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                defined.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                defined.add(name)
            case ast.alias(name, alias):
                defined.add(alias or name.partition(".")[0])
    return used - defined


def ends_in_expression(tree: ast.Module) -> bool:
    return bool(tree.body) and isinstance(tree.body[-1], ast.Expr)


def can_end_early(tree: ast.Module) -> bool:
    """Whether it has a `return` outside any function."""
    return any(isinstance(statement, ast.Return) for statement in _outer_statements(tree))


def result_tags(tree: ast.Module) -> set[str]:
    """The tags of the values that the code may end with."""
    statements = list(_outer_statements(tree))
    assigned = {}
    ends: list[ast.AST | None] = [*tree.body[-1:]]
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Dict() as literal):
                assigned[name] = literal
            case ast.Return(value):
                ends.append(value)
    tags = set()
    while ends:
        match ends.pop():
            case ast.Expr(value):
                ends.append(value)
            case ast.IfExp(_, body, orelse):
                ends += [body, orelse]
            case ast.Name(name):
                ends.append(assigned.get(name))
            case ast.Dict() as literal:
                tags.add(_tag(literal))
            case (
                ast.If()
                | ast.Try()
                | ast.With()
                | ast.Match()
                | ast.match_case()
                | ast.ExceptHandler() as block
            ):
                ends += [*getattr(block, "body", [])[-1:], *getattr(block, "orelse", [])[-1:]]
                ends += [*getattr(block, "handlers", []), *getattr(block, "cases", [])]
    return tags - {""}


def _tag(literal: ast.Dict) -> str:
    """The tag of a dict. Services' errors have the type "error" too, so one of those must have no other keys."""
    items = zip(literal.keys, literal.values, strict=True)
    fields = {key.value: value for key, value in items if isinstance(key, ast.Constant)}
    match fields.get("type"):
        case ast.Constant("error") if fields.keys() != {"type", "message"}:
            return ""
        case ast.Constant(str(tag)) if tag in _TAGS:
            return tag
    return ""


def _outer_statements(tree: ast.Module) -> Iterator[ast.AST]:
    """The statements at any depth that are in no function or class."""
    ahead: list[ast.AST] = [*tree.body]
    while ahead:
        node = ahead.pop()
        if not isinstance(node, (*_SCOPES, ast.expr)):
            yield node
            ahead += ast.iter_child_nodes(node)
