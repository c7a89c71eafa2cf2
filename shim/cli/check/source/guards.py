"""Decides whether the enclosing code prevents a failing usage from stopping the program."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Iterable

from .collector import Reference
from .conditions import ConditionEvaluator
from .scopes import Condition, Context, LazyAnnotation, Scope, Suppression, TryClause
from .syntax import FUNCTION_NODE_TYPES, get_last_identifier, get_string_literal, is_super_call
from .usages import Occurrence

_MAX_CALL_DEPTH = 4  # The number of callers to search upwards for a version test.
# The errors that a missing module, name or keyword causes. ImportError includes the first.
_MISSING_NAME_ERRORS = (ModuleNotFoundError, AttributeError, TypeError)


class GuardDetector:
    def __init__(
        self,
        evaluator: ConditionEvaluator,
        references: Iterable[Reference],
        failures: Iterable[Occurrence],
    ) -> None:
        """`failures` are the occurrences that raise even with all patches enabled."""
        self._evaluator = evaluator
        self._failing_try_statements = {
            context.statement
            for occurrence in failures
            for context in occurrence.reference.contexts
            if isinstance(context, TryClause) and context.keyword == "try"
        }
        self._calls_by_name: dict[str, list[Reference]] = defaultdict(list)
        for reference in references:
            call = reference.node
            # `super().log()` calls the overridden method, and not a checked one named `log`.
            if isinstance(call, ast.Call) and not is_super_call(call.func):
                self._calls_by_name[get_last_identifier(call)].append(reference)

    def find_guard(self, occurrence: Occurrence, error_type: type[Exception]) -> str | None:
        """Return a description of the innermost guard of `occurrence`, or None if it has none."""
        reference = occurrence.reference
        for context in reversed(reference.contexts):
            if self._is_guard(context, reference.node, error_type):
                return _describe_guard(context)
        if self._has_only_guarded_callers(reference.scope, visited_scopes=()):
            return "a version test in each caller"
        return None

    def _is_guard(self, context: Context, node: ast.AST, error_type: type[Exception]) -> bool:
        if isinstance(context, Condition):
            return _is_attribute_probe(context.test, node) or self._evaluator.may_skip_code(context)
        if isinstance(context, Suppression):
            return any(_catches_error(types, error_type) for types in context.exception_types)
        if isinstance(context, LazyAnnotation):
            return True
        statement = context.statement
        if context.keyword == "try":
            return _recovers_from_error(statement, error_type)
        if not any(_recovers_from_error(statement, error) for error in _MISSING_NAME_ERRORS):
            return False
        # The `except` clause runs if the `try` clause fails, and the `else` clause otherwise.
        has_failed = statement in self._failing_try_statements
        return has_failed if context.keyword == "else" else not has_failed

    def _has_only_guarded_callers(self, scope: Scope, visited_scopes: tuple[Scope, ...]) -> bool:
        """Return whether a version test may skip each call of the function that owns `scope`.

        A caller's `try` does not count: one around `main()` would hide every finding.
        """
        if scope in visited_scopes or scope.parent is None:
            return False
        visited_scopes += (scope,)
        if not isinstance(scope.node, FUNCTION_NODE_TYPES):
            return self._has_only_guarded_callers(scope.parent, visited_scopes)
        is_called_implicitly = scope.node.name.endswith("__")
        calls = [] if is_called_implicitly else self._calls_by_name[scope.node.name]
        return bool(calls) and all(
            any(map(self._is_version_guard, call.contexts))
            or (
                len(visited_scopes) < _MAX_CALL_DEPTH
                and self._has_only_guarded_callers(call.scope, visited_scopes)
            )
            for call in calls
        )

    def _is_version_guard(self, context: Context) -> bool:
        return isinstance(context, Condition) and self._evaluator.may_skip_code(context)


def _is_attribute_probe(test: ast.expr, node: ast.AST) -> bool:
    """Return whether `test` calls `hasattr` or `getattr` for the attribute `node` or its owner."""
    attribute = node.func if isinstance(node, ast.Call) else node
    if not isinstance(attribute, ast.Attribute):
        return False
    for call in ast.walk(test):
        is_probe = get_last_identifier(call) in ("hasattr", "getattr")
        if is_probe and isinstance(call, ast.Call) and len(call.args) >= 2:
            is_same_owner = ast.dump(call.args[0]) == ast.dump(attribute.value)
            if is_same_owner or get_string_literal(call.args[1]) == attribute.attr:
                return True
    return False


def _describe_guard(context: Context) -> str:
    if isinstance(context, LazyAnnotation):
        return "an unevaluated annotation"
    if isinstance(context, Condition):
        is_type_checking = get_last_identifier(context.test) == "TYPE_CHECKING"
        return "TYPE_CHECKING" if is_type_checking else "a version test"
    return "try"


def _recovers_from_error(statement: ast.Try, error_type: type[Exception]) -> bool:
    """Return whether the first handler that catches `error_type` lets the program continue."""
    for handler in statement.handlers:
        if handler.type is None or _catches_error(handler.type, error_type):
            last_statement = handler.body[-1]
            is_exit_call = get_last_identifier(getattr(last_statement, "value", None)) == "exit"
            return not (is_exit_call or isinstance(last_statement, ast.Raise))
    return False


def _catches_error(exception_types: ast.expr, error_type: type[Exception]) -> bool:
    caught_names = set(map(get_last_identifier, ast.walk(exception_types)))
    return any(cls.__name__ in caught_names for cls in error_type.__mro__)
