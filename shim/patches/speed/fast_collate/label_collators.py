"""The fast path of the Seq2Seq and token classification collators, which pad labels themselves.

The hook pads the labels in bulk, passes the other columns to `pad` with upstream's arguments, and
adds the labels to the batch.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Call, ReturnValue
from shim.core.patch import Target
from shim.core.targets import COLLATOR_MODULE, TOKEN_COLLATOR
from shim.patches.common.features import get_collator_tensor_type
from shim.patches.common.padding import get_padded_length, has_base_padding
from shim.patches.speed._fallback import FALLBACK_ERRORS, UnsupportedInputError
from shim.patches.speed._tensor_builder import TensorBuilder, get_row_lengths

from .guards import get_feature_dicts, is_supported_call

if TYPE_CHECKING:
    from shim.patches.common.types import Array, Features


def _extract_labels(
    call: Call, return_tensors: object, is_seq2seq: bool
) -> tuple[Features, str, Array]:
    """Return the features without their labels, the key of the labels, and the padded labels."""
    collator, features = call.args[0], get_feature_dicts(call.first_argument)
    tokenizer, pad_value = collator.tokenizer, collator.label_pad_token_id
    label_key = "label" if "label" in features[0] else "labels"
    has_both_keys = label_key == "label" and "labels" in features[0]
    if has_both_keys or type(pad_value) is not int or not has_base_padding(tokenizer):
        raise UnsupportedInputError
    unlabeled_features = list(map(dict.copy, features))
    labels = [feature.pop(label_key) for feature in unlabeled_features]
    # In upstream's Seq2Seq collator, labels that are not lists make torch emit a warning.
    if is_seq2seq and type(labels[0]) is not list:
        raise UnsupportedInputError

    label_lengths = get_row_lengths(labels)
    padding, max_length = collator.padding, collator.max_length
    if is_seq2seq:
        longest_length = max(label_lengths)
        if padding == "max_length" and max_length is None:
            padding = "longest"
    else:  # Token labels are padded to the same length as the input ids.
        longest_length = max(get_row_lengths([feature["input_ids"] for feature in features]))
    multiple = collator.pad_to_multiple_of
    padded_length = get_padded_length(tokenizer, longest_length, padding, max_length, multiple)
    if not padded_length or longest_length > padded_length:
        raise UnsupportedInputError
    builder = TensorBuilder(return_tensors, label_lengths, padded_length, tokenizer.padding_side)
    padded_labels = builder.stack_integers(labels, pad_value)
    return unlabeled_features, label_key, padded_labels


def _collate_features(is_seq2seq: bool, suppresses_warning: bool, call: Call) -> ReturnValue | None:
    """`suppresses_warning` is true if this version pads by `pad_without_fast_tokenizer_warning`."""
    if not is_supported_call(call):
        return None
    collator = call.args[0]
    try:
        return_tensors = (
            call.get("return_tensors") if is_seq2seq else get_collator_tensor_type(call)
        )
        if return_tensors is None:
            return_tensors = collator.return_tensors
        features, label_key, labels = _extract_labels(call, return_tensors, is_seq2seq)
    except FALLBACK_ERRORS:
        return None

    tokenizer = collator.tokenizer
    pad = (
        call.module.pad_without_fast_tokenizer_warning
        if suppresses_warning
        else type(tokenizer).pad
    )
    batch = pad(
        tokenizer,
        features,
        padding=collator.padding,
        max_length=collator.max_length,
        pad_to_multiple_of=collator.pad_to_multiple_of,
        return_tensors=return_tensors,
    )
    batch["labels" if is_seq2seq else label_key] = labels
    model = collator.model if is_seq2seq else None
    if model is not None and hasattr(model, "prepare_decoder_input_ids_from_labels"):
        batch["decoder_input_ids"] = model.prepare_decoder_input_ids_from_labels(labels=labels)
    return ReturnValue(batch)


def _target_collator(
    path: str,
    *,
    min_version: str,
    max_version_exclusive: str | None = None,
    suppresses_warning: bool = True,
) -> Target:
    hook = partial(_collate_features, "Seq2Seq" in path, suppresses_warning)
    return Target(COLLATOR_MODULE, path, hook, "features", min_version, max_version_exclusive)


TARGETS = (
    _target_collator(
        f"{TOKEN_COLLATOR}.torch_call",
        min_version="4.25.0",
        max_version_exclusive="4.37.0",
        suppresses_warning=False,
    ),
    _target_collator(f"{TOKEN_COLLATOR}.torch_call", min_version="4.37.0"),
    _target_collator(f"{TOKEN_COLLATOR}.numpy_call", min_version="5.16.0"),
    _target_collator("DataCollatorForSeq2Seq.__call__", min_version="4.42.0"),
)
