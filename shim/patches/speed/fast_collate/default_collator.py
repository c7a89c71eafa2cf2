"""The fast path of `default_data_collator`, which stacks rows of equal length without padding."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core import libraries
from shim.core.call import Call, HookWrapper, ReturnValue, transform_result
from shim.core.targets import target_default_collator
from shim.patches.common.features import SCALAR_TYPES, get_collator_tensor_type
from shim.patches.speed._fallback import UnsupportedInputError
from shim.patches.speed._list_conversion import convert_list

from .guards import add_fallback, get_feature_dicts

if TYPE_CHECKING:
    from shim.patches.common.types import Array, Column, Features

    Batch = dict[str, Array]

_LABEL_KEYS = "label", "label_ids"  # Upstream renames either key to "labels", and puts it first.


def _collate_features(torch_converter: str | None, call: Call) -> ReturnValue | HookWrapper | None:
    """Stack the supported columns, and pass any others to the wrapped function.

    `torch_converter` names the torch function that this version applies to stacked NumPy arrays.
    """
    features = get_feature_dicts(call.first_argument)
    return_tensors, first_feature = get_collator_tensor_type(call), features[0]
    has_label = first_feature.get("label") is not None
    has_label_ids = first_feature.get("label_ids") is not None
    if (has_label or has_label_ids) and "labels" in first_feature:
        return None

    batch: Batch = {}
    has_remaining_columns = False
    for key, value in first_feature.items():
        if value is None or (type(value) is str and key not in _LABEL_KEYS):
            continue  # Upstream drops these columns.
        column = [feature[key] for feature in features]
        try:
            if key not in _LABEL_KEYS:
                may_warn = not has_remaining_columns
                batch[key] = _stack_column(column, return_tensors, torch_converter, may_warn)
            elif has_label and has_label_ids:
                has_remaining_columns = True
            else:
                stack_labels = _stack_scalar_labels if has_label else _stack_label_ids
                batch = {"labels": stack_labels(column, return_tensors), **batch}
        except UnsupportedInputError:
            has_remaining_columns = True

    if not batch:
        return None
    if not has_remaining_columns:
        return ReturnValue(batch)
    return _collate_remaining_columns(call, features, batch, has_label or has_label_ids)


def _collate_remaining_columns(
    call: Call, features: Features, batch: Batch, renames_labels: bool
) -> HookWrapper:
    """Let the wrapped function collate the columns that `batch` lacks, and merge the results."""
    first_feature = features[0]
    stacked_keys = [*batch, *_LABEL_KEYS] if renames_labels and "labels" in batch else batch
    # Upstream skips each column whose value in the first feature is None.
    skipped_columns = dict.fromkeys(key for key in stacked_keys if key in first_feature)
    remaining_features = [{**first_feature, **skipped_columns}, *features[1:]]
    key_order = ["labels", *first_feature] if renames_labels else first_feature

    def merge_batches(remaining_batch: Batch) -> Batch:
        batch.update(remaining_batch)
        return {key: batch[key] for key in key_order if key in batch}

    return transform_result(call.with_first_argument(remaining_features), merge_batches)


# These functions raise `UnsupportedInputError` for a column that upstream has to collate.


def _stack_scalar_labels(labels: Column, return_tensors: str) -> Array:
    """Stack labels that are all integers, or that start with a float, which selects float32."""
    library = libraries.torch if return_tensors == "pt" else libraries.numpy
    create_array = library.tensor if return_tensors == "pt" else library.array
    label_types = set(map(type, labels))
    if label_types == {int}:
        return create_array(labels, dtype=library.int64)
    if type(labels[0]) is float and label_types <= SCALAR_TYPES:
        return create_array(labels, dtype=library.float32)
    raise UnsupportedInputError


def _stack_label_ids(rows: Column, return_tensors: str) -> Array:
    """Stack lists that start with an integer, which selects int64, unless that truncates any."""
    library = libraries.torch if return_tensors == "pt" else libraries.numpy
    if type(rows[0]) is not list or not rows[0] or type(rows[0][0]) is not int:
        raise UnsupportedInputError
    stacked = convert_list(rows, return_tensors)
    if stacked.dtype != library.int64:
        raise UnsupportedInputError
    return stacked


def _stack_column(
    column: Column, return_tensors: str, torch_converter: str | None, may_warn: bool
) -> Array:
    value_type, torch = type(column[0]), libraries.torch
    if return_tensors == "pt" and value_type is torch.Tensor:
        return torch.stack(column)
    if value_type is not libraries.numpy.ndarray:
        return convert_list(column, return_tensors, may_warn)

    is_uniform = len({(type(row), row.shape, row.dtype) for row in column}) == 1
    is_numeric_vector = column[0].ndim == 1 and column[0].dtype.kind in "iuf"
    if not (torch_converter and is_uniform and is_numeric_vector):
        raise UnsupportedInputError
    stacked = libraries.numpy.array(column)
    return getattr(torch, torch_converter)(stacked) if return_tensors == "pt" else stacked


TARGETS = (
    # Before 4.24.0, upstream passes a list of arrays to `torch.tensor`, which emits a warning.
    *target_default_collator(
        add_fallback(partial(_collate_features, None)), max_version_exclusive="4.24.0"
    ),
    *target_default_collator(
        add_fallback(partial(_collate_features, "tensor")),
        min_version="4.24.0",
        max_version_exclusive="4.45.0",
    ),
    *target_default_collator(
        add_fallback(partial(_collate_features, "from_numpy")), min_version="4.45.0"
    ),
)
