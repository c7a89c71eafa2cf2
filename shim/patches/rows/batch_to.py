"""`BatchEncoding.to` mishandles columns that are not tensors.

Before 4.46 it raises on a column of strings, 4.46 drops that column, and from 4.47 a nested batch
stays on its device. Upstream fixed this in 4.54.0. The patch has the behaviour of that version: it
moves each value that has a `to` method, and keeps the other values.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Callable

from shim.core import libraries
from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import RAISES, WRONG_RESULT, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url
from shim.core.targets import BASE_MODULE
from shim.patches.common.features import get_tensor_type

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Feature


def _has_to_method(value: object) -> bool:
    return callable(getattr(type(value), "to", None))


def _is_immovable(value: object) -> bool:
    """Before 4.43, upstream calls `to` on every column."""
    return not _has_to_method(value)


def _is_immovable_and_not_none(value: object) -> bool:
    """From 4.43, upstream drops a column that is None. Programs may rely on that, so it stays."""
    return value is not None and not _has_to_method(value)


def _is_non_tensor(value: object) -> bool:
    """In 4.46, upstream drops every column that is not a tensor."""
    return value is not None and get_tensor_type(value) != "pt"


def _is_movable_non_tensor(value: object) -> bool:
    """From 4.47, upstream keeps every column, but moves only tensors."""
    return _has_to_method(value) and get_tensor_type(value) != "pt"


def _has_only_tensors(device: object, args: Args, kwargs: Kwargs) -> bool:
    tensor_class = libraries.torch and libraries.torch.Tensor
    for column in args[0].data.values():  # noqa: SIM110  A generator is slower than this loop.
        if type(column) is not tensor_class:
            return False
    return True


def _find_mishandled_columns(
    is_mishandled: Callable[[object], bool], unpatched_outcome: str, call: Call
) -> HookWrapper | None:
    torch = libraries.torch
    if not torch or not isinstance(call.first_argument, (str, int, torch.device)):
        return None
    mishandled = {key: value for key, value in call.args[0].data.items() if is_mishandled(value)}
    return HookWrapper(partial(_move_batch, mishandled, unpatched_outcome)) if mishandled else None


def _move_batch(
    mishandled: Feature, unpatched_outcome: str, call_next: CallNext, call: Call
) -> BatchEncoding:
    """Pass upstream a copy of the batch without the `mishandled` columns, and then add those."""
    batch = call.args[0]
    original_columns = batch.data
    other_columns = {key: value for key, value in original_columns.items() if key not in mishandled}
    partial_batch = object.__new__(type(batch))
    vars(partial_batch).update(vars(batch), data=other_columns)
    moved_columns = call_next(call.replace(self=partial_batch)).data
    to_kwargs = {"device": call.first_argument, **call.kwargs}
    for key, value in mishandled.items():
        moved_columns[key] = value.to(**to_kwargs) if _has_to_method(value) else value
    batch.data = {key: moved_columns[key] for key in original_columns if key in moved_columns}
    increment_counter(PATCH.name, unpatched_outcome)
    return batch


def _target_to_method(
    is_mishandled: Callable[[object], bool],
    unpatched_outcome: str,
    *,
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
) -> Target:
    return Target(
        BASE_MODULE,
        "BatchEncoding.to",
        partial(_find_mishandled_columns, is_mishandled, unpatched_outcome),
        "device",
        min_version=min_version,
        max_version_exclusive=max_version_exclusive,
        skip_if=_has_only_tensors,
    )


PATCH = Patch(
    name="batch-to",
    summary="BatchEncoding.to keeps columns of strings, and moves nested batches",
    targets=(
        _target_to_method(_is_immovable, RAISES, max_version_exclusive="4.43.0"),
        _target_to_method(
            _is_immovable_and_not_none, RAISES, min_version="4.43.0", max_version_exclusive="4.46.0"
        ),
        _target_to_method(
            _is_non_tensor, WRONG_RESULT, min_version="4.46.0", max_version_exclusive="4.47.0"
        ),
        _target_to_method(_is_movable_non_tensor, WRONG_RESULT, min_version="4.47.0"),
    ),
    reproducer='inner = BatchEncoding({"x": torch.ones(1)}); '
    'batch = BatchEncoding({"uid": ["u1"], "inner": inner}).to("meta"); '
    'list(batch), inner["x"].device.type',
    expected=(["uid", "inner"], "meta"),
    fixed_in="4.54.0",
    error_patterns=(
        ErrorPattern(
            "AttributeError: '...' object has no attribute 'to'",
            ("to",),
            only_if="the batch is a BatchEncoding",
        ),
    ),
    changed_results="4.46 dropped the columns that are not tensors, and from 4.47 a nested batch "
    "stayed on its device. Those columns are now kept, and the nested batch is moved.",
    upstream_issue=get_issue_url(8834),
)
