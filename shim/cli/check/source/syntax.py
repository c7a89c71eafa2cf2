"""Small queries on syntax trees."""

from __future__ import annotations

import ast
from typing import Union

FunctionNode = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTION_NODE_TYPES = (ast.FunctionDef, ast.AsyncFunctionDef)


def get_last_identifier(node: ast.AST | None) -> str:
    """Return `"b"` for `b`, `a.b` and `a.b(...)`, and an empty string for any other node."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def get_string_literal(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def find_string_literals(root: ast.AST) -> frozenset[str]:
    return frozenset(filter(None, map(get_string_literal, ast.walk(root))))


def is_super_call(callee: ast.expr) -> bool:
    """Return whether `callee` has the form `super().name`."""
    return isinstance(callee, ast.Attribute) and get_last_identifier(callee.value) == "super"
