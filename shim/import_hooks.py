"""Post-import hooks that add almost nothing to interpreter start-up.

wrapt provides such hooks, but importing wrapt takes several times as long as starting Python.
"""

import sys

from .warning import warn_once

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Callable, Sequence

    Callback = Callable[[ModuleType], None]
    ModuleFilter = Callable[[str], object]

# Keyed by the callback's qualified name, so that a reloaded module replaces its own hook.
_import_hooks: "dict[str, tuple[ModuleFilter, Callback]]" = {}
_active_searches: "set[str]" = set()


def register_import_hook(matches_name: "ModuleFilter", callback: "Callback") -> None:
    """Call `callback` with each matching module once it is fully imported, now or later.

    Registering the same callback again replaces its `matches_name`.
    """
    _import_hooks[f"{callback.__module__}.{callback.__qualname__}"] = matches_name, callback
    for module_name in filter(matches_name, list(sys.modules)):
        if sys.modules.get(module_name) is not None:
            __import__(module_name)  # Blocks while another thread is still importing the module.
            _run_callback(callback, sys.modules[module_name])


def _run_callback(callback: "Callback", module: "ModuleType") -> None:
    """Turn errors into warnings: this runs inside the program's own import statement."""
    try:
        callback(module)
    except Exception as error:
        warn_once(f"could not patch {module.__name__}: {type(error).__name__}: {error}")


class _HookFinder:
    """Delegates to the other finders, and wraps the loader of each module that has a hook."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        hooks = [*_import_hooks.values()]
        callbacks = [callback for matches_name, callback in hooks if matches_name(name)]
        if not callbacks or name in _active_searches:
            return None
        # Finders run one at a time, under the interpreter's import lock. Another library's finder
        # may start a nested search for the same name, which must not recurse into this one.
        _active_searches.add(name)
        try:
            finders = (finder for finder in sys.meta_path[:] if hasattr(finder, "find_spec"))
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            _active_searches.discard(name)
        if spec is not None and spec.loader is not None and hasattr(spec.loader, "exec_module"):
            # The loader runs the callbacks. Importing under the import lock can deadlock, and
            # libraries also call `find_spec` only to test whether a package is installed.
            spec.loader = _HookLoader(spec, spec.loader, callbacks)  # type: ignore[assignment]
        return spec


class _HookLoader:
    """Executes a module with its original loader, and then runs the callbacks."""

    def __init__(self, spec: "ModuleSpec", loader: "Loader", callbacks: "list[Callback]") -> None:
        self._spec = spec
        self._loader = loader
        self._callbacks = callbacks

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        self._spec.loader = self._loader
        vars(module)["__loader__"] = self._loader
        self._loader.exec_module(module)
        for callback in self._callbacks:
            # A lazy module such as `transformers` replaces its own entry in `sys.modules`.
            _run_callback(callback, sys.modules.get(self._spec.name, module))


sys.meta_path.insert(0, _HookFinder())
