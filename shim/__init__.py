"""Fixes tokenizer and batching bugs in the installed version of transformers.

Importing this package activates it. `status()` shows the state of each patch, and `only()`,
`disable()` and `enable()` select the patches. `record()` and `verify()` compare a block's tokenizer
calls between two runs.
"""

# This module runs at the start of every process in an activated environment, so it defers every
# import that it can, including `typing` and `__future__`.
import os as _os
import sys as _sys

from .import_hooks import register_import_hook as _register_import_hook
from .warning import ShimWarning

__version__ = "0.3.0"
__all__ = [
    "PatchStatus",
    "RecordError",
    "ShimWarning",
    "State",
    "Status",
    "VerificationError",
    "disable",
    "enable",
    "only",
    "record",
    "status",
    "verify",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from .engine.api import disable, enable, only, status
    from .engine.status import PatchStatus, State, Status
    from .recording.api import RecordError, VerificationError, record, verify
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'shim' has no attribute {name!r}")
        if name in ("RecordError", "VerificationError", "record", "verify"):
            from .recording import api
        else:
            from .engine import api
        return getattr(api, name)

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})


_is_imported_after_transformers = "transformers" in _sys.modules


def _start_patching(transformers: "ModuleType") -> None:
    if not hasattr(transformers, "__path__"):  # A user's own `transformers.py` is not a package.
        return
    from .engine.manager import manager

    manager.start(transformers, may_have_tokenizers=_is_imported_after_transformers)


def _bootstrap_workers(process_module: "ModuleType") -> None:
    from .bootstrap.workers import register_worker_bootstrap

    register_worker_bootstrap(process_module)


# `multiprocess` is the fork of `multiprocessing` that `datasets` uses.
_PROCESS_MODULES = {"multiprocessing.process", "multiprocess.process"}
_register_import_hook(_PROCESS_MODULES.__contains__, _bootstrap_workers)
_register_import_hook("transformers".__eq__, _start_patching)

if _os.environ.get("_SHIM_CALL_LOGS"):  # This process is being recorded or verified.
    from .recording.activation import activate_from_environment as _start_recording

    _start_recording()

if _os.environ.get("SHIM_REPORT"):
    from .report.reporter import start_reporting as _start_reporting

    _start_reporting()
