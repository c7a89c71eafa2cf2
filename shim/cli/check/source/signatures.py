"""Reads from a function's syntax tree which keywords it accepts, and where `**kwargs` go."""

from __future__ import annotations

import ast
import enum
from typing import NamedTuple

from .syntax import FunctionNode, find_string_literals, get_last_identifier, is_super_call


class OtherKeywords(enum.Enum):
    """What a function does with a keyword that is not in `Signature.keywords`."""

    REJECTED = enum.auto()  # The function has no `**kwargs`.
    PASSED_TO_SUPER = enum.auto()  # It passes `**kwargs` only to the method that it overrides.
    PASSED_TO_FUNCTION = enum.auto()  # It passes `**kwargs` only to one function, as wrappers do.
    UNKNOWN = enum.auto()


class Signature(NamedTuple):
    keywords: frozenset[str]
    other_keywords: OtherKeywords


UNKNOWN_SIGNATURE = Signature(frozenset(), OtherKeywords.UNKNOWN)


def read_signature(function: FunctionNode) -> Signature:
    parameters = function.args
    keywords = {parameter.arg for parameter in (*parameters.args, *parameters.kwonlyargs)}
    # A decorator can accept a keyword for the function, as `@deprecate_kwarg("tokenizer")` does.
    keywords.update(*map(find_string_literals, function.decorator_list))
    if parameters.kwarg is None:
        return Signature(frozenset(keywords), OtherKeywords.REJECTED)
    # Any string literal in the function may be a key that it removes from `**kwargs`.
    keywords.update(find_string_literals(function))
    return Signature(frozenset(keywords), _trace_kwargs(function, parameters.kwarg.arg))


def _trace_kwargs(function: FunctionNode, kwargs_name: str) -> OtherKeywords:
    def is_kwargs(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == kwargs_name

    callees: list[ast.expr] = []
    use_count = literal_key_count = 0
    for node in ast.walk(function):
        use_count += is_kwargs(node)
        if isinstance(node, ast.Call):
            if any(keyword.arg is None and is_kwargs(keyword.value) for keyword in node.keywords):
                callees.append(node.func)
            elif isinstance(node.func, ast.Attribute) and is_kwargs(node.func.value):
                literal_key_count += bool(node.args) and isinstance(node.args[0], ast.Constant)
        elif isinstance(node, ast.Subscript) and is_kwargs(node.value):
            literal_key_count += bool(find_string_literals(node.slice))
        elif isinstance(node, ast.Compare) and is_kwargs(node.comparators[0]):
            literal_key_count += isinstance(node.left, ast.Constant)

    # Any other use, such as a loop over the keys, can remove arbitrary keywords.
    if len(callees) != 1 or use_count != 1 + literal_key_count:
        return OtherKeywords.UNKNOWN
    callee = callees[0]
    if isinstance(callee, ast.Name):
        return OtherKeywords.PASSED_TO_FUNCTION
    calls_overridden_method = is_super_call(callee) and get_last_identifier(callee) == function.name
    return OtherKeywords.PASSED_TO_SUPER if calls_overridden_method else OtherKeywords.UNKNOWN
