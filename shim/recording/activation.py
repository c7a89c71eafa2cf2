"""Keeps one recorder installed for each active call log, in this process and in its children.

Every process of a job imports this module at start-up, so the recorder is imported only once
transformers is.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Iterator, Sequence

from shim.import_hooks import register_import_hook

from . import datasets_cache
from .call_log import CallLog
from .call_sites import SourceLine, find_job_line, set_worker_start_line

if TYPE_CHECKING:
    from .recorder import Recorder

# A JSON list of directories. `shim/__init__.py` tests this variable too.
_CALL_LOGS_VARIABLE = "_SHIM_CALL_LOGS"
_PROCESS_MODULES = ("multiprocessing.process", "multiprocess.process")

# There are several directories if a `shim.record` block runs inside `run --record`.
_directories: list[str] = []
_recorders: dict[str, Recorder] = {}


def activate_from_environment() -> None:
    _set_directories(json.loads(os.environ[_CALL_LOGS_VARIABLE]))


@contextmanager
def capture_calls(call_log: CallLog) -> Iterator[None]:
    """Log the calls of this process, and of the processes that it starts, during a block."""
    _set_directories([*_directories, call_log.directory])
    try:
        yield
    finally:
        _set_directories([path for path in _directories if path != call_log.directory])


def _set_directories(directories: Sequence[str]) -> None:
    _directories[:] = directories
    if directories:
        os.environ[_CALL_LOGS_VARIABLE] = json.dumps(_directories)
    else:
        os.environ.pop(_CALL_LOGS_VARIABLE, None)
    # Registering a hook runs it at once for each module that is already imported.
    register_import_hook(_PROCESS_MODULES.__contains__, _register_worker_activation)
    register_import_hook(datasets_cache.TARGET_MODULES.__contains__, _bypass_datasets_cache)
    register_import_hook("transformers".__eq__, _update_recorders)


def _update_recorders(transformers: ModuleType) -> None:
    if not hasattr(transformers, "__path__"):  # A user's own `transformers.py` is not a package.
        return
    with _mark_logs_incomplete_on_error():
        from .recorder import Recorder

        for directory in _recorders.keys() - _directories:
            _recorders.pop(directory).stop()
        for directory in _directories:
            if directory not in _recorders:
                _recorders[directory] = Recorder(CallLog(directory), transformers.__version__)
                _recorders[directory].start()


def _bypass_datasets_cache(module: ModuleType) -> None:
    with _mark_logs_incomplete_on_error():
        datasets_cache.install_bypass(module, _is_capturing_calls)


def _is_capturing_calls() -> bool:
    """A process can outlive its recording, whose directory is then deleted."""
    return any(map(os.path.isdir, _directories))


@contextmanager
def _mark_logs_incomplete_on_error() -> Iterator[None]:
    """The error propagates to the import hook, which turns it into a warning."""
    try:
        yield
    except Exception:
        for directory in _directories:
            CallLog(directory).mark_incomplete()
        raise


class _WorkerActivation:
    """Activates the parent's call logs in the worker process that unpickles it.

    The environment variable is not enough: a forkserver worker has the environment that the server
    had when it started, which may have been before the current block.
    """

    def __reduce__(self) -> tuple[Callable[..., _WorkerActivation], tuple[list[str], SourceLine]]:
        return _activate_in_worker, (_directories, find_job_line(sys._getframe()))


def _activate_in_worker(directories: list[str], start_line: SourceLine) -> _WorkerActivation:
    set_worker_start_line(start_line)
    _set_directories(directories)
    return _WorkerActivation()


def _register_worker_activation(process_module: ModuleType) -> None:
    # A worker unpickles this dict in insertion order, so the entry of `shim.bootstrap.workers` has
    # already imported the shim.
    process_module.current_process()._config["transformers-shim-calls"] = _WorkerActivation()
