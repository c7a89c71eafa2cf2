"""Walks a file once, to build its scopes and to collect the nodes that may use transformers."""

from __future__ import annotations

import ast
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, NamedTuple, Sequence

from .scopes import (
    Binding,
    Condition,
    Context,
    Definition,
    Import,
    LazyAnnotation,
    Parameter,
    Position,
    Scope,
    ScopeKind,
    Suppression,
    TryClause,
    UnpackedItem,
)
from .syntax import FunctionNode, get_last_identifier

if TYPE_CHECKING:
    LocatedNode = ast.stmt | ast.expr | ast.arg | ast.pattern | ast.type_param

END_OF_FILE: Position = (sys.maxsize, 0)


class Reference(NamedTuple):
    """An import, attribute access, call or name, with the statements that enclose it."""

    node: ast.stmt | ast.expr
    scope: Scope
    contexts: tuple[Context, ...]


class ReferenceCollector(ast.NodeVisitor):
    def __init__(self, path: Path, statements: list[ast.stmt]) -> None:
        self.module_scope = Scope(ScopeKind.MODULE, path, None, ast.Module(statements, []))
        self.inner_scopes: dict[ast.AST, Scope] = {}  # The keys are classes and functions.
        self.references: list[Reference] = []
        self._scope = self.module_scope
        self._contexts: tuple[Context, ...] = ()
        self._block_end_line = END_OF_FILE[0]
        self._has_lazy_annotations = sys.version_info >= (3, 14)
        self._visit_statements(statements)

    def visit_Import(self, node: ast.Import) -> None:
        self._add_reference(node)
        for alias in node.names:
            module_name = alias.name if alias.asname else alias.name.partition(".")[0]
            self._bind_name(alias.asname or module_name, Import(module_name), node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._add_reference(node)
        for alias in node.names:
            definition = Import(node.module or "", node.level, alias.name)
            if alias.name == "*":
                self.module_scope.star_imports.append(definition._replace(name=None))
            else:
                self._bind_name(alias.asname or alias.name, definition, node)
            if definition == Import("__future__", name="annotations"):
                self._has_lazy_annotations = True

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind_name(node.id, None, node)
        elif self.module_scope.star_imports:
            self._add_reference(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._add_reference(node)
        if isinstance(node.ctx, ast.Store) and get_last_identifier(node.value) == "self":
            class_scope = self._scope.find_enclosing_class()
            if class_scope:
                class_scope.instance_attributes.add(node.attr)
        self._detect_dynamic_attributes(node.attr)
        self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        self._add_reference(node)
        self._detect_dynamic_attributes(get_last_identifier(node))
        self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        """Skip the inherited method, which is slow because it supports deprecated visitors."""

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._bind_target(target, node.value, node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        is_local_variable = self._scope.kind is ScopeKind.FUNCTION
        self._visit_annotation(node.annotation, is_local_variable)
        if node.value:
            self.visit(node.value)
        self._bind_target(node.target, node.value, node)

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.module_scope.shared_names.update(node.names)

    def visit_TypeVar(self, node: ast.TypeVar | ast.TypeVarTuple | ast.ParamSpec) -> None:
        self._bind_name(node.name, None, node)

    def visit_FunctionDef(self, node: FunctionNode) -> None:
        for child in (*node.decorator_list, *getattr(node, "type_params", ())):
            self.visit(child)
        self._visit_annotation(node.returns)
        with self._enter_function(node, node.args):
            self._visit_block(node.body)
        self._bind_name(node.name, node, node)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        with self._enter_function(node, node.args):
            self.visit(node.body)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        type_parameters = getattr(node, "type_params", ())
        for child in (*node.decorator_list, *type_parameters, *node.bases, *node.keywords):
            self.visit(child)
        with self._enter_scope(ScopeKind.CLASS, node, self._contexts):
            self._visit_block(node.body)
        self._bind_name(node.name, node, node)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        self.visit(node.generators[0].iter)
        with self._enter_scope(ScopeKind.FUNCTION, node, self._contexts):
            for generator in node.generators:
                if generator is not node.generators[0]:
                    self.visit(generator.iter)
                self.visit(generator.target)
                self._visit_operands(generator.ifs, expected=True)
                self._contexts += tuple(
                    Condition(test, True, self._scope) for test in generator.ifs
                )
            for element in (node.key, node.value) if isinstance(node, ast.DictComp) else [node.elt]:
                if element:
                    self.visit(element)

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self._visit_block(node.body, Condition(node.test, True, self._scope))
        self._visit_block(node.orelse, Condition(node.test, False, self._scope))

    def visit_IfExp(self, node: ast.IfExp) -> None:
        self.visit(node.test)
        for branch, expected in (node.body, True), (node.orelse, False):
            with self._enter_contexts(Condition(node.test, expected, self._scope)):
                self.visit(branch)

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        self._visit_operands(node.values, expected=isinstance(node.op, ast.And))

    def visit_Try(self, node: ast.Try) -> None:
        self._visit_block(node.body, TryClause(node, "try"))
        for handler in node.handlers:
            if handler.type:
                self.visit(handler.type)
                if handler.name:
                    self._bind_name(handler.name, None, handler.type)
            self._visit_block(handler.body, TryClause(node, "except"))
        self._visit_block(node.orelse, TryClause(node, "else"))
        self._visit_block(node.finalbody)

    def visit_With(self, node: ast.With | ast.AsyncWith) -> None:
        exception_types = []
        for item in node.items:
            self.visit(item)
            manager = item.context_expr
            is_suppressing = get_last_identifier(manager) in ("suppress", "raises", "assertRaises")
            if is_suppressing and isinstance(manager, ast.Call):
                exception_types += manager.args
        with self._enter_contexts(Suppression(exception_types)):
            self._visit_statements(node.body)

    def visit_For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        for expression in [node.test] if isinstance(node, ast.While) else [node.iter, node.target]:
            self.visit(expression)
        self._visit_block(node.body)
        self._visit_block(node.orelse)

    def visit_match_case(self, node: ast.match_case) -> None:
        for pattern in ast.walk(node.pattern):
            captured_name = getattr(pattern, "name", None) or getattr(pattern, "rest", None)
            if captured_name:
                self._bind_name(captured_name, None, node.pattern)
        self.visit(node.pattern)
        if node.guard:
            self.visit(node.guard)
        self._visit_block(node.body)

    visit_AsyncFor = visit_While = visit_For
    visit_AsyncFunctionDef = visit_FunctionDef
    visit_AsyncWith = visit_With
    visit_DictComp = visit_GeneratorExp = visit_SetComp = visit_ListComp
    visit_Nonlocal = visit_Global
    visit_ParamSpec = visit_TypeVarTuple = visit_TypeVar
    visit_TryStar = visit_Try  # type: ignore[assignment]

    def _visit_block(self, statements: list[ast.stmt], *contexts: Context) -> None:
        """Visit statements that may not run, so their bindings are certain only among them."""
        if statements:
            outer_end_line = self._block_end_line
            self._block_end_line = statements[-1].end_lineno or 0
            with self._enter_contexts(*contexts):
                self._visit_statements(statements)
            self._block_end_line = outer_end_line

    def _visit_statements(self, statements: list[ast.stmt]) -> None:
        """Visit `statements`. Those after `if test: return` run only if `test` is false."""
        outer_contexts = self._contexts
        for statement in statements:
            self.visit(statement)
            # A module-level `raise` is a version requirement. It provides no fallback.
            if isinstance(statement, ast.If) and self._scope.kind is ScopeKind.FUNCTION:
                exit_types = (ast.Return, ast.Raise, ast.Continue, ast.Break)
                if isinstance(statement.body[-1], exit_types):
                    self._contexts += (Condition(statement.test, False, self._scope),)
        self._contexts = outer_contexts

    def _visit_operands(self, operands: Sequence[ast.expr], expected: bool) -> None:
        """Visit short-circuit operands, each of which runs if the earlier ones were `expected`."""
        with self._enter_contexts():
            for operand in operands:
                self.visit(operand)
                self._contexts += (Condition(operand, expected, self._scope),)

    def _visit_annotation(self, annotation: ast.expr | None, is_lazy: bool = False) -> None:
        if annotation:
            contexts = [LazyAnnotation()] if is_lazy or self._has_lazy_annotations else []
            with self._enter_contexts(*contexts):
                self.visit(annotation)

    @contextmanager
    def _enter_contexts(self, *contexts: Context) -> Iterator[None]:
        outer_contexts = self._contexts
        self._contexts += contexts
        yield
        self._contexts = outer_contexts

    @contextmanager
    def _enter_scope(
        self, kind: ScopeKind, node: ast.AST, contexts: tuple[Context, ...]
    ) -> Iterator[None]:
        outer_scope, outer_contexts = self._scope, self._contexts
        self._scope, self._contexts = Scope(kind, outer_scope.path, outer_scope, node), contexts
        self.inner_scopes[node] = self._scope
        yield
        self._scope, self._contexts = outer_scope, outer_contexts

    @contextmanager
    def _enter_function(self, node: ast.AST, arguments: ast.arguments) -> Iterator[None]:
        named_parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        parameters = [*named_parameters, *filter(None, [arguments.vararg, arguments.kwarg])]
        for default in filter(None, [*arguments.defaults, *arguments.kw_defaults]):
            self.visit(default)
        for parameter in parameters:
            self._visit_annotation(parameter.annotation)
        is_method = self._scope.kind is ScopeKind.CLASS
        # A `try` around a definition does not catch the errors of later calls.
        contexts = tuple(filter(_applies_to_nested_functions, self._contexts))
        with self._enter_scope(ScopeKind.FUNCTION, node, contexts):
            for parameter in parameters:
                annotation = parameter.annotation if parameter in named_parameters else None
                is_self = is_method and parameter is parameters[0] and parameter.arg == "self"
                self._bind_name(parameter.arg, Parameter(annotation, is_self), parameter)
            yield

    def _bind_target(self, target: ast.expr, value: Definition, statement: ast.stmt) -> None:
        if isinstance(target, ast.Name):
            self._bind_name(target.id, value, statement)
        elif isinstance(target, (ast.Tuple, ast.List)):
            is_index_known = not any(isinstance(element, ast.Starred) for element in target.elts)
            for index, element in enumerate(target.elts):
                if is_index_known and isinstance(value, ast.expr):
                    self._bind_target(element, UnpackedItem(value, index), statement)
                else:
                    self._bind_target(element, None, statement)
        else:
            self.visit(target)

    def _bind_name(self, name: str, definition: Definition, node: LocatedNode) -> None:
        position = (node.end_lineno or 0, node.end_col_offset or 0)
        binding = Binding(definition, self._scope, position, self._block_end_line, self._contexts)
        self._scope.bindings.setdefault(name, []).append(binding)

    def _detect_dynamic_attributes(self, identifier: str) -> None:
        if identifier in ("setattr", "__setattr__", "__dict__", "vars"):
            class_scope = self._scope.find_enclosing_class()
            if class_scope:
                class_scope.has_dynamic_attributes = True

    def _add_reference(self, node: ast.stmt | ast.expr) -> None:
        self.references.append(Reference(node, self._scope, self._contexts))


def _applies_to_nested_functions(context: Context) -> bool:
    if isinstance(context, TryClause):
        return context.keyword != "try"
    return not isinstance(context, Suppression)
