"""Python's scoping rules: which definitions of a name can reach a given use of it."""

from __future__ import annotations

import ast
import enum
from pathlib import Path
from typing import NamedTuple, Tuple, Union

Position = Tuple[int, int]  # A line number and a column offset.


class Import(NamedTuple):
    """`import module` if `name` is None, and otherwise `from module import name`."""

    module: str
    level: int = 0  # The number of leading dots of a relative import.
    name: str | None = None


class UnpackedItem(NamedTuple):
    """The value that a tuple assignment takes from `value` at `item_index`."""

    value: ast.expr
    item_index: int


class Parameter(NamedTuple):
    annotation: ast.expr | None
    is_self: bool


# An expression is an assigned value, and a statement is a `def` or `class`. None is unknown.
Definition = Union[ast.AST, Import, UnpackedItem, Parameter, None]


class Condition(NamedTuple):
    """The enclosed code runs only if the truth value of `test` is `expected`."""

    test: ast.expr
    expected: bool
    scope: Scope


class TryClause(NamedTuple):
    """The enclosed code is in the `try`, `except` or `else` clause of `statement`."""

    statement: ast.Try
    keyword: str


class Suppression(NamedTuple):
    """The enclosed code is in a `with` block that suppresses `exception_types`."""

    exception_types: list[ast.expr]


class LazyAnnotation:
    """The enclosed code is an annotation that Python does not evaluate."""


Context = Union[Condition, TryClause, Suppression, LazyAnnotation]


class Binding(NamedTuple):
    definition: Definition
    scope: Scope
    position: Position  # The binding takes effect after this position.
    block_end_line: int  # Code between `position` and this line always runs after the binding.
    contexts: tuple[Context, ...]


class ScopeKind(enum.Enum):
    MODULE = enum.auto()
    CLASS = enum.auto()
    FUNCTION = enum.auto()  # Lambdas and comprehensions also have this kind of scope.


class Scope:
    def __init__(self, kind: ScopeKind, path: Path, parent: Scope | None, node: ast.AST) -> None:
        self.kind = kind
        self.path = path
        self.parent = parent
        self.node = node
        self.module: Scope = parent.module if parent else self
        self.bindings: dict[str, list[Binding]] = {}
        self.star_imports: list[Import] = []
        # The names that a `global` or `nonlocal` statement lets another scope assign.
        self.shared_names: set[str] = set()
        # Only for a class: the attributes that its methods assign on `self`, and whether they
        # may assign others, as with `setattr`.
        self.instance_attributes: set[str] = set()
        self.has_dynamic_attributes = False

    def find_bindings(self, name: str, position: Position) -> list[Binding] | None:
        """Return the bindings of `name` that reach `position`, or None if no scope defines it."""
        scope: Scope | None = self
        is_deferred = False
        while scope is not None:
            is_visible = scope is self or scope.kind is not ScopeKind.CLASS
            if is_visible and name in scope.bindings:
                bindings = scope._select_bindings(name, position, is_deferred)
                if name in self.module.shared_names:
                    return [*bindings, Binding(None, scope, position, 0, ())]
                if bindings or scope.kind is not ScopeKind.CLASS:
                    return bindings
            is_deferred = is_deferred or scope.kind is ScopeKind.FUNCTION
            scope = scope.parent
        return None

    def find_enclosing_class(self) -> Scope | None:
        scope = self.parent
        while scope is not None and scope.kind is not ScopeKind.CLASS:
            scope = scope.parent
        return scope

    def _select_bindings(self, name: str, position: Position, is_deferred: bool) -> list[Binding]:
        """If `is_deferred`, the use is in a nested function, which can run after later bindings."""
        selected_bindings = []
        for binding in reversed(self.bindings[name]):
            is_earlier = binding.position <= position
            if is_earlier or is_deferred:
                selected_bindings.append(binding)
            if is_earlier and position[0] <= binding.block_end_line:
                break
        return selected_bindings
