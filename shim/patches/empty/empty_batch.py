"""`pad` and a tokenizer's call raise on an empty batch, because they read its first element.

No version of transformers fixes this. The patch converts one placeholder row and then slices it
off, so the result has the keys, the dtypes and the class of a non-empty batch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Args, Call, HookWrapper, Kwargs, ReturnValue, transform_result
from shim.core.patch import MIN_SUPPORTED_VERSION, ErrorPattern, Patch
from shim.core.targets import add_predicate, target_pad, target_tokenizer
from shim.patches.common.features import SEQUENCE_TYPES
from shim.patches.common.padding import (
    get_call_padded_length,
    get_main_input_name,
    is_attention_mask_requested,
)
from shim.patches.common.texts import TEXT_PARAMETERS

from ._lists import is_empty_list, slice_batch

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding


def _is_nonempty_input(argument: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the first argument is present, and is not an empty list or tuple."""
    return bool(argument) if type(argument) in SEQUENCE_TYPES else argument is not None


def _pad_empty_batch(call: Call) -> ReturnValue | None:
    """Build the result without calling `pad`, which raises if the tokenizer has no pad token."""
    if not is_empty_list(call.first_argument):
        return None
    padded_length = get_call_padded_length(call, longest_length=0) or 0
    keys = [get_main_input_name(call.args[0])]
    if is_attention_mask_requested(call):
        keys.append("attention_mask")
    # The extra token makes the dtype int64 even if `padded_length` is 0.
    placeholder = {key: [[0] * (padded_length + 1)] for key in keys}
    batch = call.module.BatchEncoding(placeholder, tensor_type=call.get("return_tensors"))
    return ReturnValue(slice_batch(batch, row_count=0, token_count=padded_length))


def _encode_empty_batch(call: Call) -> HookWrapper | None:
    first_texts = call.get("text_target") if call.first_argument is None else call.first_argument
    if not is_empty_list(first_texts):
        return None
    is_split_into_words = call.get("is_split_into_words")
    if is_split_into_words and call.first_parameter == "text":
        return None  # The empty list is then one text that has no words.
    parameter_names = [name for name in TEXT_PARAMETERS if call.get(name) is not None]
    if not all(is_empty_list(call.get(name)) for name in parameter_names):
        return None  # Upstream reports the different batch sizes.

    def remove_placeholder(batch: BatchEncoding) -> BatchEncoding:
        if batch.encodings:
            batch.encodings.clear()
        token_count = None if call.get("padding") == "max_length" else 0
        return slice_batch(batch, row_count=0, token_count=token_count)

    placeholders = {name: [["a"]] if is_split_into_words else [""] for name in parameter_names}
    return transform_result(call.replace(**placeholders), remove_placeholder)


PATCH = Patch(
    name="empty-batch",
    summary="an empty list of features or texts returns an empty batch",
    targets=add_predicate(
        _is_nonempty_input,
        *target_pad(_pad_empty_batch),
        target_tokenizer("__call__", _encode_empty_batch, min_version=MIN_SUPPORTED_VERSION),
        target_tokenizer(
            "batch_encode_plus",
            _encode_empty_batch,
            min_version=MIN_SUPPORTED_VERSION,
            max_version_exclusive="5.0.0",
        ),
    ),
    reproducer='tokenizer.pad([])["input_ids"]',
    expected=[],
    min_version="3.0.0",
    error_patterns=(
        ErrorPattern(
            "IndexError: list index out of range", ("pad", "_encode_plus", "_batch_encode_plus")
        ),
        ErrorPattern(
            "AttributeError: 'list' object has no attribute 'keys'",
            ("pad",),
            only_if="the list of features is empty",
        ),
        ErrorPattern("ValueError: You should supply an encoding...but you provided []"),
    ),
)
