"""Runs a patch's reproducer: one line of Python, whose last expression is the result."""

from __future__ import annotations

import ast
import builtins
import tempfile
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from shim.core.introspection import is_upstream_module, parse_major_minor
from shim.core.patch import Patch

from . import samples

_MODULE_NAMES = {
    "np": "numpy",
    "copy": "copy",
    "json": "json",
    "pickle": "pickle",
    "torch": "torch",
}
_SAMPLE_FACTORIES = {
    "tokenizer": samples.make_bert_tokenizer,
    "backend": samples.make_word_level_backend,
}


class Outcome(NamedTuple):
    """The result of one run of a reproducer."""

    is_correct: bool | None  # None if the reproducer cannot run in this environment.
    text: str  # The `repr` of the result, the error message, or the reason why it cannot run.
    traceback: str = ""


class _MissingRequirementError(Exception):
    """The reproducer uses a package or a name that this environment lacks."""


def get_reproducer(patch: Patch) -> str:
    """Return the source code of the reproducer for the installed transformers version."""
    is_before_v3 = parse_major_minor(import_module("transformers").__version__) < (3,)
    if is_before_v3 and patch.reproducer_before_v3:
        return patch.reproducer_before_v3
    return patch.reproducer


def run_reproducer(patch: Patch) -> Outcome:
    """Run the reproducer with the patches that are enabled, and compare it with `expected`."""
    source = get_reproducer(patch)
    try:
        with warnings.catch_warnings(), tempfile.TemporaryDirectory() as directory:
            warnings.simplefilter("ignore")
            result = _evaluate_source(source, _build_namespace(source, directory))
    except _MissingRequirementError as error:
        return Outcome(None, str(error))
    except Exception as error:
        missing_module = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing_module and not is_upstream_module(missing_module):
            return Outcome(None, f"its reproducer requires {missing_module}")
        return Outcome(False, f"{type(error).__name__}: {error}", traceback.format_exc())
    return Outcome(result == patch.expected, repr(result))


def _evaluate_source(source: str, namespace: dict[str, object]) -> object:
    """Execute `source`, and return the value of its last statement, which is an expression."""
    *statements, last_statement = ast.parse(source).body
    assert isinstance(last_statement, ast.Expr)
    exec(compile(ast.Module(statements, []), "<reproducer>", "exec"), namespace)
    return eval(compile(ast.Expression(last_statement.value), "<reproducer>", "eval"), namespace)


def _build_namespace(source: str, directory: str) -> dict[str, object]:
    """Resolve the names that `source` reads and does not define."""
    namespace: dict[str, object] = {"directory": directory}
    free_names = _find_free_names(source) - namespace.keys()
    if '"pt"' in source or "DataCollatorWithPadding" in source:
        free_names.add("torch")  # Without torch, the reproducer is skipped instead of failing.
    namespace.update((name, _resolve_name(name)) for name in free_names)
    return namespace


def _find_free_names(source: str) -> set[str]:
    read_names: set[str] = set()
    bound_names = set(dir(builtins))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            (bound_names if isinstance(node.ctx, ast.Store) else read_names).add(node.id)
        elif isinstance(node, ast.arg):
            bound_names.add(node.arg)
        elif isinstance(node, ast.alias):
            bound_names.add(node.asname or node.name)
    return read_names - bound_names


def _resolve_name(name: str) -> object:
    try:
        if name in _MODULE_NAMES:
            return import_module(_MODULE_NAMES[name])
        if name in _SAMPLE_FACTORIES:
            return _SAMPLE_FACTORIES[name]()
        if name == "Path":
            return Path
        for module in samples, import_module("tokenizers"):
            if hasattr(module, name):
                return getattr(module, name)
        return getattr(import_module("transformers"), name)
    except ImportError as error:
        raise _MissingRequirementError(f"its reproducer requires {error.name or error}") from error
    except AttributeError as error:
        raise _MissingRequirementError(f"this version of transformers has no {name}") from error
