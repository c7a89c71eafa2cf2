"""Reads attributes such as `eos_token_id`, which 4.47 to 4.57 resolve in a slow `__getattr__`."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

    GetAttribute = Callable[[Tokenizer, str], object]


def create_getattr(wrapped: GetAttribute, module: ModuleType) -> GetAttribute:
    def __getattr__(self: Tokenizer, key: str) -> object:
        attributes = self.__dict__
        special_tokens = attributes.get("_special_tokens_map")
        if special_tokens is None:
            return wrapped(self, key)
        if key.endswith(("_id", "_ids")):
            token_name = key.rpartition("_")[0]
            if token_name in special_tokens:
                # A subclass may define the token as a property, so this is not a dict lookup.
                token = getattr(self, token_name)
                return None if token is None else self.convert_tokens_to_ids(token)
        elif key in special_tokens:
            token = special_tokens[key]
            if token is not None:
                return list(map(str, token)) if key == "additional_special_tokens" else str(token)
            if attributes.get("verbose") is False:  # Otherwise upstream logs the unset token.
                return None
        elif key not in attributes:
            raise AttributeError(f"{self.__class__.__name__} has no attribute {key}")
        return wrapped(self, key)

    return __getattr__
