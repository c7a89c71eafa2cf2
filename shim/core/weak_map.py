"""Per-object state that stays out of the object's `__dict__`, and so out of pickles and saves."""

from __future__ import annotations

import weakref
from typing import Dict, TypeVar

Value = TypeVar("Value")


class WeakIdentityMap(Dict[int, Value]):
    """Maps `id(owner)` to a value, until the owner is garbage-collected.

    Unlike `weakref.WeakKeyDictionary`, it accepts unhashable owners, and a lookup runs no Python
    code. A copy of the owner has no entry.
    """

    def __init__(self) -> None:
        self._owner_references: dict[int, weakref.ref[object]] = {}

    def put(self, owner: object, value: Value) -> Value:
        owner_id = id(owner)
        self._owner_references[owner_id] = weakref.ref(owner, lambda _: self._remove(owner_id))
        self[owner_id] = value
        return value

    def reset(self, is_enabled: bool = False) -> None:
        """Remove all entries. The unused parameter lets this serve as `Patch.on_toggle`."""
        self.clear()
        self._owner_references.clear()

    def _remove(self, owner_id: int) -> None:
        self.pop(owner_id, None)
        self._owner_references.pop(owner_id, None)
