"""Reads facts that objects do not expose from the source files of the installed packages."""

from __future__ import annotations

import ast
import re
import sys
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from shim.core.introspection import get_parameters

from .signatures import UNKNOWN_SIGNATURE, OtherKeywords, Signature, read_signature
from .syntax import FUNCTION_NODE_TYPES, FunctionNode, get_last_identifier

_AVAILABILITY_TEST_NAME = re.compile(r"is_\w+_(available|enabled)")
_TOP_LEVEL_DEFINITION = re.compile(rb"^(?:(?:def|class) (\w+)|([A-Z_]+) = )", re.MULTILINE)


def read_function_signature(function: FunctionType) -> Signature:
    """Return the signature of `function` itself, and not that of a function that it wraps."""
    parameters = get_parameters(function)
    if not parameters.has_var_keyword:
        return Signature(parameters.named, OtherKeywords.REJECTED)
    return read_source_signature(function.__code__)


@lru_cache(maxsize=None)
def read_source_signature(code: CodeType) -> Signature:
    node = _index_functions(code.co_filename).get(code.co_firstlineno)
    return read_signature(node) if node else UNKNOWN_SIGNATURE


def is_assigned_on_instances(cls: type, name: str) -> bool:
    """Return whether the module that defines `cls` declares or assigns an attribute `name`."""
    return name in _find_assigned_attributes(_get_file_name(sys.modules.get(cls.__module__)))


def is_defined_conditionally(module: ModuleType, name: str) -> bool:
    """Return whether `module` defines `name` only if an optional dependency is installed."""
    return any(
        _binds_name(statement, name)
        for statement in _find_optional_statements(_parse_file(_get_file_name(module)).body)
    )


def find_defining_module(name: str) -> str | None:
    """Return the one module outside `transformers.models` that defines `name`, if there is one."""
    module_names = _index_definitions().get(name, [])
    return module_names[0] if len(module_names) == 1 else None


def find_moved_module(module_name: str) -> str | None:
    """Return the one module of transformers with the same file name as `module_name`."""
    file_stem = module_name.rpartition(".")[2]
    candidates = [name for name in _index_modules() if name.endswith(f".{file_stem}")]
    # A single word, such as `metrics`, may be the name of an unrelated module.
    return candidates[0] if len(candidates) == 1 and "_" in file_stem else None


def _get_file_name(module: ModuleType | None) -> str:
    return (vars(module).get("__file__") or "") if module else ""


@lru_cache(maxsize=None)
def _parse_file(file_name: str) -> ast.Module:
    """Return an empty module for code without a source file, such as an extension module."""
    has_source = file_name.endswith(".py") and Path(file_name).is_file()
    return ast.parse(Path(file_name).read_bytes() if has_source else "")


@lru_cache(maxsize=None)
def _index_functions(file_name: str) -> dict[int, FunctionNode]:
    """Index functions by `co_firstlineno`, which is the line of the first decorator, if any."""
    return {
        min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]): node
        for node in ast.walk(_parse_file(file_name))
        if isinstance(node, FUNCTION_NODE_TYPES)
    }


@lru_cache(maxsize=None)
def _find_assigned_attributes(file_name: str) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(_parse_file(file_name)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
        elif isinstance(node, ast.ClassDef):
            fields = [child for child in node.body if isinstance(child, ast.AnnAssign)]
            names.update(get_last_identifier(field.target) for field in fields)
    return names


def _find_optional_statements(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the `try` statements, and the `if` statements that test for a dependency."""
    optional_statements: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, ast.Try):
            optional_statements.append(statement)
        elif isinstance(statement, ast.If):
            test_names = map(get_last_identifier, ast.walk(statement.test))
            if any(map(_AVAILABILITY_TEST_NAME.fullmatch, test_names)):
                optional_statements.append(statement)
            else:
                optional_statements += _find_optional_statements(statement.body)
    return optional_statements


def _binds_name(node: ast.AST, name: str) -> bool:
    if isinstance(node, (*FUNCTION_NODE_TYPES, ast.ClassDef)):
        return node.name == name
    if isinstance(node, ast.alias):
        return (node.asname or node.name) == name
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    return any(_binds_name(child, name) for child in ast.iter_child_nodes(node))


@lru_cache(maxsize=None)
def _index_modules() -> dict[str, Path]:
    package_directory = Path(sys.modules["transformers"].__path__[0])
    return {
        ".".join(path.relative_to(package_directory.parent).with_suffix("").parts): path
        for path in package_directory.rglob("*.py")
        if path.stem != "__init__"
    }


@lru_cache(maxsize=None)
def _index_definitions() -> dict[str, list[str]]:
    module_names_by_definition: dict[str, list[str]] = {}
    for module_name, path in _index_modules().items():
        if not re.search(r"\.(models\.|dummy_|testing_)", module_name):
            for match in _TOP_LEVEL_DEFINITION.finditer(path.read_bytes()):
                name = (match[1] or match[2]).decode()
                module_names_by_definition.setdefault(name, []).append(module_name)
    return module_names_by_definition
