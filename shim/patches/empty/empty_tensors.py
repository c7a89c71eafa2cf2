"""A text with no tokens is encoded as a float tensor, the default dtype for an empty list.

Upstream fixed this in 4.57.0. The patch casts the empty token columns to int64.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url
from shim.core.targets import add_predicate, target_tensor_conversion

from ._lists import cast_empty_columns, cast_empty_to_int64, has_no_empty_columns

if TYPE_CHECKING:
    from shim.patches.common.types import Feature


def _wrap_encode_method(call: Call) -> HookWrapper:
    """Before 3.0 there is no `convert_to_tensors`: each encode method converts its own result."""
    return HookWrapper(_cast_result)


def _cast_result(call_next: CallNext, call: Call) -> Feature:
    batch: Feature = call_next(call)
    cast_columns = {key: cast_empty_to_int64(column) for key, column in batch.items()}
    if any(cast_columns[key] is not column for key, column in batch.items()):
        batch.update(cast_columns)
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


_BATCH_ENCODING_TARGET, _ = target_tensor_conversion(cast_empty_columns)

PATCH = Patch(
    name="empty-tensors",
    summary="a text with no tokens is encoded as int64 tensors",
    targets=(
        *add_predicate(has_no_empty_columns, _BATCH_ENCODING_TARGET),
        *(
            Target(
                "transformers.tokenization_utils",
                f"PreTrainedTokenizer*.{method}",
                _wrap_encode_method,
                max_version_exclusive="3.0.0",
            )
            for method in ("encode_plus", "batch_encode_plus")
        ),
    ),
    reproducer='str(tokenizer.encode("", add_special_tokens=False, return_tensors="np").dtype)',
    reproducer_before_v3="ids = tokenizer.encode("
    '" ", add_special_tokens=False, return_tensors="pt"); str(ids.numpy().dtype)',
    expected="int64",
    min_version="2.5.0",
    fixed_in="4.57.0",
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern(
            "'indices' to have one of the following scalar types: Long, Int; but got",
            only_if="a text was encoded to zero tokens",
        ),
    ),
    changed_results="Ids and masks that were converted from empty lists had a float dtype. They "
    "are now int64.",
    upstream_issue=get_issue_url(38417),
)
