"""With `return_tensors="np"`, an empty row among unpadded rows has a float dtype.

From 4.30.0, rows of different lengths become an object array with one array for each row. No
version of transformers fixes the dtype of the empty ones. The patch casts them to int64.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shim.core.call import Args, Call, HookWrapper, Kwargs, transform_result
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch
from shim.core.targets import add_predicate, target_tensor_conversion
from shim.patches.common.features import SEQUENCE_TYPES

from ._lists import cast_empty_to_int64, is_empty_list, is_token_column

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding


def _has_no_empty_numpy_rows(tensor_type: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the output is not NumPy's, or no column of several rows has an empty one."""
    if tensor_type != "np":
        return True
    for column in args[0].data.values():
        if type(column) in SEQUENCE_TYPES and len(column) > 1 and type(column[0]) in SEQUENCE_TYPES:
            for row in column:
                if type(row) is not list or not row:
                    return False
    return True


def _cast_empty_rows(call: Call) -> HookWrapper | None:
    if call.first_argument != "np" or call.get("prepend_batch_axis"):
        return None
    columns = call.args[0].data
    partly_empty_keys = [key for key, column in columns.items() if _is_partly_empty(column)]
    has_empty_input_ids = "input_ids" in partly_empty_keys
    token_keys = [key for key in partly_empty_keys if is_token_column(key, has_empty_input_ids)]

    def cast_rows(batch: BatchEncoding) -> BatchEncoding:
        for key in token_keys:
            if getattr(columns[key], "dtype", None) == "O":
                for index, row in enumerate(columns[key]):
                    columns[key][index] = cast_empty_to_int64(row)
        return batch

    return transform_result(call, cast_rows) if token_keys else None


def _is_partly_empty(column: Any) -> bool:
    """Return whether `column` is a list of lists, of which some but not all are empty."""
    is_nested = type(column) in SEQUENCE_TYPES and column and type(column[0]) in SEQUENCE_TYPES
    return bool(is_nested) and 0 < sum(map(is_empty_list, column)) < len(column)


PATCH = Patch(
    name="empty-arrays",
    summary="an empty row among unpadded NumPy rows is int64",
    targets=add_predicate(_has_no_empty_numpy_rows, *target_tensor_conversion(_cast_empty_rows)),
    reproducer='batch = tokenizer(["", "a"], add_special_tokens=False, return_tensors="np"); '
    'str(batch["input_ids"][0].dtype)',
    expected="int64",
    min_version="4.30.0",
    unpatched_outcome=WRONG_RESULT,
    changed_results="The empty row was float64, so concatenating the rows made every id a float. "
    "It is now int64.",
)
