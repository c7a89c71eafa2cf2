"""Hashes upstream functions, to detect changes in the code that a fast path reimplements.

The hash covers a function's syntax tree without its docstring and annotations.
`python -m tests.refresh_ast_hashes` stores the hashes of the newest verified version.
"""

from __future__ import annotations

import ast
import hashlib
from pathlib import Path
from typing import Iterable

# AST fields that do not affect behaviour, or that only some Python versions have.
_IGNORED_FIELDS = "annotation", "returns", "type_comment", "kind", "ctx", "is_lazy"


def hash_functions(package_directory: Path, names: Iterable[str]) -> dict[str, str | None]:
    """Return the hash of each "module:function" or "module:Class.method", or None if missing."""
    module_trees: dict[str, ast.Module] = {}
    hashes = {}
    for name in names:
        module_name, _, qualified_name = name.partition(":")
        if module_name not in module_trees:
            path = package_directory.joinpath(*module_name.split(".")[1:]).with_suffix(".py")
            module_trees[module_name] = _parse_file(path)
        definitions = _find_definitions(module_trees[module_name], qualified_name)
        digest = hashlib.sha256(repr(_normalize_node(definitions)).encode())
        hashes[name] = digest.hexdigest()[:16] if definitions else None
    return hashes


def _parse_file(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError):  # The module has moved, or a frozen application has no sources.
        return ast.parse("")


def _find_definitions(module_tree: ast.Module, qualified_name: str) -> list[ast.AST]:
    nodes: list[ast.AST] = [module_tree]
    for name in qualified_name.split("."):
        children = (child for node in nodes for child in getattr(node, "body", ()))
        nodes = [child for child in children if getattr(child, "name", None) == name]
    return nodes


def _normalize_node(node: object) -> object:
    """Return nested lists that, unlike `ast.dump`, are the same on every Python version."""
    if isinstance(node, list):
        return [_normalize_node(child) for child in node if not _is_documentation(child)]
    if not isinstance(node, ast.AST):
        return node
    fields = [
        (name, _normalize_node(value))
        for name, value in ast.iter_fields(node)
        if name not in _IGNORED_FIELDS and value is not None
    ]
    return type(node).__name__, [(name, value) for name, value in fields if value != []]


def _is_documentation(node: object) -> bool:
    """Return whether `node` is a docstring, or a decorator such as `@add_end_docstrings(...)`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Call) and "docstring" in getattr(node.func, "id", "")
