"""Observes the changes that users make directly to a backend, outside of any tokenizer call."""

from __future__ import annotations

from shim.core.call import Call, CallNext, Hook, HookWrapper
from shim.core.patch import Target
from shim.core.targets import FAST_MODULE_V4, target_fast_tokenizer
from shim.patches.common.backend import get_backend

from .pool import get_backend_pool, get_poolable_backend, pending_user_values, pools_by_backend_id
from .replica_pool import ReplicaPool
from .tracked_settings import SETTING_NAMES, is_hashing

# Earlier versions of transformers accept tokenizers 0.12, whose `Tokenizer` cannot be patched.
BACKEND_HOOKS_MIN_VERSION = "4.34.0"

SETTING_METHODS = ("enable_truncation", "no_truncation", "enable_padding", "no_padding")
# These can change the added tokens, or the normalizer that is applied to them.
_VOCABULARY_METHODS = (
    "add_tokens",
    "add_special_tokens",
    "normalizer",
    "train",
    "train_from_iterator",
    "__setstate__",
)


def _construct_with_pool(call_next: CallNext, call: Call) -> None:
    """Create the pool now, because a call under `torch.compile` would overwrite the settings."""
    call_next(call)
    tokenizer = call.args[0]
    backend = get_poolable_backend(vars(tokenizer).get("_tokenizer"))
    if backend is None:
        return
    is_loaded = call.get("name_or_path") or call.get("tokenizer_file")
    user_names = () if is_loaded else SETTING_NAMES
    pending_user_values[id(backend)] = {name: getattr(backend, name) for name in user_names}
    get_backend_pool(tokenizer)


def track_setting_write(call: Call) -> HookWrapper | None:
    backend = call.args[0]
    name = "truncation" if call.name.endswith("truncation") else "padding"
    pool = pools_by_backend_id.get(id(backend))
    # A running call makes its own writes, and `datasets` reverts those that it makes for a hash.
    if (pool and pool.active_calls) or is_hashing():
        return None

    def write_without_pool(call_next: CallNext, call: Call) -> object:
        result = call_next(call)
        pending_user_values.setdefault(id(backend), {})[name] = getattr(backend, name)
        return result

    if pool is None:
        return HookWrapper(write_without_pool)
    setting = pool.truncation if name == "truncation" else pool.padding

    def write_with_pool(call_next: CallNext, call: Call) -> object:
        previous_value = setting.read_value()
        result = call_next(call)
        setting.record_user_write(previous_value)
        pool.last_call_settings = None
        return result

    return HookWrapper(write_with_pool)


def discard_pending_values(call: Call) -> None:
    """A new or unpickled backend may have the id of one that was garbage-collected."""
    pending_user_values.pop(id(call.args[0]), None)


def _invalidate_replicas(call: Call) -> HookWrapper | None:
    """Discard the replicas after the call, because each has its own table of added tokens."""
    pool = pools_by_backend_id.get(id(get_backend(call.args[0]))) if call.args else None
    if not isinstance(pool, ReplicaPool) or pool.is_exclusive_thread():
        return None

    def change_vocabulary(call_next: CallNext, call: Call) -> object:
        try:
            return call_next(call)
        finally:
            pool.discard_replicas()

    return HookWrapper(change_vocabulary)


def target_backend(methods: tuple[str, ...], hook: Hook) -> tuple[Target, ...]:
    """Target `methods` of `tokenizers.Tokenizer`."""
    return tuple(
        Target("tokenizers", f"Tokenizer.{method}", hook, min_version=BACKEND_HOOKS_MIN_VERSION)
        for method in methods
    )


TARGETS = (
    *target_fast_tokenizer("__init__", lambda call: HookWrapper(_construct_with_pool)),
    *target_backend(SETTING_METHODS, track_setting_write),
    *target_backend(_VOCABULARY_METHODS, _invalidate_replicas),
    *target_backend(("__setstate__",), discard_pending_values),
    Target(
        FAST_MODULE_V4,
        "PreTrainedTokenizerFast._add_tokens",
        _invalidate_replicas,
        max_version_exclusive=BACKEND_HOOKS_MIN_VERSION,
    ),
)
