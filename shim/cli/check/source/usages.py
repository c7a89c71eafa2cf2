"""Converts the references in the checked source to usages of transformers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from contextlib import suppress
from typing import Iterator, NamedTuple, Sequence

from shim.core.introspection import is_upstream_module

from .collector import Reference
from .hierarchy import ClassHierarchy, depends_on_transformers
from .resolver import Resolver
from .scopes import Scope
from .symbols import (
    ANY_TOKENIZER,
    Attribute,
    Instance,
    LocalClass,
    Module,
    StarImportedName,
    Symbol,
    Usage,
    is_instance_member,
)
from .syntax import get_last_identifier, get_string_literal

_TOKENIZER_VARIABLE_NAME = re.compile(r"(^|_)(tokeni[sz]er|tok|TOKENIZER)$")


class Occurrence(NamedTuple):
    usage: Usage
    reference: Reference
    line: int


class UsageFinder:
    def __init__(self, references: Sequence[Reference], resolver: Resolver) -> None:
        self._references = references
        self._resolver = resolver
        self._hierarchy = ClassHierarchy(resolver.resolve_all_classes())
        self._called_nodes: set[ast.AST] = set()
        # For each attribute name, the references that assign it on an object other than `self`.
        self._assignments: dict[str, list[Reference]] = defaultdict(list)
        for reference in references:
            node = reference.node
            if isinstance(node, ast.Call):
                self._called_nodes.add(node.func)
                if get_last_identifier(node) == "setattr" and len(node.args) == 3:
                    self._assignments[get_string_literal(node.args[1]) or ""].append(reference)
            elif isinstance(node, ast.Attribute):
                is_on_self = get_last_identifier(node.value) == "self"
                if isinstance(node.ctx, ast.Store) and not is_on_self:
                    self._assignments[node.attr].append(reference)

    def find_occurrences(self) -> Iterator[Occurrence]:
        for reference in self._references:
            # A value that is defined by a chain of hundreds of assignments stays unknown.
            with suppress(RecursionError):
                for usage, line in self._find_usages(reference.node, reference.scope):
                    yield Occurrence(usage, reference, line)

    def _find_usages(self, node: ast.AST, scope: Scope) -> Iterator[tuple[Usage, int]]:
        # Aliases and keywords have their own line numbers only from Python 3.10 and 3.9.
        if isinstance(node, ast.Import):
            for alias in node.names:
                if is_upstream_module(alias.name):
                    yield Usage(Module(alias.name)), node.lineno
        elif isinstance(node, ast.ImportFrom):
            if node.level == 0 and node.module and is_upstream_module(node.module):
                module = Module(node.module)
                yield Usage(module), node.lineno
                for alias in node.names:
                    attribute = Attribute(module, alias.name, is_import=True)
                    if alias.name != "*" and not self._is_assigned(attribute, node, scope):
                        yield Usage(attribute), getattr(alias, "lineno", node.lineno)
        elif isinstance(node, ast.Name):
            symbol = self._resolver.resolve_expression(node, scope)
            if isinstance(symbol, StarImportedName) and symbol.name == node.id:
                yield Usage(symbol), node.lineno
        elif isinstance(node, ast.Attribute):
            required_attribute = self._find_required_attribute(node, scope)
            if required_attribute:
                yield Usage(required_attribute), node.end_lineno or node.lineno
        elif isinstance(node, ast.Call) and node.keywords:
            callee = self._find_callee(node, scope)
            if callee is not None:
                for keyword in node.keywords:
                    if keyword.arg:
                        line = getattr(keyword, "lineno", keyword.value.lineno)
                        yield Usage(callee, keyword.arg), line

    def _find_callee(self, call: ast.Call, scope: Scope) -> Symbol | None:
        """Return the callee if the installed transformers determines which keywords it takes."""
        callee = self._resolver.resolve_expression(call.func, scope)
        # An attribute of a checked module has bindings, and transformers need not define it.
        bindings = self._resolver.find_bindings(call.func, scope)
        if isinstance(call.func, ast.Attribute) and not bindings:
            callee = self._find_required_attribute(call.func, scope)
        if callee is None or not depends_on_transformers(callee):
            return None
        return None if self._is_assigned(Attribute(callee, "__init__"), call, scope) else callee

    def _find_required_attribute(self, node: ast.Attribute, scope: Scope) -> Attribute | None:
        """Return the attribute that `node` requires transformers to define, if there is one."""
        owner = self._resolver.resolve_expression(node.value, scope)
        if self._is_tokenizer_attribute(node, owner):
            owner = ANY_TOKENIZER
        if owner is None or not depends_on_transformers(owner):
            return None
        attribute = Attribute(owner, node.attr)
        if owner == ANY_TOKENIZER:
            return attribute  # An assignment counts too, because a patch may add a setter.
        if not isinstance(node.ctx, ast.Load) or self._is_assigned(attribute, node, scope):
            return None
        is_inexact = isinstance(owner, Instance) and not owner.is_exact
        if is_inexact and node.attr in self._hierarchy.member_names:
            return None  # The annotated parameter may be an instance of the class that defines it.
        cls = owner.cls if isinstance(owner, Instance) else owner
        if isinstance(cls, LocalClass):
            # Python mangles `__name` inside a class, and decorators add names such as `__hash__`.
            is_special = node.attr.startswith("__") and node.attr != "__init__"
            if is_special or self._hierarchy.may_be_defined_by_subclass(cls, node.attr):
                return None
        return attribute

    def _is_tokenizer_attribute(self, node: ast.Attribute, owner: Symbol | None) -> bool:
        """Return whether to look up `node.attr` on a tokenizer, judging by the names alone."""
        # The class of an instance's attribute, such as `self.backend`, is never known.
        is_unknown = owner is None or is_instance_member(owner)
        is_annotated = isinstance(owner, Instance) and not owner.is_exact
        if _TOKENIZER_VARIABLE_NAME.search(get_last_identifier(node.value)):
            return is_unknown or is_annotated
        # A call such as `x.encode_plus()` identifies a tokenizer, unless a local class has it too.
        is_local_member = node.attr in self._hierarchy.member_names
        return is_unknown and node in self._called_nodes and not is_local_member

    def _is_assigned(self, attribute: Attribute, node: ast.stmt | ast.expr, scope: Scope) -> bool:
        """Return whether the checked source may assign `attribute` before `node` reads it."""
        for assignment in self._assignments.get(attribute.name, ()):
            if isinstance(attribute.owner, Instance):
                return True  # The instance may have other names, so any assignment counts.
            if assignment.scope is scope and assignment.node.lineno >= node.lineno:
                continue
            target = assignment.node
            owner_node = target.args[0] if isinstance(target, ast.Call) else vars(target)["value"]
            owner = self._resolver.resolve_expression(owner_node, assignment.scope)
            # A module or class has several import paths, all with the same last component.
            if owner and _get_short_name(owner) == _get_short_name(attribute.owner):
                return True
        return False


def _get_short_name(symbol: object) -> str:
    return getattr(symbol, "name", "").rpartition(".")[2]
