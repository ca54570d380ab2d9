"""The languages that can be parsed, and tree-sitter's trees of them."""

import importlib
import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

LARGEST_SOURCE = 2 << 20
KNOWN_LANGUAGES = "Python, JavaScript, TypeScript, Go, Rust, Java, C, Bash, JSON, TOML and YAML"
_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "bash": ".sh .bash",
    "json": ".json .jsonc",
    "toml": ".toml",
    "yaml": ".yaml .yml",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_ONLY_CHECKED = {
    "strict json": ".ipynb .geojson .topojson .jsonld .webmanifest .har .avsc .gltf .sarif .arb .tfstate "
    "package.json package-lock.json composer.json composer.lock pipfile.lock flake.lock",
    "json": ".code-workspace .code-snippets .babelrc .swcrc .jshintrc",
    "json lines": ".jsonl .ndjson",
    "toml": "pipfile cargo.lock poetry.lock uv.lock",
}
"""Suffixes and whole names that only the syntax check goes by. The readers of strict JSON allow no comments."""
_CHECKS = {name: language for language, names in _ONLY_CHECKED.items() for name in names.split()}


def checked_as(path: str) -> str | None:
    """The syntax that a file must keep: a language, or a kind of JSON."""
    name = os.path.basename(path).lower()
    return _CHECKS.get(name) or _CHECKS.get(os.path.splitext(name)[1]) or language_of(path)


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def parse(language: str, source: bytes) -> "Node":
    """The root of the source's tree. Deep nesting crashes some grammars, so parse files under `run_isolated`."""
    from tree_sitter import Parser

    return Parser(_grammar(language)).parse(source).root_node


def captured(language: str, root: "Node", query: str) -> list["Node"]:
    """The nodes that a query calls `@it`, in the file's order."""
    from tree_sitter import QueryCursor

    found = QueryCursor(_query(language, query)).captures(root).get("it", [])
    return sorted(found, key=lambda node: node.start_byte)


@cache
def _query(language: str, query: str) -> "Query":
    from tree_sitter import Query

    return Query(_grammar(language), query)


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())
