"""Evaluates the tests with which a program adapts to the version of transformers."""

from __future__ import annotations

import ast
import enum
import operator
import re
from typing import Callable

from packaging.version import InvalidVersion, Version

from shim.core.introspection import is_upstream_module

from .hierarchy import depends_on_transformers
from .resolver import Resolver
from .scopes import Binding, Condition, Import, Scope, TryClause
from .symbols import Attribute, Instance
from .syntax import FUNCTION_NODE_TYPES, get_last_identifier, get_string_literal

_COMPARISONS: dict[type, Callable[[Version, Version], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_VERSION_PARSERS = ("Version", "parse", "parse_version", "LooseVersion")
_INTROSPECTION_FUNCTIONS = ("hasattr", "getattr", "dir", "signature", "getfullargspec", "fields")
# Matches names such as `is_transformers_version`, `TRANSFORMERS_GE_5` and `is_transformers_v5`.
_VERSION_FLAG_NAME = re.compile(r"transformers.*(version|\d)|version.*transformers", re.IGNORECASE)
_MAX_DEPTH = 6  # The number of assignments to follow from a test to its definition.


class Truth(enum.Enum):
    """The value of a test on the installed version of transformers."""

    TRUE = enum.auto()
    FALSE = enum.auto()
    VERSION_DEPENDENT = enum.auto()  # It depends on the version in a way that is not evaluated.
    UNRELATED = enum.auto()


_NEGATIONS = {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE}


class ConditionEvaluator:
    def __init__(self, resolver: Resolver, installed_version: str) -> None:
        self._resolver = resolver
        self._installed_version = Version(installed_version)

    def may_skip_code(self, condition: Condition, depth: int = 0) -> bool:
        """Return whether `condition` is a version test that may skip the code that it encloses."""
        truth = self._evaluate_test(condition.test, condition.scope, depth)
        skipping_truth = Truth.FALSE if condition.expected else Truth.TRUE
        return truth in (skipping_truth, Truth.VERSION_DEPENDENT)

    def _evaluate_test(self, test: ast.expr, scope: Scope, depth: int) -> Truth:
        if depth > _MAX_DEPTH:
            return Truth.UNRELATED
        if get_last_identifier(test) == "TYPE_CHECKING":
            return Truth.FALSE
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            truth = self._evaluate_test(test.operand, scope, depth)
            return _NEGATIONS.get(truth, truth)
        if isinstance(test, ast.BoolOp):
            truths = {self._evaluate_test(operand, scope, depth) for operand in test.values}
            decisive_truth = Truth.FALSE if isinstance(test.op, ast.And) else Truth.TRUE
            precedence = (decisive_truth, Truth.VERSION_DEPENDENT, Truth.UNRELATED, *truths)
            return next(truth for truth in precedence if truth in truths)
        if isinstance(test, ast.Compare):
            comparison_result = self._compare_versions(test, scope)
            if comparison_result is not None:
                return Truth.TRUE if comparison_result else Truth.FALSE
        assigned_value = self._find_assigned_value(test, scope)
        if assigned_value:
            truth = self._evaluate_test(*assigned_value, depth + 1)
            if truth is not Truth.UNRELATED:
                return truth
        is_version_dependent = self._depends_on_version(test, scope, depth)
        return Truth.VERSION_DEPENDENT if is_version_dependent else Truth.UNRELATED

    def _compare_versions(self, test: ast.Compare, scope: Scope) -> bool | None:
        """Evaluate a comparison of the parsed installed version with parsed literals."""
        operands = [self._parse_version(node, scope) for node in (test.left, *test.comparators)]
        versions = list(filter(None, operands))
        has_installed_version = any(version is self._installed_version for version in versions)
        is_supported = all(type(comparison) in _COMPARISONS for comparison in test.ops)
        if len(versions) < len(operands) or not has_installed_version or not is_supported:
            return None
        steps = zip(test.ops, versions, versions[1:])
        return all(_COMPARISONS[type(comparison)](left, right) for comparison, left, right in steps)

    def _parse_version(self, node: ast.expr, scope: Scope) -> Version | None:
        node, scope = self._find_assigned_value(node, scope) or (node, scope)
        is_parser_call = get_last_identifier(node) in _VERSION_PARSERS
        if not (is_parser_call and isinstance(node, ast.Call) and len(node.args) == 1):
            return None
        argument, scope = self._find_assigned_value(node.args[0], scope) or (node.args[0], scope)
        if self._is_installed_version(argument, scope):
            return self._installed_version
        try:
            return Version(get_string_literal(argument) or "")
        except InvalidVersion:
            return None

    def _is_installed_version(self, node: ast.AST, scope: Scope) -> bool:
        """Match `transformers.__version__`, and calls such as `version("transformers")`."""
        if isinstance(node, ast.Call):
            is_query = re.search("version|distribution", get_last_identifier(node))
            return bool(is_query) and "transformers" in map(get_string_literal, node.args)
        symbol = self._resolver.resolve_expression(node, scope)
        return isinstance(symbol, Attribute) and symbol.name == "__version__"

    def _find_assigned_value(self, node: ast.expr, scope: Scope) -> tuple[ast.expr, Scope] | None:
        bindings = self._resolver.find_bindings(node, scope)
        if len(bindings) == 1 and isinstance(bindings[0].definition, ast.expr):
            return bindings[0].definition, bindings[0].scope
        return None

    def _depends_on_version(self, expression: ast.AST, scope: Scope, depth: int) -> bool:
        for node in ast.walk(expression) if depth <= _MAX_DEPTH else ():
            name = get_last_identifier(node)
            if self._is_installed_version(node, scope) or _VERSION_FLAG_NAME.search(name):
                return True
            if isinstance(node, ast.Call) and self._is_feature_test(node, scope):
                return True
            bindings = self._resolver.find_bindings(node, scope)
            if any(
                self._is_version_flag(binding, len(bindings) > 1, depth) for binding in bindings
            ):
                return True
        return False

    def _is_feature_test(self, call: ast.Call, scope: Scope) -> bool:
        """Match calls such as `hasattr(transformers, "AdamW")` and `signature(Trainer)`."""
        if get_last_identifier(call) not in _INTROSPECTION_FUNCTIONS or not call.args:
            return False
        symbol = self._resolver.resolve_expression(call.args[0], scope)
        # `getattr(transformers, class_name)` selects a class, and tests nothing.
        has_literal_name = all(map(get_string_literal, call.args[1:2]))
        is_instance = isinstance(symbol, Instance)
        return has_literal_name and not is_instance and depends_on_transformers(symbol)

    def _is_version_flag(self, binding: Binding, has_alternatives: bool, depth: int) -> bool:
        """Return whether the value of `binding`, or the choice of it, depends on the version."""
        definition = binding.definition
        if has_alternatives and isinstance(definition, (ast.Constant, Import)):
            for context in binding.contexts:
                if isinstance(context, TryClause) and _imports_transformers(context.statement):
                    return True
                if isinstance(context, Condition):
                    truth = self._evaluate_test(context.test, context.scope, depth + 1)
                    if truth is not Truth.UNRELATED:
                        return True
        if isinstance(definition, FUNCTION_NODE_TYPES):
            # Only a predicate is a version test. Other functions may merely log the version.
            is_predicate = re.match(r"_*(is|has|use|supports?|check)_", definition.name)
            return bool(is_predicate) and self._depends_on_version(
                definition, self._resolver.get_inner_scope(definition), depth + 1
            )
        # A call with keywords, such as `load(path, dtype=dtype)`, builds an object and not a flag.
        if not isinstance(definition, ast.expr) or getattr(definition, "keywords", None):
            return False
        return self._depends_on_version(definition, binding.scope, depth + 1)


def _imports_transformers(statement: ast.Try) -> bool:
    """Return whether the `try` clause imports a name or a submodule from transformers."""
    for node in ast.walk(ast.Module(statement.body, [])):
        if isinstance(node, ast.ImportFrom) and is_upstream_module(node.module or ""):
            return True
        if isinstance(node, ast.alias) and "." in node.name and is_upstream_module(node.name):
            return True
    return False
