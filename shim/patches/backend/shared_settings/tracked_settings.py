"""Tracks the origin of a backend's truncation and padding, to decide what is serialized.

- A value that the user set with `enable_*`, or passed in `tokenizer_object`, is always serialized.
- A value that a call wrote is never serialized.
- A value that is inherited from a loaded file or a pickle is saved and pickled until a call
  replaces it. `datasets` hashes it even afterwards, so that a call never changes the hash.
"""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from enum import Enum, auto
from typing import TYPE_CHECKING, Callable, Dict, TypeVar

from shim.patches.common.backend_settings import SettingState

if TYPE_CHECKING:
    from shim.patches.common.types import Backend

Result = TypeVar("Result")
UserValues = Dict[str, SettingState]  # The values that the user configured, by setting name.

SETTING_NAMES = ("truncation", "padding")
# The attribute that carries `UserValues` from a pickled tokenizer to the pool of its copy.
USER_VALUES_ATTRIBUTE = "_user_backend_settings"


class Purpose(Enum):
    """The reason for which the current thread reduces a tokenizer or serializes a backend."""

    PERSIST = auto()  # A save, a pickle or a deep copy.
    SHALLOW_COPY = auto()
    HASH = auto()
    HASH_WITHOUT_SETTINGS = auto()


current_purpose: ContextVar[Purpose] = ContextVar("purpose", default=Purpose.PERSIST)


def run_with_purpose(purpose: Purpose, function: Callable[..., Result], *args: object) -> Result:
    """Call `function(*args)` while `current_purpose` is `purpose`."""
    reset_token = current_purpose.set(purpose)
    try:
        return function(*args)
    finally:
        current_purpose.reset(reset_token)


def is_hashing() -> bool:
    return current_purpose.get() in (Purpose.HASH, Purpose.HASH_WITHOUT_SETTINGS)


class SettingWriter:
    """Writes the truncation or the padding of a backend, bypassing the hooks on its methods."""

    def __init__(self, backend: Backend, name: str) -> None:
        self.backend = backend
        self.name = name
        self._enable = inspect.unwrap(getattr(type(backend), f"enable_{name}"))
        self._disable = inspect.unwrap(getattr(type(backend), f"no_{name}"))

    def read_value(self) -> SettingState:
        value: SettingState = getattr(self.backend, self.name)
        return value

    def write_value(self, value: SettingState) -> None:
        backend = self.backend
        try:
            # From Python 3.10, threads switch only after a call or a backward jump. There is none
            # between this comparison and the write, so `read_value` must not be used here.
            if (backend.truncation if self.name == "truncation" else backend.padding) != value:
                self._disable(backend) if value is None else self._enable(backend, **value)
        except RuntimeError:
            # Before 3.10, another thread may write an equal value and start encoding in between.
            if self.read_value() != value:
                raise


class TrackedSetting(SettingWriter):
    """The truncation or the padding of a backend, with the value that calls have overwritten."""

    def __init__(
        self, backend: Backend, name: str, user_value: SettingState, has_write_hooks: bool
    ) -> None:
        """The current value is the user's if it equals `user_value`, and otherwise inherited."""
        super().__init__(backend, name)
        self._configured_value = value = self.read_value()
        # `_configured_value` is inherited as long as it is this same object.
        self._inherited_value = None if value == user_value else value
        self._is_inherited_value_replaced = False
        # The backend's possible values that the user did not write.
        self._implicit_values: tuple[SettingState, ...] = () if value == user_value else (value,)
        # Without hooks, `record_user_write` is never called, so any change may be the user's.
        self._has_write_hooks = has_write_hooks
        self._may_have_user_write = not has_write_hooks

    def get_configured_value(self) -> SettingState:
        """Return the value that the backend would have if no call had written to it."""
        # Another thread's call may write meanwhile, so read `_implicit_values` before and after.
        values_before = self._implicit_values
        value = self.read_value()
        values_after = self._implicit_values
        if self._may_have_user_write and value not in values_before and value not in values_after:
            return value
        return self._configured_value

    def get_user_value(self) -> SettingState:
        """Return the configured value, or None if it is inherited."""
        value = self.get_configured_value()
        return None if value is self._inherited_value else value

    def get_persistent_value(self) -> SettingState:
        """Return the value for a save, a pickle or a deep copy."""
        value = self.get_configured_value()
        if value is not self._inherited_value:
            return value
        # A call that bypasses the hooks, as under `torch.compile`, does not set the flag.
        is_replaced = self._is_inherited_value_replaced or self.read_value() != value
        return None if is_replaced else value

    def get_serialized_value(self) -> SettingState:
        """Return the value that the backend is serialized with, given `current_purpose`."""
        purpose = current_purpose.get()
        if purpose is Purpose.HASH_WITHOUT_SETTINGS:
            return None
        return (
            self.get_configured_value() if purpose is Purpose.HASH else self.get_persistent_value()
        )

    def record_user_write(self, previous_value: SettingState) -> None:
        """Record a direct `enable_*` or `no_*` call, which has replaced `previous_value`."""
        self._may_have_user_write = True
        # Writing the current value again configures it. Restoring it after another value does not.
        if self.read_value() == previous_value:
            self._implicit_values = ()

    def write_call_value(self, value: SettingState) -> None:
        """Write the `value` of a call. Threads with equal values may run this concurrently."""
        if self._may_have_user_write:
            self._configured_value = self.get_configured_value()
            self._may_have_user_write = not self._has_write_hooks
        if value != self._inherited_value:
            self._is_inherited_value_replaced = True
        self._implicit_values = self.read_value(), value
        self.write_value(value)
        self._implicit_values = (value,)
