"""Reads the properties and the computed attributes of a marked tokenizer as 4.x did."""

from __future__ import annotations

from functools import wraps
from typing import TYPE_CHECKING, Callable

from .._legacy_subclass import MODE_METHODS
from ..removed_methods.private_methods import PRIVATE_METHODS
from .marker import MARKER

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_REMOVED_METHODS = frozenset((*MODE_METHODS, *PRIVATE_METHODS))


def create_special_tokens_map(cls: type[Tokenizer]) -> property:
    """Include the tokens that a subclass defines as properties, which chat templates read here."""

    def get_special_tokens_map(self: Tokenizer) -> dict[str, str]:
        tokens: dict[str, str] = super(cls, self).special_tokens_map
        if MARKER not in self.__dict__:
            return tokens
        values = {name: getattr(self, name, None) for name in self.SPECIAL_TOKENS_ATTRIBUTES}
        return {**tokens, **{name: value for name, value in values.items() if type(value) is str}}

    return property(get_special_tokens_map)


def create_getattr(cls: type[Tokenizer]) -> Callable[[Tokenizer, str], object]:
    """Supply the attributes that 4.x computed, and hide descriptors that raised `AttributeError`.

    Upstream's `__getattr__` returns such a descriptor itself, which passes a test for truth, and
    which `save_pretrained` would write to the config.
    """
    # Each read of `pad_token_id` runs the override, and `super` is slower.
    base_class: type[Tokenizer] = cls.__mro__[1]

    @wraps(cls.__getattr__)
    def __getattr__(self: Tokenizer, name: str) -> object:
        if name in _REMOVED_METHODS:
            if name in MODE_METHODS and MARKER in self.__dict__:
                return _keep_mode
            raise AttributeError(f"{type(self).__name__} has no attribute {name}")
        value = base_class.__getattr__(self, name)
        if (value is None or type(value) is property) and MARKER in self.__dict__:
            return _resolve_missing_value(self, name, value)
        return value

    return __getattr__


def _keep_mode() -> None:
    """Do nothing, as the base class of 4.x did when it switched to the input or target mode."""


def _resolve_missing_value(tokenizer: Tokenizer, name: str, value: property | None) -> object:
    if value is not None:
        raise AttributeError(
            f"{type(tokenizer).__name__} has no attribute {name}, because that property reads "
            "another attribute that is not set."
        )
    if not name.endswith("_token_id"):
        return None
    # 4.x derived the id from the attribute, which a subclass can define as a property.
    token_name = name[: -len("_id")]
    is_defined = token_name in tokenizer.__dict__ or hasattr(type(tokenizer), token_name)
    token = getattr(tokenizer, token_name, None) if is_defined else None
    return None if token is None else tokenizer.convert_tokens_to_ids(str(token))
