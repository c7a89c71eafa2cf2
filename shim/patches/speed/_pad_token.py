"""Reads the id of a tokenizer's padding token without side effects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._fallback import UnsupportedInputError

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer


def get_pad_token_id(tokenizer: Tokenizer) -> int:
    """Return `pad_token_id`, or raise one of `FALLBACK_ERRORS` if it is unset or invalid."""
    # Reading an unset `pad_token_id` logs an error, so check the underlying attribute first. Older
    # versions store the token in `_pad_token`, and newer ones in `_special_tokens_map`.
    attributes = tokenizer.__dict__
    if not (attributes.get("_pad_token") or attributes["_special_tokens_map"]["pad_token"]):
        raise UnsupportedInputError
    pad_token_id = tokenizer.pad_token_id
    if type(pad_token_id) is not int or pad_token_id < 0:
        raise UnsupportedInputError
    return pad_token_id
