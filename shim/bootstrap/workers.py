"""Activates the shim in `multiprocessing` workers, with the parent's selection of patches."""

from __future__ import annotations

import os
import sys
from types import ModuleType

# A worker executes this while it unpickles a `_WorkerBootstrap`. The package may not be on its
# `sys.path`: a program can import a vendored copy, and then remove that directory from the path.
_IMPORT_SOURCE = """
import sys
sys.path.insert(0, package_parent)
try:
    from shim.bootstrap.workers import initialize_worker
finally:
    sys.path.remove(package_parent)
"""
_PACKAGE_PARENT = os.path.abspath(os.path.join(__file__, "..", "..", ".."))


class _WorkerBootstrap:
    """Unpickling this object imports the shim, and disables the patches that were disabled."""

    def __reduce__(self) -> tuple[object, ...]:
        # If the engine is not imported yet, only environment variables can have disabled a patch.
        engine = sys.modules.get("shim.engine.manager")
        namespace = {
            "import_source": _IMPORT_SOURCE,
            "package_parent": _PACKAGE_PARENT,
            "disabled_names": sorted(engine.manager.disabled_names) if engine else None,
        }
        return eval, ("exec(import_source) or initialize_worker(disabled_names)", namespace)


def initialize_worker(disabled_names: list[str] | None) -> _WorkerBootstrap:
    """Apply the parent's selection, and return the bootstrap for this worker's own workers."""
    if disabled_names is not None:
        from shim.engine.manager import manager

        manager.set_disabled_names(disabled_names)
    return _WorkerBootstrap()


def register_worker_bootstrap(process_module: ModuleType) -> None:
    """Add the bootstrap to `multiprocessing.process`, or to the same module of `multiprocess`."""
    # Each new `Process` copies `_config`, and the spawn and forkserver methods unpickle it in the
    # child before the target. Unlike an environment variable, it does not reach other programs.
    process_module.current_process()._config["transformers-shim"] = _WorkerBootstrap()
