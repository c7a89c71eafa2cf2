"""Makes `datasets` hash a tokenizer as it would unpatched, before the tokenizer's first call."""

from __future__ import annotations

from functools import partial
from importlib import import_module

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.introspection import parse_major_minor
from shim.core.patch import Target

from .tracked_settings import USER_VALUES_ATTRIBUTE, Purpose, run_with_purpose

# From this version, `datasets` disables truncation and padding while it hashes a tokenizer.
_SETTINGS_IGNORED_MIN_VERSION = (4, 7)

_HASH_VALUE = HookWrapper(partial(run_with_purpose, Purpose.HASH))


def _is_not_fast_tokenizer(constructor: object, args: Args, kwargs: Kwargs) -> bool:
    """`datasets` passes the attributes of a tokenizer to `save_reduce` as the keyword `state`."""
    state = kwargs.get("state")
    return type(state) is not dict or "_tokenizer" not in state


def _hash_tokenizer(call_next: CallNext, call: Call) -> object:
    state = call.kwargs["state"]
    if USER_VALUES_ATTRIBUTE in state:  # An unused copy has the same hash as its original.
        state = {name: value for name, value in state.items() if name != USER_VALUES_ATTRIBUTE}
        call = call.replace(state=state)
    datasets_version = parse_major_minor(import_module("datasets").__version__)
    if datasets_version < _SETTINGS_IGNORED_MIN_VERSION:
        return call_next(call)
    return run_with_purpose(Purpose.HASH_WITHOUT_SETTINGS, call_next, call)


def _wrap_tokenizer_reduction(call: Call) -> HookWrapper | None:
    is_skipped = _is_not_fast_tokenizer(call.first_argument, call.args, call.kwargs)
    return None if is_skipped else HookWrapper(_hash_tokenizer)


# The wildcards make these targets optional: `datasets` may be absent, or a package of the user.
TARGETS = (
    Target("datasets.fingerprint*", "Hasher*.hash", lambda call: _HASH_VALUE),
    Target(
        "datasets.utils._dill*",
        "Pickler.save_reduce",
        _wrap_tokenizer_reduction,
        skip_if=_is_not_fast_tokenizer,
    ),
)
