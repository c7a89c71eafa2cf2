"""`BatchEncoding.convert_to_tensors` converts nested lists one integer at a time, on all versions.

This patch converts each large, rectangular column of numbers in bulk, and passes smaller ones
directly to torch or NumPy. The wrapped function converts any remaining columns.
"""

from __future__ import annotations

from functools import partial
from itertools import dropwhile
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper, ReturnValue
from shim.core.counters import SLOWER
from shim.core.patch import Patch
from shim.core.targets import BASE_MODULE, qualify_names, target_tensor_conversion
from shim.patches.common.features import get_tensor_type

from ._fallback import FALLBACK_ERRORS
from ._list_conversion import convert_list

if TYPE_CHECKING:
    from shim.patches.common.types import Array

MIN_TORCH_ELEMENTS = 64  # fast-encode converts a single row with fewer tokens itself.


def _convert_columns(call: Call) -> ReturnValue | HookWrapper | None:
    batch, tensor_type = call.args[0], call.first_argument
    if type(batch) is not call.module.BatchEncoding or tensor_type not in ("pt", "np"):
        return None
    if not call.wraps_upstream or not call.has_valid_arguments() or call.get("prepend_batch_axis"):
        return None
    arrays, is_complete = {}, True
    for key, column in batch.data.items():
        if type(column) is list:
            try:
                arrays[key] = convert_list(column, tensor_type, may_warn=is_complete)
            except FALLBACK_ERRORS:
                is_complete = False
        elif get_tensor_type(column) != tensor_type:
            is_complete = False
    if not arrays:
        return None
    if not is_complete:
        return HookWrapper(partial(_convert_remaining_columns, arrays), is_counted=True)
    batch.data.update(arrays)
    return ReturnValue(batch)


def _convert_remaining_columns(arrays: dict[str, Array], call_next: CallNext, call: Call) -> object:
    """Store `arrays` in the batch, and let the wrapped function convert the other columns."""
    columns, tensor_type = call.args[0].data, call.first_argument
    original_columns = columns.copy()
    columns.update(arrays)

    def is_converted(key: str) -> bool:
        return bool(get_tensor_type(columns[key]) == tensor_type)

    try:
        return call_next(call)
    except BaseException:
        # Upstream stops at the first column that fails, so the later columns must be lists again.
        for key in dropwhile(is_converted, list(columns)):
            if key in arrays:
                columns[key] = original_columns[key]
        raise


PATCH = Patch(
    name="fast-tensors",
    summary="BatchEncoding converts lists to tensors in bulk",
    targets=target_tensor_conversion(_convert_columns)[:1],
    reproducer='int(BatchEncoding({"ids": [list(range(300))] * 2}, tensor_type="np")["ids"].sum())',
    expected=89700,
    unpatched_outcome=SLOWER,
    reimplements=qualify_names(BASE_MODULE, ("convert_to_tensors",), "BatchEncoding"),
)
