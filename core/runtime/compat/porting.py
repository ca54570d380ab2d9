"""Translates a pure-Python module of the host's standard library into the subset that Monty runs."""

import ast
import importlib.util
from collections.abc import Iterable
from pathlib import Path

_METHODS_AS_VALUES = {"get", "append", "_make", "__contains__", "__getitem__", "__next__"}
_SPECIAL_CALLS = {
    "_make": "lambda owner: lambda items: owner(*items)",
    "__contains__": "lambda owner: lambda item: item in owner",
    "__getitem__": "lambda owner: lambda key: owner[key]",
    "__next__": "lambda owner: lambda: next(owner)",
}


def port(module: str, public: Iterable[str]) -> str:
    """The source of these names of the module, and of all that they use."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin, f"The standard library has no source of {module}."
    tree = _Subset().visit(ast.parse(Path(spec.origin).read_bytes()))
    definitions = {statement: _bound_by(statement) for statement in tree.body}
    wanted, kept = set(public), set()
    while new := [node for node, names in definitions.items() if names & wanted and node not in kept]:
        kept.update(new)
        wanted |= {node.id for statement in new for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return "\n".join(ast.unparse(ast.fix_missing_locations(node)) for node in tree.body if node in kept)


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return {alias.asname or alias.name for alias in names}
        case ast.Assign(targets=targets):
            return {target.id for target in targets if isinstance(target, ast.Name)}
    return set()


def _statement(code: str) -> ast.stmt:
    return ast.parse(code).body[0]


class _Subset(ast.NodeTransformer):
    _generates = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """A generator fills a list, and returns an iterator over it."""
        outer, self._generates = self._generates, False
        self.generic_visit(node)
        generates, self._generates = self._generates, outer
        if ast.get_docstring(node):
            node.body[0] = ast.Pass()
        if generates:
            result = _statement("return iter(yielded)")
            for child in ast.walk(node):
                if isinstance(child, ast.Return) and isinstance(result, ast.Return):
                    child.value = result.value
            node.body = [_statement("yielded = []"), *node.body, result]
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.AST:
        return self._collect("append", node.value or ast.Constant(None))

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.AST:
        return self._collect("extend", node.value)

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        statements: list[ast.stmt] = [ast.Pass()]
        for target in node.targets:
            match target:
                case ast.Subscript(slice=ast.Slice()):
                    statements.append(_statement(f"{ast.unparse(target)} = []"))
                case ast.Subscript(value=owner, slice=key):
                    statements.append(_statement(f"{ast.unparse(owner)}.pop({ast.unparse(key)})"))
        return statements

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [member for member in node.body if "__class_getitem__" not in _bound_by(member)]
        self.generic_visit(node)
        node.body = [member for member in node.body if not isinstance(member, ast.Pass)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(method := node.func, ast.Attribute):
            node.func = method.value
            self.generic_visit(node)
            method.value, node.func = node.func, method
            return node
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """A method of a built-in type is no value in Monty, so a function stands in for it."""
        self.generic_visit(node)
        if node.attr not in _METHODS_AS_VALUES:
            return node
        bind = _SPECIAL_CALLS.get(node.attr, f"lambda owner: lambda *given: owner.{node.attr}(*given)")
        return ast.Call(ast.parse(bind, mode="eval").body, [node.value], [])

    def _collect(self, method: str, value: ast.expr) -> ast.AST:
        self._generates = True
        return ast.Call(ast.Attribute(ast.Name("yielded"), method), [self.visit(value)], [])
