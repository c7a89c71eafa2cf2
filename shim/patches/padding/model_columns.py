"""LED, LayoutLM, LUKE and other tokenizers pad their own columns with `+`, which corrupts arrays.

For a NumPy array, `+` adds the padding element-wise, and for a tuple or a tensor it raises. No
version of transformers fixes this. The patch converts such a column to lists if it needs padding,
as row-values does for the standard columns. From 5.0, it also pads LED's `global_attention_mask`.
"""

from __future__ import annotations

from shim.core.call import Call
from shim.core.counters import WRONG_RESULT
from shim.core.introspection import MODEL_MODULES, is_upstream_function
from shim.core.patch import Patch
from shim.core.targets import add_predicate, target_pad
from shim.patches.common.features import (
    convert_to_lists,
    get_tensor_type,
    is_ragged,
    is_sequence,
    map_columns,
)
from shim.patches.common.padding import (
    PadInput,
    get_padding_side,
    has_upstream_row_padding,
    is_attention_mask_requested,
)

from ._columns import create_missing_key_predicate, has_no_pad_override, pad_column

_GLOBAL_MASK_KEY = "global_attention_mask"
_GLOBAL_MASK_PAD_VALUE = -1  # In this mask, 0 means local attention and 1 means global attention.

_LAYOUT_KEYS = "bbox", "labels"
_ENTITY_KEYS = (
    "entity_ids",
    "entity_position_ids",
    "entity_attention_mask",
    "entity_token_type_ids",
    "entity_start_positions",
    "entity_end_positions",
)
# The additional columns that each model's `_pad` pads.
_KEYS_BY_MODEL: dict[str, tuple[str, ...]] = {
    "layoutlmv2": _LAYOUT_KEYS,
    "layoutlmv3": _LAYOUT_KEYS,
    "layoutxlm": _LAYOUT_KEYS,
    "led": (_GLOBAL_MASK_KEY,),
    "luke": _ENTITY_KEYS,
    "markuplm": ("xpath_tags_seq", "xpath_subs_seq", "labels"),
    "mluke": _ENTITY_KEYS,
    "roc_bert": ("input_shape_ids", "input_pronunciation_ids"),
    "tapas": ("token_type_ids", "labels", "numeric_values", "numeric_values_scale"),
    "udop": _LAYOUT_KEYS,
}


def _convert_model_columns(call: Call) -> Call | None:
    tokenizer = call.args[0]
    pad_method = type(tokenizer)._pad
    if not is_upstream_function(pad_method, MODEL_MODULES):
        return None
    if not has_upstream_row_padding(tokenizer):
        return None
    model_name = pad_method.__module__.split(".")[2]
    pad_input = PadInput(call, _KEYS_BY_MODEL.get(model_name, ()))
    padded_length = pad_input.get_padded_length()
    if padded_length is None or get_tensor_type(pad_input.get_first_element()):
        return None
    affected = {}
    for key, column in pad_input.columns.items():
        if key == pad_input.main_input_name or set(map(type, column)) == {list}:
            continue
        if not all(map(is_sequence, column)):
            continue
        if key in _ENTITY_KEYS:  # These have one element for each entity, not for each token.
            needs_padding = call.get("padding") == "max_length" or is_ragged(column)
        else:
            needs_padding = any(len(row) != padded_length for row in column)
        if needs_padding:
            affected[key] = column
    return pad_input.replace_columns(map_columns(affected, convert_to_lists)) if affected else None


_has_no_global_mask = create_missing_key_predicate(_GLOBAL_MASK_KEY)


def _pad_global_mask(call: Call) -> Call | None:
    """From 5.0, `LEDTokenizer` is an alias of `RobertaTokenizer`, which does not pad this mask."""
    tokenizer = call.args[0]
    if not type(tokenizer).__name__.startswith("Roberta") or not is_attention_mask_requested(call):
        return None
    pad_input = PadInput(call, [_GLOBAL_MASK_KEY])
    masks = pad_input.columns.get(_GLOBAL_MASK_KEY)
    if not masks or not all(map(is_sequence, masks)):
        return None
    padded_length = pad_input.get_padded_length()
    if not padded_length or min(map(len, masks)) >= padded_length:
        return None
    if not has_upstream_row_padding(tokenizer):
        return None
    padded_masks = pad_column(masks, _GLOBAL_MASK_PAD_VALUE, padded_length, get_padding_side(call))
    return pad_input.replace_columns({_GLOBAL_MASK_KEY: padded_masks})


PATCH = Patch(
    name="model-columns",
    summary="boxes, entities and global attention masks are padded in any sequence type",
    targets=(
        *add_predicate(_has_no_global_mask, target_pad(_pad_global_mask, min_version="5.0.0")[0]),
        # This hook is last, so that it shares one evaluation of its predicate with the next patch.
        *add_predicate(has_no_pad_override, *target_pad(_convert_model_columns)),
    ),
    reproducer="tokenizer.save_pretrained(directory); "
    "layout = LayoutLMv2TokenizerFast.from_pretrained(directory); "
    'row = {"input_ids": [5, 6], "labels": np.array([1, 0])}; '
    'list(map(int, layout.pad(row, "max_length", max_length=3)["labels"]))',
    expected=[1, 0, -100],
    unpatched_outcome=WRONG_RESULT,
    changed_results="The pad value was added element-wise to a NumPy column, so `[1, 0]` became "
    "`[0, -1]` instead of `[1, 0, -1]`. On 5.x, LED's `global_attention_mask` was not padded. "
    "Both are now padded.",
)
