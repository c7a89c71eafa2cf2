"""Converts the columns that upstream fails to stack because of the type of their first value."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core import libraries
from shim.core.call import Args, Call, Kwargs
from shim.core.patch import Target
from shim.core.targets import (
    COLLATOR_MODULE,
    add_predicate,
    target_collate_batch,
    target_default_collator,
    target_tensor_conversion,
)
from shim.patches.common.features import (
    BUILTIN_VALUE_TYPES,
    LABEL_KEYS,
    SEQUENCE_TYPES,
    convert_to_lists,
    get_collator_tensor_type,
    get_tensor_type,
    is_ragged,
    is_sequence,
    read_columns,
    replace_columns_with_lists,
)

if TYPE_CHECKING:
    from shim.patches.common.types import Column

# Before this version, `np.array` converts a list that has any tensor to an array of objects.
_NUMPY_WITH_TENSOR_LISTS = "1.24"


def is_rejected_by_constructor(column: Column, return_tensors: str) -> bool:
    """Return whether `torch.tensor` or `np.array` fails on `column`, although it is not ragged."""
    if return_tensors == "pt":
        first_value = column[0]
        tensor_type = get_tensor_type(first_value)
        if tensor_type == "pt":
            is_rejected = first_value.numel() > 1
        else:
            is_rejected = tensor_type == "np" and first_value.ndim == 0
    else:
        is_rejected = libraries.numpy.__version__ < _NUMPY_WITH_TENSOR_LISTS and any(
            get_tensor_type(value) == "pt" and value.ndim for value in column
        )
    return is_rejected and not is_ragged(column)


def _has_only_builtin_values(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the first feature, or each on old NumPy, is a dict of built-in values."""
    if type(features) is not list:
        return False
    for feature in features:
        if type(feature) is not dict:
            return False
        for value in feature.values():
            if type(value) not in BUILTIN_VALUE_TYPES:
                return False
        if libraries.numpy.__version__ >= _NUMPY_WITH_TENSOR_LISTS:
            break
    return True


def _convert_array_columns(call: Call, stacks_numpy_arrays: bool) -> Call | None:
    """The default collator stacks a column by its first value's type, and `label` as a scalar."""
    return_tensors, affected = get_collator_tensor_type(call), {}
    for key, column in read_columns(call.first_argument).items():
        tensor_type = get_tensor_type(column[0])
        if tensor_type != return_tensors:
            is_label = key in ("label", "label_ids")
            is_stacked = stacks_numpy_arrays and tensor_type == "np" and not is_label
            is_affected = not is_stacked and is_rejected_by_constructor(column, return_tensors)
        elif key == "label":
            is_affected = len(column[0].reshape(-1)) > 1 and not is_ragged(column)
        else:
            is_mixed = tensor_type == "pt" and set(map(get_tensor_type, column)) != {"pt"}
            is_affected = is_mixed and not is_ragged(column)
        if is_affected:
            affected[key] = column
    return replace_columns_with_lists(call, affected)


def _convert_choice_labels(call: Call) -> Call | None:
    """The multiple-choice collator passes the labels to `torch.tensor`."""
    affected = {
        key: column
        for key, column in read_columns(call.first_argument, LABEL_KEYS).items()
        if is_rejected_by_constructor(column, "pt")
    }
    return replace_columns_with_lists(call, affected)


def _convert_mixed_rows(call: Call) -> Call | None:
    """The language-model collators assume that every row of ids has the type of the first."""
    rows, return_tensors = call.first_argument, get_collator_tensor_type(call)
    if type(rows) not in SEQUENCE_TYPES or not rows or not all(map(is_sequence, rows)):
        return None
    tensor_types = list(map(get_tensor_type, rows))
    is_converted_upstream = tensor_types[0] is None or (
        tensor_types[0] == "np" and return_tensors == "pt"
    )
    if is_converted_upstream or set(tensor_types) == {return_tensors}:
        return None
    needs_padding = is_ragged(rows) or len(rows[0]) % (call.get("pad_to_multiple_of") or 1)
    if return_tensors == "np" and not needs_padding:
        return None
    return call.with_first_argument(convert_to_lists(rows))


def _has_no_tensor_lists(tensor_type: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether no column of the batch is a list that starts with a tensor or a 0-d array."""
    for column in args[0].data.values():
        if type(column) in SEQUENCE_TYPES and column and type(column[0]) not in BUILTIN_VALUE_TYPES:
            first_value = column[0]
            if type(first_value) is not libraries.numpy.ndarray or not first_value.ndim:
                return False
    return True


def _stack_tensor_lists(call: Call, rejects_0d_arrays_for: tuple[str, ...]) -> Call | None:
    """Prepare the batch in place for `convert_to_tensors`.

    Tensors on one device are stacked, which keeps their dtype and gradient, and other values become
    lists. For the tensor types in `rejects_0d_arrays_for`, upstream calls `len` on a 0-d array.
    """
    columns, return_tensors, converted = call.args[0].data, call.first_argument, {}
    if return_tensors not in ("pt", "np") or call.get("prepend_batch_axis"):
        return None
    for key, column in columns.items():
        tensor_type = type(column) in SEQUENCE_TYPES and column and get_tensor_type(column[0])
        if tensor_type == "np":
            is_affected = return_tensors in rejects_0d_arrays_for and column[0].ndim == 0
        else:
            is_affected = tensor_type == "pt" and is_rejected_by_constructor(column, return_tensors)
        if is_affected:
            can_stack = return_tensors == "pt" and _is_on_one_device(column)
            converted[key] = (libraries.torch.stack if can_stack else convert_to_lists)(column)
    columns.update(converted)
    return call if converted else None


def _is_on_one_device(column: Column) -> bool:
    """Return whether all values in `column` are torch tensors on the same device."""
    if set(map(get_tensor_type, column)) != {"pt"}:
        return False
    return len({tensor.device for tensor in column}) == 1


TARGETS = (
    *add_predicate(
        _has_no_tensor_lists,
        *target_tensor_conversion(
            partial(_stack_tensor_lists, rejects_0d_arrays_for=("pt",)),
            max_version_exclusive="4.30.0",
        ),
        *target_tensor_conversion(
            partial(_stack_tensor_lists, rejects_0d_arrays_for=("pt", "np")),
            min_version="4.30.0",
            max_version_exclusive="4.32.0",
        ),
        *target_tensor_conversion(
            partial(_stack_tensor_lists, rejects_0d_arrays_for=("np",)),
            min_version="4.32.0",
            max_version_exclusive="5.0.0",
        ),
        # From 5.0, only `BatchEncoding` has the bug.
        target_tensor_conversion(
            partial(_stack_tensor_lists, rejects_0d_arrays_for=("np",)), min_version="5.0.0"
        )[0],
    ),
    *add_predicate(
        _has_only_builtin_values,
        *target_default_collator(
            partial(_convert_array_columns, stacks_numpy_arrays=False),
            max_version_exclusive="4.24.0",
        ),
        *target_default_collator(
            partial(_convert_array_columns, stacks_numpy_arrays=True), min_version="4.24.0"
        ),
    ),
    *target_collate_batch(_convert_mixed_rows),
    Target(
        COLLATOR_MODULE,
        "DataCollatorForMultipleChoice.torch_call",
        _convert_choice_labels,
        "examples",
        min_version="4.49.0",
    ),
)
