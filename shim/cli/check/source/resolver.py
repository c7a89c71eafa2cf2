"""Resolves expressions to symbols, following imports between the checked files."""

from __future__ import annotations

import ast
import builtins
import os
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from shim.core.introspection import is_upstream_module

from .collector import END_OF_FILE, ReferenceCollector
from .scopes import Binding, Import, Parameter, Scope, UnpackedItem
from .signatures import UNKNOWN_SIGNATURE, Signature, read_signature
from .symbols import (
    ANY_TOKENIZER,
    Attribute,
    Instance,
    LocalClass,
    Module,
    StarImportedName,
    Super,
    Symbol,
    is_instance_member,
)
from .syntax import FUNCTION_NODE_TYPES, get_last_identifier

_PREDEFINED_NAMES = frozenset((*vars(builtins), "display", "get_ipython", "In", "Out"))
_EMPTY_BASE_CLASS_NAMES = ("object", "ABC", "Generic")
_SIGNATURE_PRESERVING_DECORATORS = ("classmethod", "staticmethod", "override", "wraps", "no_grad")
_ARGUMENT_PARSER_METHODS = (
    "parse_args_into_dataclasses",
    "parse_dict",
    "parse_json_file",
    "parse_yaml_file",
)


class Resolver:
    """Each `resolve_*` method returns None for a value that is unknown or unrelated."""

    def __init__(self, collectors: Sequence[ReferenceCollector]) -> None:
        self._modules_by_path: dict[Path, Scope] = {}
        self._inner_scopes: dict[ast.AST, Scope] = {}
        self._symbols_by_binding_id: dict[int, Symbol | None] = {}
        self._classes: dict[ast.AST, LocalClass | None] = {}
        self._imported_paths: dict[tuple[Path, str, int], Path | None] = {}
        for collector in collectors:
            self._inner_scopes.update(collector.inner_scopes)
            path = Path(os.path.abspath(collector.module_scope.path))
            if path.suffix == ".py":
                module_path = path.parent if path.stem == "__init__" else path.with_suffix("")
                self._modules_by_path[module_path] = collector.module_scope
        directories = dict.fromkeys(path.parent for path in self._modules_by_path)
        self._import_roots = [path for path in directories if path not in self._modules_by_path]

    def resolve_expression(self, node: ast.AST, scope: Scope) -> Symbol | None:
        if isinstance(node, ast.Name):
            return self._resolve_name(node, scope)
        if isinstance(node, ast.Attribute):
            owner = self.resolve_expression(node.value, scope)
            if owner is not None:
                return None if is_instance_member(owner) else Attribute(owner, node.attr)
            return self._resolve_bindings(self.find_bindings(node, scope))
        if isinstance(node, ast.Call):
            return self._resolve_call(node, scope)
        return None

    def resolve_all_classes(self) -> list[LocalClass]:
        return list(filter(None, map(self._resolve_class, self._inner_scopes)))

    def get_inner_scope(self, definition: ast.AST) -> Scope:
        return self._inner_scopes[definition]

    def find_bindings(self, node: ast.AST, scope: Scope) -> list[Binding]:
        """Return the bindings of a name, or of an attribute of a checked module."""
        if isinstance(node, ast.Name):
            bindings = scope.find_bindings(node.id, (node.lineno, node.col_offset))
            if bindings is None:
                bindings = self._find_exported_bindings(scope.module, node.id, set())
            return self._follow_imports(bindings, set())
        if isinstance(node, ast.Attribute):
            module = self._modules_by_path.get(self._find_module_path(node.value, scope) or Path())
            if module is not None:
                bindings = self._find_exported_bindings(module, node.attr, set())
                return self._follow_imports(bindings, set())
        return []

    def _resolve_name(self, node: ast.Name, scope: Scope) -> Symbol | None:
        bindings = self.find_bindings(node, scope)
        if bindings:
            return self._resolve_bindings(bindings)
        is_predefined = node.id in _PREDEFINED_NAMES or node.id.startswith("_")
        is_assigned_later = scope.find_bindings(node.id, END_OF_FILE) is not None
        if is_predefined or is_assigned_later or node.id in scope.module.shared_names:
            return None
        star_imports = scope.module.star_imports
        module_names = tuple(
            star_import.module for star_import in star_imports if _is_upstream_import(star_import)
        )
        if not module_names:
            return None
        return StarImportedName(module_names, node.id, len(module_names) < len(star_imports))

    def _resolve_bindings(self, bindings: list[Binding]) -> Symbol | None:
        """Return the symbol on which all `bindings` agree, ignoring `name = None` placeholders."""
        symbols = {
            self._resolve_binding(binding)
            for binding in bindings
            if not (isinstance(binding.definition, ast.Constant) and not binding.definition.value)
        }
        return symbols.pop() if len(symbols) == 1 else None

    def _resolve_binding(self, binding: Binding) -> Symbol | None:
        if binding.definition is None:
            return None
        if id(binding) not in self._symbols_by_binding_id:
            self._symbols_by_binding_id[id(binding)] = None  # This entry terminates cycles.
            self._symbols_by_binding_id[id(binding)] = self._resolve_definition(binding)
        return self._symbols_by_binding_id[id(binding)]

    def _resolve_definition(self, binding: Binding) -> Symbol | None:
        definition, scope = binding.definition, binding.scope
        if isinstance(definition, Import):
            if not _is_upstream_import(definition):
                return None
            module = Module(definition.module)
            return Attribute(module, definition.name, is_import=True) if definition.name else module
        if isinstance(definition, ast.ClassDef):
            return self._resolve_class(definition)
        if isinstance(definition, Parameter):
            return self._resolve_parameter(definition, scope)
        if isinstance(definition, UnpackedItem):
            return self._resolve_parsed_dataclass(definition, scope)
        return self.resolve_expression(definition, scope) if definition else None

    def _resolve_parameter(self, parameter: Parameter, scope: Scope) -> Symbol | None:
        assert scope.parent is not None
        cls: Symbol | None = None
        if parameter.is_self:
            cls = self._resolve_class(scope.parent.node)
        elif parameter.annotation:
            cls = self.resolve_expression(parameter.annotation, scope.parent)
        return cls and Instance(cls, is_exact=parameter.is_self)

    def _resolve_call(self, call: ast.Call, scope: Scope) -> Symbol | None:
        if isinstance(call.func, ast.Name) and call.func.id == "super":
            class_scope = scope.find_enclosing_class()
            cls = class_scope and self._resolve_class(class_scope.node)
            # `super(Base, self)` starts the lookup at another class.
            if not cls or (call.args and get_last_identifier(call.args[0]) != cls.name):
                return None
            return Super(cls)
        callee = self.resolve_expression(call.func, scope)
        if isinstance(callee, Instance) or is_instance_member(callee):
            return None
        if isinstance(callee, Attribute) and callee.name == "from_pretrained":
            class_name = getattr(callee.owner, "name", "")
            if class_name.startswith("Auto"):
                return ANY_TOKENIZER if class_name == "AutoTokenizer" else None
            return Instance(callee.owner)
        return callee and Instance(callee)

    def _resolve_parsed_dataclass(self, item: UnpackedItem, scope: Scope) -> Symbol | None:
        """Resolve `b` in `a, b = HfArgumentParser((A, B)).parse_args_into_dataclasses()`."""
        call = item.value
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            return None
        if call.func.attr not in _ARGUMENT_PARSER_METHODS:
            return None
        parser: object = call.func.value
        bindings = self.find_bindings(call.func.value, scope)
        if len(bindings) == 1:
            parser, scope = bindings[0].definition, bindings[0].scope
        if not (isinstance(parser, ast.Call) and get_last_identifier(parser) == "HfArgumentParser"):
            return None
        class_nodes = parser.args[:1]
        if class_nodes and isinstance(class_nodes[0], (ast.Tuple, ast.List)):
            class_nodes = class_nodes[0].elts
        if item.item_index >= len(class_nodes):
            return None
        cls = self.resolve_expression(class_nodes[item.item_index], scope)
        return cls and Instance(cls)

    def _resolve_class(self, node: ast.AST) -> LocalClass | None:
        if node not in self._classes and isinstance(node, ast.ClassDef):
            self._classes[node] = None  # This entry terminates cycles.
            self._classes[node] = self._build_class(node, self._inner_scopes[node])
        return self._classes.get(node)

    def _build_class(self, node: ast.ClassDef, scope: Scope) -> LocalClass:
        assert scope.parent is not None
        base_nodes = [
            base.value if isinstance(base, ast.Subscript) else base for base in node.bases
        ]
        bases = tuple(
            self.resolve_expression(base, scope.parent)
            for base in base_nodes
            if get_last_identifier(base) not in _EMPTY_BASE_CLASS_NAMES
        )
        members = dict.fromkeys(scope.instance_attributes, UNKNOWN_SIGNATURE)
        members.update((name, _read_member(bindings)) for name, bindings in scope.bindings.items())
        decorator_names = set(map(get_last_identifier, node.decorator_list))
        has_dynamic_attributes = "__getattr__" in members or scope.has_dynamic_attributes
        cls = LocalClass(
            node.name, bases, members, "dataclass" in decorator_names, has_dynamic_attributes
        )
        if decorator_names - {"dataclass"} or node.keywords:
            # An unknown decorator or metaclass can replace the constructor and add attributes.
            members["__init__"] = UNKNOWN_SIGNATURE
            return replace(cls, has_dynamic_attributes=True)
        return cls

    def _follow_imports(self, bindings: list[Binding], visited_ids: set[int]) -> list[Binding]:
        """Replace each import from a checked module with the bindings in that module."""
        final_bindings = []
        for binding in bindings:
            definition, exported_bindings = binding.definition, []
            if id(binding) in visited_ids:
                continue
            visited_ids.add(id(binding))
            if isinstance(definition, Import) and definition.name:
                module = self._find_imported_module(definition, binding.scope)
                if module is not None:
                    exported_bindings = self._find_exported_bindings(module, definition.name, set())
            final_bindings += self._follow_imports(exported_bindings, visited_ids) or [binding]
        return final_bindings

    def _find_exported_bindings(
        self, module: Scope, name: str, visited_modules: set[Scope]
    ) -> list[Binding]:
        bindings = module.find_bindings(name, END_OF_FILE)
        if bindings is not None:
            return bindings
        visited_modules.add(module)
        for star_import in reversed(module.star_imports):
            imported_module = self._find_imported_module(star_import, module)
            if imported_module is not None and imported_module not in visited_modules:
                bindings = self._find_exported_bindings(imported_module, name, visited_modules)
                if bindings:
                    return bindings
        return []

    def _find_module_path(self, node: ast.AST, scope: Scope) -> Path | None:
        """If `node` may name a checked module, return the module's path without a suffix."""
        if isinstance(node, ast.Attribute):
            package_path = self._find_module_path(node.value, scope)
            return package_path and package_path / node.attr
        bindings = self.find_bindings(node, scope)
        definition = bindings[0].definition if len(bindings) == 1 else None
        if not isinstance(definition, Import):
            return None
        module_path = self._find_imported_path(definition, bindings[0].scope)
        return module_path and module_path / (definition.name or "")

    def _find_imported_module(self, statement: Import, scope: Scope) -> Scope | None:
        return self._modules_by_path.get(self._find_imported_path(statement, scope) or Path())

    def _find_imported_path(self, statement: Import, scope: Scope) -> Path | None:
        key = (scope.path, statement.module, statement.level)
        if key not in self._imported_paths:
            self._imported_paths[key] = self._search_imported_path(statement, scope.path)
        return self._imported_paths[key]

    def _search_imported_path(self, statement: Import, importer_path: Path) -> Path | None:
        if _is_upstream_import(statement):
            return None
        relative_path = statement.module.replace(".", "/")
        directories = list(Path(os.path.abspath(importer_path)).parents)
        if statement.level:
            packages = directories[statement.level - 1 :]
            return packages[0] / relative_path if packages else None
        # Prefer the directories above the importing file. A package is never on `sys.path`.
        roots = [directory for directory in directories if directory not in self._modules_by_path]
        for candidates in roots, self._import_roots:
            paths = [root / relative_path for root in candidates]
            paths = [path for path in paths if path in self._modules_by_path]
            if len(paths) == 1 or (paths and candidates is roots):
                return paths[0]
        return None


def _is_upstream_import(statement: Import) -> bool:
    return statement.level == 0 and is_upstream_module(statement.module)


def _read_member(bindings: list[Binding]) -> Signature:
    function = bindings[0].definition
    if len(bindings) > 1 or not isinstance(function, FUNCTION_NODE_TYPES):
        return UNKNOWN_SIGNATURE
    decorator_names = set(map(get_last_identifier, function.decorator_list))
    if decorator_names.issubset(_SIGNATURE_PRESERVING_DECORATORS):
        return read_signature(function)
    return UNKNOWN_SIGNATURE
