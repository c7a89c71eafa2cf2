"""A fast tokenizer's `encode_plus` raises `IndexError` on whitespace-only text, before 2.9.0.

`batch_encode_plus` removes the batch axis from a batch of one text, and `encode_plus` then indexes
the empty list of ids. Like upstream's fix in 2.9.0, the patch keeps the batch axis.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding


def _wrap_batch_encode(call: Call) -> HookWrapper:
    return HookWrapper(_restore_batch_axis)


def _restore_batch_axis(call_next: CallNext, call: Call) -> BatchEncoding:
    batch = call_next(call)
    ids = batch["input_ids"]
    if isinstance(ids, list) and not (ids and isinstance(ids[0], list)):
        # Upstream does not remove the batch axis from `overflow_to_sample_mapping`.
        for key in batch.keys() - {"overflow_to_sample_mapping"}:
            batch[key] = [batch[key]]
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


PATCH = Patch(
    name="whitespace-text",
    summary="whitespace-only text encodes to empty lists, and a batch of one keeps its batch axis",
    targets=(
        Target(
            "transformers.tokenization_utils",
            "PreTrainedTokenizerFast.batch_encode_plus",
            _wrap_batch_encode,
        ),
    ),
    reproducer='tokenizer(" ", add_special_tokens=False)["input_ids"]',
    reproducer_before_v3='tokenizer.encode_plus(" ", add_special_tokens=False)["input_ids"]',
    expected=[],
    min_version="2.5.0",
    fixed_in="2.9.0",
    error_patterns=(ErrorPattern("IndexError: list index out of range", ("encode_plus",)),),
    changed_results="For one text, `batch_encode_plus` returned a flat list of ids. It now returns "
    "a list with one row.",
    upstream_issue=get_issue_url(3091),
)
