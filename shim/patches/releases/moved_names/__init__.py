"""Restores the imports that transformers 5.0 broke by moving or renaming something.

On 5.x, importing a name in `table.MOVED_NAMES`, or a `tokenization_*_fast` module, raises
`ImportError`. With this patch, the import resolves to the new location. transformers itself does
not see the old names, because it selects classes by testing which names exist.
"""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Sequence

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import RAISES, increment_counter
from shim.core.introspection import is_called_by_transformers
from shim.core.patch import ErrorPattern, NewAttribute, Patch, Target, get_issue_url

from .table import ALIAS_MODULES, ALIASED_MODULES, MOVED_NAMES, TOKENIZER_MODULES


def _qualify_module(module_name: str) -> str:
    return f"transformers.{module_name}".rstrip(".")


_ROWS_BY_LOCATION = {
    (_qualify_module(module_name), row.name): row
    for row in MOVED_NAMES
    for module_name in row.old_modules
}
_OLD_MODULES = {module_name for module_name, _ in _ROWS_BY_LOCATION}
_ALIAS_MODULES = tuple(map(_qualify_module, ALIAS_MODULES))
# Upstream reads these modules on the program's behalf. An alias forwards to an aliased module, and
# the loader of remote code ignores the imports under `if is_tf_available():` only if `import_utils`
# has that function.
_MODULES_VISIBLE_TO_UPSTREAM = tuple(map(_qualify_module, (*ALIASED_MODULES, "utils.import_utils")))
_TOKENIZER_MODULES = set(map(_qualify_module, TOKENIZER_MODULES))
_FEATURE_EXTRACTION_MODULES = {name for name in _OLD_MODULES if ".feature_extraction_" in name}
# The modules that a 5.x version may lack. Every 5.x version has the others in the table.
_REMOVED_MODULES = _TOKENIZER_MODULES | _FEATURE_EXTRACTION_MODULES


def _create_attribute_error(module_name: str, name: str) -> AttributeError:
    return AttributeError(f"module {module_name!r} has no attribute {name!r}")


def _import_moved_name(module_name: str, name: str) -> object:
    row = _ROWS_BY_LOCATION[module_name, name]
    increment_counter(PATCH.name, RAISES)
    if row.replacement:
        return row.replacement
    new_module = import_module(_qualify_module(row.new_module))
    for new_name in row.new_names or (name,):
        value = getattr(new_module, new_name, None)
        if value is not None:
            return value
    raise _create_attribute_error(module_name, name)


def _get_module_attribute(module_name: str, name: str) -> object:
    """Serve as the `__getattr__` of a module that exists and has none."""
    if (module_name, name) in _ROWS_BY_LOCATION and (
        module_name in _MODULES_VISIBLE_TO_UPSTREAM or not is_called_by_transformers()
    ):
        return _import_moved_name(module_name, name)
    raise _create_attribute_error(module_name, name)


def _wrap_module_getattr(module_name: str | None, call: Call) -> HookWrapper | None:
    """Add a fallback to the `__getattr__` of an alias, or of a lazy package if no name is given."""
    module_name = module_name or call.args[0].__name__
    if (module_name, call.first_argument) not in _ROWS_BY_LOCATION or is_called_by_transformers():
        return None
    return HookWrapper(partial(_fall_back_to_table, module_name))


def _fall_back_to_table(module_name: str, call_next: CallNext, call: Call) -> object:
    try:
        return call_next(call)
    except AttributeError:
        return _import_moved_name(module_name, call.first_argument)


def _get_removed_module_attribute(module_name: str, name: str) -> object:
    """Serve as the `__getattr__` of a module that `_RemovedModuleFinder` created."""
    if (module_name, name) in _ROWS_BY_LOCATION:
        return _import_moved_name(module_name, name)
    model_name = module_name.split(".")[2].replace("_", "")
    is_tokenizer_class = name.endswith(("Tokenizer", "TokenizerFast"))
    is_model_class = is_tokenizer_class and name.lower().startswith(model_name)
    if is_model_class and module_name in _TOKENIZER_MODULES:
        return getattr(import_module("transformers"), name)
    raise _create_attribute_error(module_name, name)


class _RemovedModuleFinder:
    """Creates the removed modules. As the last finder, it sees only modules that do not exist."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _REMOVED_MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        increment_counter(PATCH.name, RAISES)
        vars(module)["__getattr__"] = partial(_get_removed_module_attribute, module.__name__)


_FINDER = _RemovedModuleFinder()


def _toggle_finder(is_enabled: bool) -> None:
    if is_enabled:
        sys.meta_path.append(_FINDER)
        return
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _FINDER]
    for module_name in _REMOVED_MODULES.intersection(sys.modules):
        if getattr(sys.modules[module_name], "__loader__", None) is _FINDER:
            del sys.modules[module_name]
            package_name, _, attribute_name = module_name.rpartition(".")
            vars(sys.modules[package_name]).pop(attribute_name, None)


def _needs_getattr(module_name: str) -> bool:
    """Return whether the module can exist in 5.x without a `__getattr__` of its own."""
    is_model_package = module_name.count(".") == 2 and ".models." in module_name
    has_getattr = is_model_package or module_name in ("transformers", *_ALIAS_MODULES)
    is_removed = module_name.endswith("_fast") or module_name in _FEATURE_EXTRACTION_MODULES
    return not has_getattr and not is_removed


PATCH = Patch(
    name="moved-names",
    summary="the classes, functions and modules that 5.0 moved or renamed can be imported from "
    "their 4.x locations",
    targets=(
        Target(
            "transformers.utils.import_utils",
            "_LazyModule.__getattr__",
            partial(_wrap_module_getattr, None),
        ),
        *(
            Target(module_name, "__getattr__", partial(_wrap_module_getattr, module_name))
            for module_name in _ALIAS_MODULES
        ),
        *(
            Target(
                module_name,
                "__getattr__",
                NewAttribute(partial(_get_module_attribute, module_name)),
            )
            for module_name in sorted(filter(_needs_getattr, _OLD_MODULES))
        ),
    ),
    # The restored modules let a pickle of 4.x load, and its state must then be upgraded.
    dependencies=("old-pickles",),
    reproducer="from transformers.models.gpt2.tokenization_gpt2 import bytes_to_unicode; "
    "bytes_to_unicode()[32]",
    expected="Ġ",
    min_version="5.0.0",
    is_regression=True,
    error_patterns=(
        *(
            ErrorPattern(message)
            for module_name, name in _ROWS_BY_LOCATION
            for message in (
                f"cannot import name '{name}' from '{module_name}'",
                f"module '{module_name}' has no attribute '{name}'",
            )
        ),
        *(ErrorPattern(f"No module named '{name}'") for name in sorted(_REMOVED_MODULES)),
    ),
    upstream_issue=get_issue_url(43726),
    on_toggle=_toggle_finder,
)
