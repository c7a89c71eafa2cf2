"""Selects the fast classes whose encoding methods are called as on 4.x."""

from __future__ import annotations

from shim.core.call import Args, Kwargs
from shim.core.introspection import MODEL_MODULES, is_upstream_class
from shim.core.weak_map import WeakIdentityMap
from shim.patches.releases._legacy_subclass import (
    get_user_classes,
    has_v5_interface,
    is_v4_subclass,
)

_REMOVED_PRIVATE_METHODS = "_call_one", "_batch_encode_plus"
_ENCODING_METHODS = (*_REMOVED_PRIVATE_METHODS, "encode_plus", "batch_encode_plus", "_encode_plus")

_results_by_class: WeakIdentityMap[bool] = WeakIdentityMap()


def _find_encoding_methods(classes: list[type]) -> set[str]:
    return {name for cls in classes for name in _ENCODING_METHODS if name in vars(cls)}


def _has_v4_overrides(tokenizer_class: type) -> bool:
    overridden_names = _find_encoding_methods(get_user_classes(tokenizer_class))
    if not overridden_names or not hasattr(tokenizer_class, "backend_tokenizer"):
        return False
    # The 5.x classes of LayoutLMv2, LUKE and others have their own sequence of calls.
    model_classes = [
        cls for cls in tokenizer_class.__mro__ if is_upstream_class(cls, MODEL_MODULES)
    ]
    if _find_encoding_methods(model_classes) or has_v5_interface(tokenizer_class):
        return False
    # A public method does not identify the version, because 5.x code also defines `encode_plus`.
    has_private_override = not overridden_names.isdisjoint(_REMOVED_PRIVATE_METHODS)
    return has_private_override or is_v4_subclass(tokenizer_class)


def has_no_v4_overrides(text: object, args: Args, kwargs: Kwargs) -> bool:
    """Return False if `args[0]` has a class from 4.x that overrides an encoding method."""
    tokenizer_class = type(args[0])
    has_overrides = _results_by_class.get(id(tokenizer_class))
    if has_overrides is None:
        has_overrides = _results_by_class.put(tokenizer_class, _has_v4_overrides(tokenizer_class))
    return not has_overrides


def is_subclass_instance(tokenizer: object) -> bool:
    """Return False for upstream's own classes, which 5.x code probes for the private methods."""
    return not is_upstream_class(type(tokenizer))
