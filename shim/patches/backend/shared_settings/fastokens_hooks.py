"""Tracks the user's writes to a backend of fastokens, and serializes it without a call's settings.

The format of that backend's pickles is private. It is therefore given the settings to serialize
while its own method runs, and no call runs meanwhile.
"""

from __future__ import annotations

from functools import partial

from shim.core.call import Args, Call, CallNext, Hook, HookWrapper, Kwargs
from shim.core.patch import Target
from shim.patches.common.backend import is_fastokens_backend

from .fastokens_pool import FastokensPool
from .pool import pending_user_values, pools_by_backend_id
from .tracked_settings import SETTING_NAMES
from .user_writes import SETTING_METHODS, discard_pending_values, track_setting_write


def _is_unsupported_backend(argument: object, args: Args, kwargs: Kwargs) -> bool:
    """A user's subclass and a backend of an unverified fastokens version have no pool."""
    return not is_fastokens_backend(args[0])


def _serialize_backend(call_next: CallNext, call: Call) -> object:
    pool = pools_by_backend_id.get(id(call.args[0]))
    if not isinstance(pool, FastokensPool):
        return call_next(call)
    return pool.run_with_serialized_settings(partial(call_next, call))


def _copy_backend(call_next: CallNext, call: Call) -> object:
    backend_copy = _serialize_backend(call_next, call)
    pending_user_values.pop(id(backend_copy), None)  # Building the copy is not a user's write.
    return backend_copy


def _target_backend(methods: tuple[str, ...], hook: Hook) -> tuple[Target, ...]:
    """The wildcards make the targets optional, since other versions of fastokens may lack them."""
    paths = (f"_TokenizerShim*.{method}" for method in methods)
    module = "fastokens._compat*"
    return tuple(Target(module, path, hook, skip_if=_is_unsupported_backend) for path in paths)


TARGETS = (
    *_target_backend(("__init__",), discard_pending_values),
    *_target_backend((*SETTING_METHODS, *SETTING_NAMES), track_setting_write),
    *_target_backend(("__getstate__", "save"), lambda call: HookWrapper(_serialize_backend)),
    *_target_backend(("__deepcopy__",), lambda call: HookWrapper(_copy_backend)),
)
