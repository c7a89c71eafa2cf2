"""Selects the backend on which a call runs: the user's own, or a replica of it.

A call uses a replica only while a call with other settings is running on the user's backend. No
call waits for another to finish. It first adds its settings to the backend's `active_calls`, and
then reads the other entries, so of two conflicting calls at least one sees the other and tries the
next backend. Each step is a single dict operation, which the GIL makes atomic.

Two rules prevent "Already borrowed" errors and deadlocks: nothing is written to a backend that is
encoding, and no setting is restored after a call.
"""

from __future__ import annotations

import copy
import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Callable, NamedTuple, Optional, Tuple

from shim.core.counters import WRONG_RESULT, increment_counter
from shim.patches.common.backend import build_backend, get_backend
from shim.patches.common.backend_settings import BackendSettings, apply_settings

from . import base_pool, replicas
from .base_pool import PATCH_NAME, ActiveCalls, BackendPool, Result, has_only_settings
from .tracked_settings import SettingWriter, UserValues

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, Normalizer, PostProcessor

SettingItems = Optional[Tuple[Tuple[str, object], ...]]  # A `SettingState` in hashable form.

# In a serialized backend, this key follows the truncation and padding settings.
_KEY_AFTER_SETTINGS = b'"added_tokens":'


class _ComponentSnapshot(NamedTuple):
    """The components of the user's backend before an exclusive call temporarily replaced them."""

    thread_id: int | None = None  # The thread of that call, or None once the call has returned.
    normalizer: Normalizer | None = None
    post_processor: PostProcessor | None = None


class ReplicaPool(BackendPool):
    """One `tokenizers.Tokenizer` of the user, and its replicas."""

    def __init__(self, backend_or_wrapper: Backend, user_values: UserValues) -> None:
        backend = get_backend(backend_or_wrapper)
        has_write_hooks = not replicas.is_legacy_backend(backend)
        super().__init__(backend_or_wrapper, backend, user_values, has_write_hooks)
        self._snapshot = _ComponentSnapshot()
        self.discard_replicas()

    def run_shared(
        self, settings: BackendSettings, function: Callable[[Backend], Result]
    ) -> Result:
        active_calls, call_id = self.active_calls, object()
        try:
            active_calls[call_id] = settings
            if (
                len(active_calls) == 1
                or has_only_settings(active_calls, settings)
                or self.is_exclusive_thread()
            ):
                self._write_settings(settings)
                return function(self.backend_or_wrapper)
        finally:
            active_calls.pop(call_id, None)
        return self._run_on_replica(settings, function)

    def run_exclusive(self, function: Callable[[Backend], Result]) -> Result:
        if self.is_exclusive_thread():
            return function(self.backend_or_wrapper)
        active_calls, call_id, backend = self.active_calls, object(), self.backend
        try:
            active_calls[call_id] = call_id
            if len(active_calls) == 1:
                snapshot = _ComponentSnapshot(
                    threading.get_ident(), backend.normalizer, backend.post_processor
                )
                try:
                    self._snapshot = snapshot
                    return function(self.backend_or_wrapper)
                finally:
                    self._snapshot = snapshot._replace(thread_id=None)
        finally:
            active_calls.pop(call_id, None)
        return self._run_on_replica(None, function)

    def is_exclusive_thread(self) -> bool:
        return self._snapshot.thread_id == threading.get_ident()

    def discard_replicas(self) -> None:
        self._replicas: list[tuple[Backend, ActiveCalls]] = []
        self._can_build_replicas = True

    def remove_call_settings(self, backend_json: bytes, is_pretty: bool = False) -> bytes:
        """Return `backend_json` with the settings to serialize: the same object if it has them."""
        values = self.truncation.get_serialized_value(), self.padding.get_serialized_value()
        truncation, padding = (tuple(value.items()) if value else None for value in values)
        header = _serialize_settings(truncation, padding, is_pretty)
        if backend_json.startswith(header):
            return backend_json
        increment_counter(PATCH_NAME, WRONG_RESULT)
        return header + backend_json[backend_json.index(_KEY_AFTER_SETTINGS) :]

    def _run_on_replica(
        self, settings: BackendSettings | None, function: Callable[[Backend], Result]
    ) -> Result:
        """Call `function` with a replica that has `settings`, or an exclusive one for None."""
        call_id, index = object(), 0
        while (entry := self._get_replica(index)) is not None:
            replica, active_calls = entry
            index += 1
            try:
                # Without the lock, an equal call that arrived during the write would find the
                # replica in exclusive use, and would build another.
                with base_pool.pool_lock:
                    active_calls[call_id] = call_id  # Exclusive until `settings` are written.
                    active_settings = list(active_calls.values())  # Calls exit without the lock.
                    if len(active_settings) == 1:
                        if not self._prepare_replica(replica, settings):
                            self.discard_replicas()
                            index = 0
                            continue
                    elif settings is None or settings not in active_settings:
                        del active_calls[call_id]
                        continue
                    active_calls[call_id] = settings or call_id
                increment_counter(PATCH_NAME, WRONG_RESULT)
                return function(self._wrap_replica(replica))
            finally:
                active_calls.pop(call_id, None)
        # No exact replica can be built, so this call has the same race as unpatched transformers.
        if settings:
            self._write_settings(settings)
        return function(self.backend_or_wrapper)

    def _get_replica(self, index: int) -> tuple[Backend, ActiveCalls] | None:
        """Return the replica at `index`, building one if `index` is past the end of the list."""
        entries = self._replicas
        if index >= len(entries) and self._can_build_replicas:
            # Check again under the lock, so that concurrent threads build only one replica.
            with base_pool.pool_lock:
                if index >= len(entries) and self._can_build_replicas:
                    replica = self._build_replica()
                    self._can_build_replicas = replica is not None
                    entries += [(replica, {})] if replica else []
        return entries[min(index, len(entries) - 1)] if self._can_build_replicas else None

    def _build_replica(self) -> Backend | None:
        snapshot_before = self._snapshot
        replica = replicas.build_replica(self.backend, self._get_stable_components().normalizer)
        if replica is None or replicas.has_same_token_matching(replica, self.backend):
            return replica
        # A difference is expected if an exclusive call had replaced the backend's components.
        had_exclusive_call = snapshot_before.thread_id or self._snapshot is not snapshot_before
        return replica if had_exclusive_call else None

    def _prepare_replica(self, replica: Backend, settings: BackendSettings | None) -> bool:
        """Update an idle `replica` for a call. Return False if it must be rebuilt."""
        _, normalizer, post_processor = self._get_stable_components()
        if not replicas.update_components(replica, self.backend, normalizer, post_processor):
            return False
        if settings:
            apply_settings(replica, settings)
        return True

    def _get_stable_components(self) -> _ComponentSnapshot:
        """Return the backend's components, or their snapshot if an exclusive call overlaps."""
        snapshot_before = self._snapshot
        current = _ComponentSnapshot(None, self.backend.normalizer, self.backend.post_processor)
        snapshot_after = self._snapshot
        is_overlapping = snapshot_after.thread_id or snapshot_after is not snapshot_before
        return snapshot_after if is_overlapping else current

    def _wrap_replica(self, replica: Backend) -> Backend:
        """Return `replica` in a copy of the backend's wrapper, if the backend has one."""
        if self.backend_or_wrapper is self.backend:
            return replica
        wrapper = copy.copy(self.backend_or_wrapper)
        wrapper._tokenizer, wrapper.is_replica = replica, True
        return wrapper


@lru_cache(maxsize=16)
def _serialize_settings(truncation: SettingItems, padding: SettingItems, is_pretty: bool) -> bytes:
    """Return the JSON that precedes `_KEY_AFTER_SETTINGS` for a backend with these settings."""
    empty_backend = build_backend()
    for name, items in ("truncation", truncation), ("padding", padding):
        SettingWriter(empty_backend, name).write_value(dict(items) if items else None)
    header: bytes = empty_backend.to_str(is_pretty).encode().partition(_KEY_AFTER_SETTINGS)[0]
    return header
