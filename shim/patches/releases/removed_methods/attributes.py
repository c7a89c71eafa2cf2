"""The restored attributes that list special tokens, where `self` is a tokenizer of 5.x."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

from shim.core.counters import RAISES, WRONG_RESULT, increment_counter
from shim.core.introspection import is_called_by_transformers

if TYPE_CHECKING:
    from shim.patches.common.types import AddedToken, TokenIds, Tokenizer

PATCH_NAME = "removed-methods"


class RestoredAttribute:
    """A property that defers to a later definition in the MRO, such as a mixin's.

    Assigning it sets the attribute `new_name` of 5.x. Without a `new_name`, the value is stored on
    the instance, as on unpatched 5.x.
    """

    def __init__(self, get_value: Callable[[Tokenizer], object], new_name: str | None = None):
        self.name = get_value.__name__[len("get_") :]
        self._get_value = get_value
        self._new_name = new_name

    def __get__(self, instance: Tokenizer | None, cls: type) -> object:
        definitions = [vars(base)[self.name] for base in cls.__mro__ if self.name in vars(base)]
        for definition in definitions[definitions.index(self) + 1 :]:
            is_descriptor = hasattr(definition, "__get__")
            return definition.__get__(instance, cls) if is_descriptor else definition
        if instance is None:
            return self
        if self.name in vars(instance):
            stored_value = vars(instance)[self.name]
            # An assigned None reads back as None only until special tokens are added.
            if stored_value is not None or not (self._new_name and _get_extra_tokens(instance)):
                return stored_value
        if not is_called_by_transformers():  # Upstream's constructor probes each keyword's name.
            increment_counter(PATCH_NAME, RAISES)
        return self._get_value(instance)

    def __set__(self, instance: Tokenizer, value: object) -> None:
        vars(instance)[self.name] = value
        # Before the base class's constructor has run, it would overwrite the attribute of 5.x.
        if self._new_name and "_extra_special_tokens" in vars(instance):
            if value is not None:
                del vars(instance)[self.name]
            setattr(instance, self._new_name, value)
            increment_counter(PATCH_NAME, WRONG_RESULT)

    def __delete__(self, instance: Tokenizer) -> None:
        vars(instance).pop(self.name, None)


def _get_extra_tokens(tokenizer: Tokenizer) -> list[str | AddedToken]:
    return list(vars(tokenizer).get("_extra_special_tokens", ()))


def get_additional_special_tokens(tokenizer: Tokenizer) -> list[str]:
    return list(map(str, _get_extra_tokens(tokenizer)))


def get_additional_special_tokens_ids(tokenizer: Tokenizer) -> TokenIds:
    return list(tokenizer.convert_tokens_to_ids(get_additional_special_tokens(tokenizer)))


def _get_named_tokens(tokenizer: Tokenizer) -> dict[str, str | AddedToken]:
    tokens = vars(tokenizer).get("_special_tokens_map", {})
    return {name: token for name, token in tokens.items() if token}


def get_special_tokens_map_extended(tokenizer: Tokenizer) -> dict[str, object]:
    tokens: dict[str, object] = {**_get_named_tokens(tokenizer)}
    if extra_tokens := _get_extra_tokens(tokenizer):
        tokens["additional_special_tokens"] = extra_tokens
    return tokens


def get_all_special_tokens_extended(tokenizer: Tokenizer) -> list[str | AddedToken]:
    tokens_by_content: dict[str, str | AddedToken] = {}
    for token in (*_get_named_tokens(tokenizer).values(), *_get_extra_tokens(tokenizer)):
        tokens_by_content.setdefault(str(token), token)
    return list(tokens_by_content.values())


RESTORED_ATTRIBUTES = (
    RestoredAttribute(get_additional_special_tokens, "extra_special_tokens"),
    RestoredAttribute(get_additional_special_tokens_ids, "extra_special_tokens_ids"),
    RestoredAttribute(get_special_tokens_map_extended),
    RestoredAttribute(get_all_special_tokens_extended),
)
