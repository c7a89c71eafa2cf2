"""Detects and pads the columns and overrides that the base class's `_pad` does not handle."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Args, Kwargs, Predicate
from shim.patches.common.features import convert_to_lists
from shim.patches.common.padding import has_base_row_padding, pad_rows

if TYPE_CHECKING:
    from shim.patches.common.types import Column


def has_no_pad_override(encoded_inputs: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether a hook that acts only on an override of `_pad` can skip this call to `pad`."""
    return has_base_row_padding(args[0])


def create_missing_key_predicate(key: str) -> Predicate:
    """Return a predicate for `pad` that is true if the batch or its first feature lacks `key`."""

    def is_key_missing(encoded_inputs: object, args: Args, kwargs: Kwargs) -> bool:
        if type(encoded_inputs) is list and encoded_inputs:
            encoded_inputs = encoded_inputs[0]
        return type(encoded_inputs) is dict and key not in encoded_inputs

    return is_key_missing


def pad_column(column: Column, pad_value: object, padded_length: int, padding_side: str) -> Column:
    """Convert each row of `column` to a list, and pad those shorter than `padded_length`."""
    pad_counts = [padded_length - len(row) for row in column]
    return pad_rows(convert_to_lists(column), pad_value, pad_counts, padding_side)
