"""Coordinates the calls on a backend of fastokens, on which conflicting calls take turns.

That backend has the same settings as a `tokenizers.Tokenizer`, and calls overwrite them in the same
way. A replica could not share its model, so each would cost the time and memory of a load. Writing
to it never raises, and it runs no custom components. A call with other settings therefore waits
for the active calls, as a write to that backend does anyway. Equal calls still run in parallel.
"""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING, Callable
from weakref import WeakSet

from shim.core.counters import WRONG_RESULT, increment_counter
from shim.patches.common.backend_settings import BackendSettings

from .base_pool import PATCH_NAME, BackendPool, Result, has_only_settings
from .tracked_settings import UserValues

if TYPE_CHECKING:
    from shim.patches.common.types import Backend

# Polling keeps locks and notifications out of the calls that have no conflict.
_POLL_INTERVAL_SECONDS = 5e-5
# An override in an active call may be waiting for this thread, so the wait is limited. A call
# that lasts this long has started to encode, after which fastokens protects its settings.
WAIT_TIMEOUT_SECONDS = 10.0

_pools: WeakSet[FastokensPool] = WeakSet()


class FastokensPool(BackendPool):
    """One backend of fastokens. The keys of `active_calls` are thread ids."""

    def __init__(self, backend: Backend, user_values: UserValues) -> None:
        super().__init__(backend, backend, user_values, has_write_hooks=True)
        self._waiting_lock = threading.RLock()  # Its holder is the next call to run.
        self._initial_split_flag = backend.encode_special_tokens
        _pools.add(self)

    def run_shared(
        self, settings: BackendSettings, function: Callable[[Backend], Result]
    ) -> Result:
        active_calls, thread_id = self.active_calls, threading.get_ident()
        if thread_id in active_calls:
            return self._run_nested(settings, function)
        try:
            active_calls[thread_id] = settings
            if len(active_calls) > 1:
                self._wait_for_conflicting_calls(thread_id, settings)
            self._write_settings(settings)
            return function(self.backend)
        finally:
            active_calls.pop(thread_id, None)

    def run_exclusive(self, function: Callable[[Backend], Result]) -> Result:
        if self.is_exclusive_thread():
            return function(self.backend)
        active_calls, thread_id = self.active_calls, threading.get_ident()
        if thread_id in active_calls:
            return self._run_nested(None, function)
        try:
            active_calls[thread_id] = thread_id
            self._wait_for_conflicting_calls(thread_id, thread_id)
            return function(self.backend)
        finally:
            active_calls.pop(thread_id, None)

    def is_exclusive_thread(self) -> bool:
        thread_id = threading.get_ident()
        return self.active_calls.get(thread_id) == thread_id

    def run_with_serialized_settings(self, serialize: Callable[[], Result]) -> Result:
        """Call `serialize` while the backend has the settings to serialize, not a call's."""

        def swap_settings(backend: Backend) -> Result:
            settings = self.truncation, self.padding
            current_values = [setting.read_value() for setting in settings]
            serialized_values = [setting.get_serialized_value() for setting in settings]
            # Unlike tokenizers, fastokens also serializes the `split_special_tokens` of a call.
            current_flag, call_settings = backend.encode_special_tokens, self.last_call_settings
            is_call_flag = call_settings is not None and call_settings[2] == current_flag
            serialized_flag = self._initial_split_flag if is_call_flag else current_flag
            if serialized_values != current_values or serialized_flag != current_flag:
                increment_counter(PATCH_NAME, WRONG_RESULT)
            try:
                backend.encode_special_tokens = serialized_flag
                for setting, value in zip(settings, serialized_values):
                    setting.write_value(value)
                return serialize()
            finally:
                backend.encode_special_tokens = current_flag
                for setting, value in zip(settings, current_values):
                    setting.write_value(value)

        return self.run_exclusive(swap_settings)

    def reset_after_fork(self) -> None:
        """Forget the calls of the threads that do not exist in the child process."""
        self._waiting_lock = threading.RLock()
        for thread_id in self.active_calls.keys() - {threading.get_ident()}:
            del self.active_calls[thread_id]

    def _run_nested(
        self, settings: BackendSettings | None, function: Callable[[Backend], Result]
    ) -> Result:
        """Run a call that an override or a signal handler makes during a call of this thread.

        The call is exclusive if `settings` is None. It must not wait for the outer call.
        """
        if settings and self.is_exclusive_thread():
            self._write_settings(settings)
            return function(self.backend)
        thread_id = threading.get_ident()
        outer_settings: BackendSettings = self.active_calls.pop(thread_id)  # type: ignore[assignment]
        try:
            return self.run_shared(settings, function) if settings else self.run_exclusive(function)
        finally:
            self.active_calls[thread_id] = outer_settings
            self._wait_for_conflicting_calls(thread_id, outer_settings)
            self._write_settings(outer_settings)

    def _wait_for_conflicting_calls(self, thread_id: int, entry: object) -> None:
        """Return once each active call has `entry`, the value of `active_calls[thread_id]`."""
        active_calls = self.active_calls
        if has_only_settings(active_calls, entry):
            return
        increment_counter(PATCH_NAME, WRONG_RESULT)
        del active_calls[thread_id]  # Otherwise two waiting calls would wait for each other.
        with self._waiting_lock:
            active_calls[thread_id] = entry  # New calls with other settings now wait for the lock.
            deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
            while not has_only_settings(active_calls, entry) and time.monotonic() < deadline:
                time.sleep(_POLL_INTERVAL_SECONDS)


def _reset_pools_after_fork() -> None:
    for pool in _pools:
        pool.reset_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_pools_after_fork)
