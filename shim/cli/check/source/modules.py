"""Imports modules and names from the installed transformers, and classifies each failure."""

from __future__ import annotations

import importlib
from types import ModuleType

from shim.core.introspection import is_upstream_module

from . import installed_source
from .replacements import find_module_replacement, find_name_replacement
from .results import SKIPPED, LookupFailure, Outcome, Result


def import_module(module_name: str) -> ModuleType:
    if module_name.endswith(".__main__"):
        raise LookupFailure(SKIPPED)  # Importing it would run a command.
    try:
        return importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        missing_name = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
        if not f"{module_name}.".startswith(f"{missing_name}."):
            raise LookupFailure(_describe_import_error(module_name, error)) from error
    replacement = find_module_replacement(module_name)
    message = f"No module named {missing_name!r}"
    raise LookupFailure(Result(Outcome.MISSING, message, ModuleNotFoundError, replacement))


def get_module_attribute(module: ModuleType, name: str, is_import: bool) -> object:
    """Return `module.name`, or the submodule `name`, which any other file may have imported."""
    qualified_name = f"{module.__name__}.{name}"
    try:
        value = getattr(module, name)
    except AttributeError:
        return _import_submodule(module, name, is_import)
    except Exception as error:  # A lazy module has imported the module that defines `name`.
        raise LookupFailure(_describe_import_error(qualified_name, error)) from error
    # Upstream substitutes a class with this metaclass for one whose dependencies are missing.
    if type(value).__name__ == "DummyObject":
        requirements = ", ".join(vars(value).get("_backends", ())) or "a package"
        message = f"{qualified_name} needs a dependency that is not installed: {requirements}"
        raise LookupFailure(Result(Outcome.UNAVAILABLE, message))
    return value


def is_star_exported(module: ModuleType, name: str) -> bool:
    return name in vars(module).get("__all__", vars(module))


def _import_submodule(module: ModuleType, name: str, is_import: bool) -> ModuleType:
    qualified_name = f"{module.__name__}.{name}"
    if "__path__" in vars(module):
        try:
            return import_module(qualified_name)
        except LookupFailure as failure:
            if failure.result.outcome is not Outcome.MISSING:
                raise
    if installed_source.is_defined_conditionally(module, name):
        message = f"{qualified_name} is defined only if an optional dependency is installed"
        raise LookupFailure(Result(Outcome.UNAVAILABLE, message))
    replacement = find_name_replacement(name) or find_module_replacement(qualified_name)
    if is_import:
        message = f"cannot import name {name!r} from {module.__name__!r}"
        raise LookupFailure(Result(Outcome.MISSING, message, ImportError, replacement))
    message = f"module {module.__name__!r} has no attribute {name!r}"
    raise LookupFailure(Result(Outcome.MISSING, message, AttributeError, replacement))


def _describe_import_error(qualified_name: str, error: BaseException) -> Result:
    """Describe an error that the code of an existing module raised while it was imported."""
    while error.__cause__ is not None:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    message = f"importing {qualified_name} raises {type(error).__name__}: {first_line}"
    # A lazy module can export a name whose defining module or class no longer exists.
    is_stale_export = isinstance(error, AttributeError) and "module 'transformers" in first_line
    if isinstance(error, ModuleNotFoundError):
        is_stale_export = is_upstream_module(error.name or "")
    return Result(Outcome.MISSING if is_stale_export else Outcome.UNAVAILABLE, message, ImportError)
