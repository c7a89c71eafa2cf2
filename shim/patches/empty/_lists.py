"""Detects empty lists, for which torch and NumPy infer a float dtype, and builds empty batches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable

from shim.core.call import Args, Call, HookWrapper, Kwargs, transform_result
from shim.patches.common.features import SEQUENCE_TYPES

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Feature

_TOKEN_KEYS = "attention_mask", "special_tokens_mask", "offset_mapping"
_TOKEN_KEY_SUFFIXES = "_ids", "_attention_mask"


def is_empty_list(value: object) -> bool:
    """Return whether `value` is a list or a tuple of length 0."""
    return type(value) in SEQUENCE_TYPES and not value


def is_deeply_empty(value: Any) -> bool:
    """Return whether `value` is an empty list, or nested lists with no other elements."""
    return type(value) in SEQUENCE_TYPES and all(map(is_deeply_empty, value))


def is_every_value_filled(values: Iterable[Any]) -> bool:
    """Return True only if no value is deeply empty. This reads only the first elements."""
    for value in values:
        while type(value) in SEQUENCE_TYPES:
            if not value:
                return False
            value = value[0]
    return True


def is_token_column(key: object, has_empty_input_ids: bool) -> bool:
    """Return whether the column `key` has integers for each token, and so must be int64.

    Empty labels are per-token only if the `input_ids` are empty too.
    """
    if key in ("labels", "label_ids"):
        return has_empty_input_ids
    return key in _TOKEN_KEYS or (isinstance(key, str) and key.endswith(_TOKEN_KEY_SUFFIXES))


def find_empty_token_keys(fields: Feature) -> list[str]:
    empty_keys = [key for key, value in fields.items() if is_deeply_empty(value)]
    return [key for key in empty_keys if is_token_column(key, "input_ids" in empty_keys)]


def cast_empty_to_int64(value: Any) -> object:
    """Cast an empty float tensor or array to int64. Return any other value unchanged."""
    if 0 not in getattr(value, "shape", ()) or "float" not in str(value.dtype):
        return value
    if hasattr(value, "long"):
        return value.long()
    return value.astype("int64") if type(value).__module__ == "numpy" else value


def has_no_empty_columns(tensor_type: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether `cast_empty_columns` can skip this call."""
    return is_every_value_filled(args[0].data.values())


def cast_empty_columns(call: Call) -> HookWrapper | None:
    """Make `convert_to_tensors` return int64 for the token columns that are empty lists."""
    columns = call.args[0].data
    empty_keys = find_empty_token_keys(columns)
    if not empty_keys or call.first_argument not in ("pt", "np"):
        return None
    # Upstream reads `column[0]`, so `[]` is converted as `[[]]`, and that axis is then removed.
    gains_batch_axis = call.get("prepend_batch_axis")
    nested_keys = [key for key in empty_keys if not columns[key] and not gains_batch_axis]
    columns.update((key, [[]]) for key in nested_keys)

    def cast_columns(batch: BatchEncoding) -> BatchEncoding:
        for key in empty_keys:
            array = columns[key][0] if key in nested_keys else columns[key]
            columns[key] = cast_empty_to_int64(array)
        return batch

    return transform_result(call, cast_columns)


def slice_batch(batch: BatchEncoding, row_count: int, token_count: int | None) -> BatchEncoding:
    """Slice each column in place to `row_count` rows and `token_count` tokens (None for all)."""
    for key, column in batch.items():
        if getattr(column, "ndim", 0) > 1:
            batch[key] = column[:row_count, :token_count]
        elif column is not None:
            batch[key] = column[:row_count]
    return batch
