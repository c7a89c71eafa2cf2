"""On all versions, `pad` pads each row as a list, and converts the lists one integer at a time.

This patch writes the rows directly into the array or tensor. It replaces `pad` and `_pad`, so any
call whose result it cannot guarantee goes to the wrapped function unchanged.
"""

from __future__ import annotations

from functools import partial

from shim.core.call import Call, ReturnValue
from shim.core.counters import SLOWER
from shim.core.patch import Patch, Target
from shim.core.targets import BASE_MODULE, COLLATOR_MODULE, qualify_names, target_tokenizer
from shim.patches.common.padding import has_base_pad_helpers
from shim.patches.rows import untouched_rows
from shim.patches.speed._batch_encoding import create_batch_encoding
from shim.patches.speed._fallback import FALLBACK_ERRORS

from . import warning_flag
from .batch import pad_batch
from .options import UpstreamBehavior, read_options
from .single_feature import is_mask_only_call, pad_single_feature


def _pad_inputs(upstream: UpstreamBehavior, call: Call) -> ReturnValue | None:
    if not call.wraps_upstream or not has_base_pad_helpers(call.args[0]):
        return None
    inputs, batch_class = call.first_argument, call.module.BatchEncoding
    if type(inputs) is batch_class:
        inputs = inputs.data

    if type(inputs) is dict and untouched_rows.is_enabled and is_mask_only_call(call, inputs):
        mask = [1] * len(inputs["input_ids"])
        return ReturnValue(create_batch_encoding(batch_class, {**inputs, "attention_mask": mask}))

    # Nothing in this block has a side effect, so upstream can still run after an error.
    try:
        options = read_options(call, upstream)
        input_ids = inputs[options.main_input_name] if type(inputs) is dict else ()
        is_single_feature = type(input_ids) is list and type(input_ids[0]) is int
        if is_single_feature:
            padded = pad_single_feature(inputs, len(input_ids), options)
            pending_tensor_type = options.return_tensors
        else:
            padded, pending_tensor_type = pad_batch(call, options, upstream)
    except FALLBACK_ERRORS:
        return None

    if options.max_length is not None and options.padding != "max_length":
        options.warn_about_ignored_max_length()
    if padded is inputs:
        padded = inputs.copy()
    elif is_single_feature:
        # Upstream pads the caller's feature in place, unless untouched-rows prevents it.
        if untouched_rows.is_enabled:
            untouched_rows.count_prevented_mutation(call)
        else:
            inputs.update(padded)
    batch = create_batch_encoding(batch_class, padded)
    if pending_tensor_type is not None:
        batch = batch.convert_to_tensors(pending_tensor_type)
    return ReturnValue(batch)


def _target_base_pad(
    upstream: UpstreamBehavior, *, min_version: str, max_version_exclusive: str | None = None
) -> Target:
    return target_tokenizer(
        "pad",
        partial(_pad_inputs, upstream),
        first_parameter="encoded_inputs",
        min_version=min_version,
        max_version_exclusive=max_version_exclusive,
    )


PATCH = Patch(
    name="fast-pad",
    summary="pad writes rows directly into the tensor",
    targets=(
        _target_base_pad(UpstreamBehavior(), min_version="3.0.0", max_version_exclusive="4.22.0"),
        _target_base_pad(
            UpstreamBehavior(warns_for_fast_tokenizers=True),
            min_version="4.22.0",
            max_version_exclusive="4.55.0",
        ),
        _target_base_pad(
            UpstreamBehavior(warns_for_fast_tokenizers=True, accepts_tensordicts=False),
            min_version="4.55.0",
            max_version_exclusive="5.0.0",
        ),
        _target_base_pad(UpstreamBehavior(), min_version="5.0.0"),
        warning_flag.TARGET,
    ),
    reproducer='rows = [{"input_ids": [9, 8]}, {"input_ids": [7]}]; tokenizer.pad(rows); '
    'tokenizer.pad(rows, return_tensors="np")["input_ids"].tolist()',
    expected=[[9, 8], [7, 0]],
    unpatched_outcome=SLOWER,
    includes=("untouched-rows",),
    reimplements=(
        *qualify_names(
            BASE_MODULE,
            ("pad", "_pad", "_get_padding_truncation_strategies"),
            "PreTrainedTokenizerBase",
        ),
        *qualify_names(BASE_MODULE, ("__init__", "convert_to_tensors"), "BatchEncoding"),
        *qualify_names(COLLATOR_MODULE, (warning_flag.FUNCTION_NAME,)),
        *qualify_names("transformers.utils.generic", ("to_py_obj",)),
    ),
)
