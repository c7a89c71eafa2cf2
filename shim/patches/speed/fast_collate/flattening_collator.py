"""The fast path of `DataCollatorWithFlattening`, which concatenates the features into one row."""

from __future__ import annotations

from functools import partial
from itertools import accumulate

from shim.core import libraries
from shim.core.call import Call, ReturnValue
from shim.core.targets import target_flattening_collator
from shim.patches.speed._tensor_builder import TensorBuilder, get_row_lengths

from .guards import add_fallback, get_feature_dicts


def _flatten_features(accepts_arrays: bool, call: Call) -> ReturnValue | None:
    """Build the batch. An option that the installed version lacks gets upstream's later default."""
    if len(call.args) > 3 or not call.kwargs.keys() <= {"return_tensors"}:
        return None
    options, numpy = vars(call.args[0]), libraries.numpy
    features = get_feature_dicts(call.first_argument)
    input_ids = [feature["input_ids"] for feature in features]
    labels = [feature["labels"] for feature in features] if "labels" in features[0] else None
    has_arrays = type(input_ids[0]) is not list or (labels and type(labels[0]) is not list)
    if has_arrays and not accepts_arrays:
        return None
    lengths = get_row_lengths(input_ids)
    separator_id = options.get("separator_id", -100)
    first_position = options.get("position_ids_start", 0)
    if not min(lengths) or type(separator_id) is not int or type(first_position) is not int:
        return None

    return_tensors = call.get("return_tensors") or options["return_tensors"]
    longest_length = max(lengths)
    builder = TensorBuilder(return_tensors, lengths, longest_length)
    cumulative_lengths = [0, *accumulate(lengths)]

    # The columns use `buffer` in turn, which keeps the peak memory below upstream's.
    buffer = builder.concatenate_integers(input_ids)
    batch = {"input_ids": builder.copy_to_output(buffer)}
    if labels:
        buffer = builder.concatenate_integers(labels)
    buffer.put(cumulative_lengths[:-1], separator_id)
    batch["labels"] = builder.copy_to_output(buffer)
    if options["return_position_ids"]:
        positions = numpy.arange(first_position, first_position + longest_length)
        numpy.concatenate([positions[:length] for length in lengths], out=buffer[0])
        batch["position_ids"] = builder.copy_to_output(buffer)

    # The optional columns are int32, so they bypass `builder`.
    copy_array = libraries.torch.tensor if return_tensors == "pt" else numpy.array
    if options.get("return_seq_idx"):
        feature_indices = numpy.arange(len(features), dtype="i4").repeat(lengths)
        batch["seq_idx"] = copy_array(feature_indices[None])
    if options.get("return_flash_attn_kwargs"):
        boundaries = numpy.array(cumulative_lengths, "i4")
        batch["cu_seq_lens_q"] = copy_array(boundaries)
        batch["cu_seq_lens_k"] = copy_array(boundaries)
        batch["max_length_q"] = batch["max_length_k"] = longest_length
    return ReturnValue(batch)


# Before 5.0.0, upstream mishandles features that hold arrays, which row-values has to fix first.
_flatten_lists = add_fallback(partial(_flatten_features, False))
_flatten_lists_or_arrays = add_fallback(partial(_flatten_features, True))

TARGETS = (
    target_flattening_collator(_flatten_lists, max_version_exclusive="5.0.0"),
    target_flattening_collator(_flatten_lists_or_arrays, min_version="5.0.0"),
)
