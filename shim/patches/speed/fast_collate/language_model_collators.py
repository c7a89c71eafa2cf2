"""The fast path of the language-model collators, for examples that are lists or tensors of ids."""

from __future__ import annotations

from shim.core import libraries
from shim.core.call import Call, ReturnValue
from shim.core.targets import target_collate_batch
from shim.patches.common.features import get_collator_tensor_type
from shim.patches.common.padding import get_padded_length, has_base_padding
from shim.patches.speed._pad_token import get_pad_token_id
from shim.patches.speed._tensor_builder import TensorBuilder, get_row_lengths

from .guards import add_fallback


@add_fallback
def _stack_examples(call: Call) -> ReturnValue | None:
    examples, tokenizer = call.first_argument, call.get("tokenizer")
    return_tensors, torch = get_collator_tensor_type(call), libraries.torch
    if not has_base_padding(tokenizer):
        return None
    has_tensors = type(examples[0]) is not list
    if has_tensors:
        # Upstream keeps the dtype of the examples, whereas `TensorBuilder` produces int64.
        example_types = {(type(example), example.dtype, example.ndim) for example in examples}
        if return_tensors != "pt" or example_types != {(torch.Tensor, torch.int64, 1)}:
            return None

    lengths, multiple = get_row_lengths(examples), call.get("pad_to_multiple_of")
    shortest_length, longest_length = min(lengths), max(lengths)
    padded_length = get_padded_length(tokenizer, longest_length, True, None, multiple)
    if not padded_length or not shortest_length:  # Upstream fails to left-pad an empty example.
        return None
    needs_padding = shortest_length < padded_length
    if has_tensors and not needs_padding:
        return ReturnValue(torch.stack(examples))
    pad_value = get_pad_token_id(tokenizer) if needs_padding else 0
    if has_tensors and padded_length == longest_length and tokenizer.padding_side == "right":
        return ReturnValue(torch.nn.utils.rnn.pad_sequence(examples, True, pad_value))
    builder = TensorBuilder(return_tensors, lengths, padded_length, tokenizer.padding_side)
    return ReturnValue(builder.stack_integers(examples, pad_value))


TARGETS = target_collate_batch(_stack_examples)
