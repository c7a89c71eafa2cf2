"""Processors and the default collator convert empty lists of token ids to float tensors.

No version of transformers fixes this. They also convert images and audio, so the patch casts only
the token columns to int64.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core import libraries
from shim.core.call import Args, Call, Kwargs
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch
from shim.core.targets import add_predicate, target_default_collator, target_tensor_conversion
from shim.patches.common.features import (
    convert_to_lists,
    get_collator_tensor_type,
    get_first_fields,
    get_shape,
    get_tensor_type,
    map_columns,
    read_columns,
    replace_columns,
)

from ._lists import (
    cast_empty_columns,
    find_empty_token_keys,
    has_no_empty_columns,
    is_deeply_empty,
    is_every_value_filled,
)

if TYPE_CHECKING:
    from shim.patches.common.types import Array, Column


def _has_no_empty_fields(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the first feature is a dict with no empty list and no `label_ids`."""
    if type(features) is not list or not features or type(features[0]) is not dict:
        return False
    return "label_ids" not in features[0] and is_every_value_filled(features[0].values())


def _convert_empty_fields(call: Call) -> Call | None:
    """Pass the default collator empty int64 arrays, whose dtype it keeps, for empty lists."""
    features, return_tensors = call.first_argument, get_collator_tensor_type(call)
    first_fields = get_first_fields(features)
    empty_keys, label_ids = find_empty_token_keys(first_fields), first_fields.get("label_ids")
    if get_shape(label_ids) == (0,) and get_tensor_type(label_ids) != return_tensors:
        empty_keys.append("label_ids")  # Upstream would read `label_ids[0]` to choose a dtype.
    columns = map_columns(read_columns(features, empty_keys), convert_to_lists)
    if not columns or not all(map(is_deeply_empty, columns.values())):
        return None
    int64_columns = map_columns(columns, partial(_create_int64_array, return_tensors))
    return call.with_first_argument(replace_columns(features, int64_columns))


def _create_int64_array(return_tensors: str, values: Column) -> Array:
    if return_tensors == "np":
        return libraries.numpy.array(values, dtype="int64")
    torch = libraries.torch
    if torch is None:  # The collator itself is about to import torch for the first time.
        import torch  # type: ignore[no-redef]
    return torch.tensor(values, dtype=torch.int64)


_, _BATCH_FEATURE_TARGET = target_tensor_conversion(cast_empty_columns)

PATCH = Patch(
    name="empty-features",
    summary="processors and the default collator return int64 for empty token ids",
    targets=(
        *add_predicate(has_no_empty_columns, _BATCH_FEATURE_TARGET),
        *add_predicate(_has_no_empty_fields, *target_default_collator(_convert_empty_fields)),
    ),
    reproducer='str(default_data_collator([{"input_ids": []}], "np")["input_ids"].dtype)',
    expected="int64",
    unpatched_outcome=WRONG_RESULT,
    changed_results="Empty ids and masks, and the labels of empty ids, had a float dtype. They are "
    "now int64.",
)
