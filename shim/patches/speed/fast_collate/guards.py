"""The input checks that the hooks of fast-collate share."""

from __future__ import annotations

from functools import wraps
from typing import TYPE_CHECKING

from shim.core.call import Call, Hook, HookWrapper, ReturnValue
from shim.core.introspection import is_upstream_class
from shim.patches.common.features import SEQUENCE_TYPES
from shim.patches.speed._fallback import FALLBACK_ERRORS, UnsupportedInputError

if TYPE_CHECKING:
    from shim.patches.common.types import Column, Feature


def is_supported_call(call: Call) -> bool:
    """Return whether the features are a list or a tuple, and upstream accepts the arguments."""
    if not call.wraps_upstream or type(call.first_argument) not in SEQUENCE_TYPES:
        return False
    return call.has_valid_arguments()


def add_fallback(hook: Hook) -> Hook:
    """Return a hook that runs `hook`, and passes the call on unchanged after `FALLBACK_ERRORS`.

    `hook` receives only the calls that pass `is_supported_call`. It must have no side effects.
    """

    @wraps(hook)
    def run_hook(call: Call) -> Call | ReturnValue | HookWrapper | None:
        if not is_supported_call(call):
            return None
        try:
            return hook(call)
        except FALLBACK_ERRORS:
            return None

    return run_hook


def get_feature_dicts(features: Column) -> list[Feature]:
    """Return the dict of each feature. They must all be dicts, or all be `BatchEncoding`s."""
    (feature_type,) = set(map(type, features))  # Features of mixed types raise `ValueError`.
    if feature_type is dict:
        return features
    if feature_type.__name__ != "BatchEncoding" or not is_upstream_class(feature_type):
        raise UnsupportedInputError
    return [feature.data for feature in features]
