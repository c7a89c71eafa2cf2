"""Creates one pool for each backend, and finds it from the tokenizer or from the backend."""

from __future__ import annotations

import copyreg
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from shim.core.weak_map import WeakIdentityMap
from shim.patches.common.backend import get_backend, is_fastokens_backend

from . import base_pool
from .base_pool import BackendPool
from .fastokens_pool import FastokensPool
from .replica_pool import ReplicaPool
from .replicas import is_legacy_backend
from .tracked_settings import USER_VALUES_ATTRIBUTE, UserValues

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer

_is_enabled = False
_pools_by_tokenizer: WeakIdentityMap[BackendPool] = WeakIdentityMap()
# Shallow copies of a tokenizer share a backend, and its pool exists as long as one of them does.
pools_by_backend_id: WeakValueDictionary[int, BackendPool] = WeakValueDictionary()
# The user's writes to backends that have no pool yet, such as that of an unused deep copy. Backends
# do not support weak references, so the hooks remove an entry when a new backend reuses its id.
pending_user_values: dict[int, UserValues] = {}


def get_backend_pool(tokenizer: FastTokenizer) -> BackendPool | None:
    """Return the pool of `tokenizer`, creating it on first use.

    Return None if the patch is disabled, or if the backend is a replica or is unsupported.
    """
    backend_or_wrapper = tokenizer.__dict__.get("_tokenizer")
    pool = _pools_by_tokenizer.get(id(tokenizer))
    if pool is not None and pool.backend_or_wrapper is backend_or_wrapper:
        return pool
    backend = get_poolable_backend(backend_or_wrapper)
    if not _is_enabled or not backend or "is_replica" in vars(backend_or_wrapper):
        return None
    with base_pool.pool_lock:  # Concurrent first calls must get the same pool.
        pickled_values = tokenizer.__dict__.pop(USER_VALUES_ATTRIBUTE, {})
        user_values = {**pickled_values, **pending_user_values.pop(id(backend), {})}
        pool = pools_by_backend_id.get(id(backend))
        if pool is None or pool.backend_or_wrapper is not backend_or_wrapper:
            pool = pools_by_backend_id[id(backend)] = _create_pool(backend_or_wrapper, user_values)
    return _pools_by_tokenizer.put(tokenizer, pool)


def reset_pools(is_enabled: bool) -> None:
    """Discard all pools, because changes to a backend are not tracked while the patch is off."""
    global _is_enabled
    _is_enabled = is_enabled
    _pools_by_tokenizer.reset()
    pools_by_backend_id.clear()
    pending_user_values.clear()
    for cls, reducer in list(copyreg.dispatch_table.items()):
        if reducer is _reduce_legacy_backend:
            del copyreg.dispatch_table[cls]


def get_poolable_backend(backend_or_wrapper: object) -> Backend | None:
    """Return the backend that holds the settings, if it is of tokenizers 0.x or of fastokens."""
    if type(backend_or_wrapper).__module__.startswith("tokenizers"):
        return get_backend(backend_or_wrapper)
    return backend_or_wrapper if is_fastokens_backend(backend_or_wrapper) else None


def _create_pool(backend_or_wrapper: Backend, user_values: UserValues) -> BackendPool:
    if is_fastokens_backend(backend_or_wrapper):
        return FastokensPool(backend_or_wrapper, user_values)
    pool = ReplicaPool(backend_or_wrapper, user_values)
    if is_legacy_backend(pool.backend):  # Its `__getstate__` is not hooked, so register a reducer.
        copyreg.pickle(type(pool.backend), _reduce_legacy_backend)
    return pool


def _reduce_legacy_backend(backend: Backend) -> tuple[Any, ...]:
    constructor, args, backend_json, *remaining_items = backend.__reduce_ex__(2)
    pool = pools_by_backend_id.get(id(backend))
    if isinstance(pool, ReplicaPool):
        backend_json = pool.remove_call_settings(backend_json)
    return (constructor, args, backend_json, *remaining_items)
