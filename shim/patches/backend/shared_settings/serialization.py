"""Keeps the truncation and padding of calls out of saved files, pickles and copies.

Other threads may be encoding, so this never writes to the backend: it edits the backend's JSON.
`tracked_settings` decides which values are serialized.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from shim.core.call import Args, Call, CallNext, Hook, HookWrapper, Kwargs
from shim.core.patch import NewMethod
from shim.core.targets import add_predicate, target_fast_tokenizer, target_tokenizer
from shim.patches.backend._copying import (
    ReduceValue,
    get_reduced_state,
    reconstruct_tokenizer,
    reduce_tokenizer,
)
from shim.patches.common.tokenizer_config import add_config_entries

from .base_pool import BackendPool
from .pool import get_backend_pool, pending_user_values, pools_by_backend_id
from .replica_pool import ReplicaPool
from .tracked_settings import (
    USER_VALUES_ATTRIBUTE,
    Purpose,
    SettingWriter,
    current_purpose,
    run_with_purpose,
)
from .user_writes import target_backend

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer

# From this version, a load reads `padding_side` and `truncation_side` from `tokenizer.json`.
_SIDES_MIN_VERSION = "4.32.0"


def copy_persistent_settings(backend: Backend, backend_copy: Backend) -> None:
    """Give a copy that was made without serialization the settings that a pickle would have."""
    pool = pools_by_backend_id.get(id(backend))
    if pool is None or current_purpose.get() is not Purpose.PERSIST:
        return
    pending_user_values.pop(id(backend_copy), None)  # Building the copy is not a user's write.
    for setting in pool.truncation, pool.padding:
        SettingWriter(backend_copy, setting.name).write_value(setting.get_persistent_value())


def _find_lost_sides(
    tokenizer: FastTokenizer, pool: BackendPool, include_defaults: bool
) -> dict[str, object]:
    """Return the `*_side` values that a load would have read from the last call's settings.

    A side that a load has read is saved from then on, even after it is reassigned. With
    `include_defaults`, the result therefore also has the sides that equal the class's default.
    """
    sides = {}
    for setting in pool.truncation, pool.padding:
        attribute = f"{setting.name}_side"
        default_side = getattr(type(tokenizer), attribute)
        unpatched_value, persistent_value = setting.read_value(), setting.get_persistent_value()
        unpatched_side = unpatched_value["direction"] if unpatched_value else default_side
        persistent_side = persistent_value["direction"] if persistent_value else default_side
        is_omitted = unpatched_value and not persistent_value
        is_lost = unpatched_side != persistent_side or (include_defaults and is_omitted)
        if is_lost and attribute not in tokenizer.init_kwargs:
            sides[attribute] = unpatched_side
    return sides


def _save_settings(pool: BackendPool, call_next: CallNext, call: Call) -> object:
    saved_paths = call_next(call)
    # The legacy format has no such file, and `fastokens_hooks` corrects the file of that backend.
    if isinstance(pool, ReplicaPool) and str(saved_paths[-1]).endswith("tokenizer.json"):
        path = Path(saved_paths[-1])
        saved_json = path.read_bytes()
        corrected_json = pool.remove_call_settings(saved_json, is_pretty=True)
        if corrected_json is not saved_json:
            path.write_bytes(corrected_json)
    return saved_paths


def _save_sides(pool: BackendPool, call_next: CallNext, call: Call) -> object:
    saved_paths = call_next(call)
    sides = _find_lost_sides(call.args[0], pool, include_defaults=True)
    if sides and str(saved_paths[-1]).endswith("tokenizer.json"):
        add_config_entries(saved_paths, sides)
    return saved_paths


def _pickle_sides(pool: BackendPool, call_next: CallNext, call: Call) -> ReduceValue:
    """Add the lost sides to the pickled `init_kwargs`, so that saving the copy writes them."""
    reduce_value: ReduceValue = call_next(call)
    tokenizer = call.args[0]
    # With the default sides, every call that pads or truncates would change the pickle.
    sides = _find_lost_sides(tokenizer, pool, include_defaults=False)
    if not sides or "init_kwargs" not in get_reduced_state(reduce_value):
        return reduce_value
    return _update_state(reduce_value, {"init_kwargs": {**tokenizer.init_kwargs, **sides}})


def _pickle_user_values(pool: BackendPool, call_next: CallNext, call: Call) -> ReduceValue:
    """Add the values that the user configured, or the copy would treat them as inherited."""
    reduce_value: ReduceValue = call_next(call)
    settings = pool.truncation, pool.padding
    user_values = {
        setting.name: value for setting in settings if (value := setting.get_user_value())
    }
    if not user_values or "_tokenizer" not in get_reduced_state(reduce_value):
        return reduce_value
    return _update_state(reduce_value, {USER_VALUES_ATTRIBUTE: user_values})


def _update_state(reduce_value: ReduceValue, attributes: dict[str, object]) -> ReduceValue:
    state = {**get_reduced_state(reduce_value), **attributes}
    return (*reduce_value[:2], state, *reduce_value[3:])


def _is_not_persisting(argument: object, args: Args, kwargs: Kwargs) -> bool:
    """A shallow copy and a hash reduce the tokenizer too, and need no correction."""
    return current_purpose.get() is not Purpose.PERSIST


def _create_hook(function: Callable[[BackendPool, CallNext, Call], object]) -> Hook:
    """Return a hook that delegates the saving or pickling of a fast tokenizer to `function`."""

    def delegate_call(call: Call) -> HookWrapper | None:
        tokenizer = call.args[0]
        if "init_kwargs" not in vars(tokenizer) or current_purpose.get() is not Purpose.PERSIST:
            return None
        pool = get_backend_pool(tokenizer)
        return HookWrapper(partial(function, pool)) if pool else None

    return delegate_call


def _copy_tokenizer(tokenizer: FastTokenizer) -> FastTokenizer:
    """Implement `copy.copy`. The copy shares the backend, so its state needs no correction."""
    pool = get_backend_pool(tokenizer)
    reduce_value = run_with_purpose(Purpose.SHALLOW_COPY, reduce_tokenizer, tokenizer)
    shallow_copy = reconstruct_tokenizer(tokenizer, reduce_value, memo=None)
    if pool and type(shallow_copy) is type(tokenizer):
        get_backend_pool(shallow_copy)  # This keeps the pool alive if `tokenizer` is deleted.
    return shallow_copy


def _serialize_backend(call: Call) -> HookWrapper | None:
    pool = pools_by_backend_id.get(id(call.args[0]))
    if not isinstance(pool, ReplicaPool):
        return None
    return HookWrapper(lambda call_next, call: pool.remove_call_settings(call_next(call)))


TARGETS = (
    *target_backend(("__getstate__",), _serialize_backend),
    *target_fast_tokenizer("__copy__", NewMethod(_copy_tokenizer, is_counted=False)),
    *target_fast_tokenizer("_save_pretrained", _create_hook(_save_settings)),
    *target_fast_tokenizer(
        "_save_pretrained", _create_hook(_save_sides), min_version=_SIDES_MIN_VERSION
    ),
    *add_predicate(
        _is_not_persisting,
        target_tokenizer("__reduce_ex__", _create_hook(_pickle_user_values)),
        target_tokenizer(
            "__reduce_ex__", _create_hook(_pickle_sides), min_version=_SIDES_MIN_VERSION
        ),
    ),
)
