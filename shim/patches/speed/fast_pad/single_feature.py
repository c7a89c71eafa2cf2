"""Pads one feature, such as `{"input_ids": [5, 6]}`. A slow tokenizer does this for every text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call
from shim.patches.speed._fallback import UnsupportedInputError

from .options import PadOptions

if TYPE_CHECKING:
    from shim.patches.common.types import Feature

# With these keywords, a slow tokenizer's `prepare_for_model` asks `pad` only for a mask.
_MASK_ONLY_KEYWORDS = {
    "max_length": None,
    "padding": "do_not_pad",
    "pad_to_multiple_of": None,
    "padding_side": None,
    "return_attention_mask": True,
}


def is_mask_only_call(call: Call, feature: Feature) -> bool:
    """Return whether upstream would only add `attention_mask`, so no option needs resolving."""
    if call.kwargs != _MASK_ONLY_KEYWORDS or len(call.args) != 2:
        return False
    tokenizer, input_ids = call.args[0], feature.get("input_ids")
    return bool(
        type(input_ids) is list
        and input_ids
        and type(input_ids[0]) is int
        and "attention_mask" not in feature
        and "padding_side" in call.positions
        and tokenizer.model_input_names[0] == "input_ids"
        and not type(tokenizer).__name__.endswith("Fast")  # On 4.x, such a class logs a warning.
    )


def pad_single_feature(feature: Feature, length: int, options: PadOptions) -> Feature:
    """Return a padded copy of `feature`, or `feature` itself if upstream would not change it."""
    if "offset_mapping" in feature or "global_attention_mask" in feature:
        raise UnsupportedInputError  # Other patches pad these columns.
    if "attention_mask" in feature:
        attention_mask = feature["attention_mask"]
        if type(attention_mask) is not list or type(attention_mask[0]) is not int:
            raise UnsupportedInputError
    elif options.return_attention_mask:
        feature = {**feature, "attention_mask": [1] * length}

    padded_length = options.resolve_padded_length(length)
    if padded_length is None:
        return feature
    pad_values = options.get_pad_values(is_padding_enabled=True)
    if padded_length == length:
        return feature
    padded, pads_left = feature.copy(), options.padding_side == "left"
    for key, row in feature.items():
        if key in pad_values:
            if type(row) is not list:
                raise UnsupportedInputError
            padding = [pad_values[key]] * (padded_length - length)
            padded[key] = padding + row if pads_left else row + padding
    return padded
