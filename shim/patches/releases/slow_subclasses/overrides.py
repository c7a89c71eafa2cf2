"""Caches, for each class, which of its overrides need a hook. Predicates read it on every call."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from shim.core.introspection import get_parameters
from shim.core.weak_map import WeakIdentityMap

from .._legacy_subclass import get_user_classes
from ..removed_methods.private_methods import BATCH_METHODS, SINGLE_TEXT_METHODS

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer


class Overrides(NamedTuple):
    """What the classes outside transformers in a tokenizer's MRO define."""

    has_removed_method: bool  # An encoding method that 5.x does not call.
    has_fixed_keywords: bool  # A `tokenize` or `prepare_for_tokenization` without `**kwargs`.
    has_template: bool  # `build_inputs_with_special_tokens`.
    has_decode: bool  # `_decode`.


_overrides_by_class: WeakIdentityMap[Overrides] = WeakIdentityMap()


def get_overrides(tokenizer: Tokenizer) -> Overrides:
    cls = tokenizer.__class__  # Unlike `type`, this sees through a proxy.
    return _overrides_by_class.get(id(cls)) or _overrides_by_class.put(cls, _find_overrides(cls))


def _find_overrides(cls: type[Tokenizer]) -> Overrides:
    # LUKE's fast class calls methods of the slow base class with its own instance as `self`.
    if not hasattr(cls, "prepare_for_tokenization"):
        return Overrides(False, False, False, False)
    names = {name for base in get_user_classes(cls) for name in vars(base)}
    methods = cls.tokenize, cls.prepare_for_tokenization
    accept_keywords = (get_parameters(method, unwrap=True).has_var_keyword for method in methods)
    return Overrides(
        has_removed_method=not names.isdisjoint((*SINGLE_TEXT_METHODS, *BATCH_METHODS)),
        has_fixed_keywords=not all(accept_keywords),
        has_template="build_inputs_with_special_tokens" in names,
        has_decode="_decode" in names,
    )
