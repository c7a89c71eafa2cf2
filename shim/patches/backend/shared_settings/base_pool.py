"""The interface and the settings that the pools of both kinds of backend have in common."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Callable, Dict, TypeVar

from shim.patches.common.backend_settings import BackendSettings

from .tracked_settings import SETTING_NAMES, TrackedSetting, UserValues

if TYPE_CHECKING:
    from shim.patches.common.types import Backend

Result = TypeVar("Result")
# Maps a call id to the call's settings, or to the id itself if the call needs exclusive access.
ActiveCalls = Dict[object, object]

PATCH_NAME = "shared-settings"


class BackendPool(ABC):
    """Gives each call a backend that keeps the call's settings until the call returns."""

    def __init__(
        self,
        backend_or_wrapper: Backend,
        backend: Backend,
        user_values: UserValues,
        has_write_hooks: bool,
    ) -> None:
        # The value of `tokenizer._tokenizer`, which may be a wrapper like `ByteLevelBPETokenizer`.
        self.backend_or_wrapper = backend_or_wrapper
        self.backend = backend
        self.truncation, self.padding = (
            TrackedSetting(backend, name, user_values.get(name), has_write_hooks)
            for name in SETTING_NAMES
        )
        self.active_calls: ActiveCalls = {}
        self.last_call_settings: BackendSettings | None = None  # None after a user's write.

    @abstractmethod
    def run_shared(
        self, settings: BackendSettings, function: Callable[[Backend], Result]
    ) -> Result:
        """Call `function` with a backend that has `settings`, shared with equal calls."""

    @abstractmethod
    def run_exclusive(self, function: Callable[[Backend], Result]) -> Result:
        """Call `function` with a backend that no other thread uses, so that it can modify it."""

    @abstractmethod
    def is_exclusive_thread(self) -> bool:
        """Return whether the current thread has exclusive access to the user's backend."""

    def _write_settings(self, settings: BackendSettings) -> None:
        """Write `settings` first, so that upstream writes nothing while an equal call encodes."""
        backend, (truncation, padding, split_special_tokens) = self.backend, settings
        if (
            backend.truncation != truncation
            or backend.padding != padding
            or settings != self.last_call_settings
        ):
            self.truncation.write_call_value(truncation)
            self.padding.write_call_value(padding)
            self.last_call_settings = settings
        if getattr(backend, "encode_special_tokens", split_special_tokens) != split_special_tokens:
            # The flag must not change while a replica is compared with the backend.
            with pool_lock:
                # Check again under the lock: another thread with equal settings may have started
                # to encode, and a write then raises "Already borrowed".
                if backend.encode_special_tokens != split_special_tokens:
                    backend.encode_special_tokens = split_special_tokens


def has_only_settings(active_calls: ActiveCalls, settings: object) -> bool:
    active_settings = list(active_calls.values())  # Copy first: other threads modify the dict.
    return active_settings.count(settings) == len(active_settings)


def _reset_lock() -> None:
    """Replace the lock after a fork, since a thread that held it does not exist in the child."""
    global pool_lock
    pool_lock = threading.RLock()


pool_lock = threading.RLock()  # It is never held while a call or any user code runs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
