"""`pad` does not pad `offset_mapping`, so converting that ragged column to a tensor raises.

No version of transformers fixes this. The patch pads the column with `(0, 0)`, as a tokenizer's
call does, but only where upstream would otherwise raise.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Args, Call, Kwargs
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url
from shim.core.targets import COLLATOR_MODULE, add_predicate, target_pad
from shim.patches.common.features import get_tensor_type, is_sequence, read_columns, replace_columns
from shim.patches.common.padding import (
    PadInput,
    get_padded_length,
    get_padding_side,
    has_upstream_row_padding,
)

from ._columns import create_missing_key_predicate, pad_column

if TYPE_CHECKING:
    from shim.patches.common.types import Column

_OFFSETS_KEY = "offset_mapping"


def _pad_offsets(
    offsets: Column, token_ids: Column, padded_length: int | None, padding_side: str
) -> Column | None:
    """Return None if no row needs padding, or if `offsets` does not have one pair for each id."""
    lengths = list(map(len, token_ids))
    if not all(map(is_sequence, offsets)) or list(map(len, offsets)) != lengths:
        return None
    if padded_length is None or min(lengths) >= padded_length:
        return None
    return pad_column(offsets, [0, 0], padded_length, padding_side)


_has_no_offsets = create_missing_key_predicate(_OFFSETS_KEY)


def _pad_offsets_for_tensors(call: Call) -> Call | None:
    pad_input = PadInput(call, [_OFFSETS_KEY])
    if _OFFSETS_KEY not in pad_input.columns or len(set(map(len, pad_input.token_ids))) < 2:
        return None
    return_tensors = call.get("return_tensors") or get_tensor_type(pad_input.get_first_element())
    # Lists and NumPy arrays can be ragged, and an overridden `_pad` may pad the offsets itself.
    if return_tensors in (None, "np") or not has_upstream_row_padding(call.args[0]):
        return None
    offsets = _pad_offsets(
        pad_input.columns[_OFFSETS_KEY],
        pad_input.token_ids,
        pad_input.get_padded_length(),
        get_padding_side(call),
    )
    return pad_input.replace_columns({_OFFSETS_KEY: offsets}) if offsets else None


def _is_whole_word_mask_disabled(features: object, args: Args, kwargs: Kwargs) -> bool:
    return not getattr(args[0], "whole_word_mask", False)


def _pad_offsets_for_word_mask(call: Call) -> Call | None:
    """With `whole_word_mask=True`, the collator needs offsets with the length of the padded ids."""
    collator, features = call.args[0], call.first_argument
    if not getattr(collator, "whole_word_mask", False):
        return None
    columns, tokenizer = read_columns(features, ("input_ids", _OFFSETS_KEY)), collator.tokenizer
    if len(columns) < 2 or not has_upstream_row_padding(tokenizer):
        return None
    token_ids = columns["input_ids"]
    if not all(map(is_sequence, token_ids)):
        return None
    padded_length = get_padded_length(
        tokenizer,
        longest_length=max(map(len, token_ids)),
        padding=True,
        max_length=None,
        pad_to_multiple_of=collator.pad_to_multiple_of,
    )
    offsets = _pad_offsets(columns[_OFFSETS_KEY], token_ids, padded_length, tokenizer.padding_side)
    if not offsets:
        return None
    return call.with_first_argument(replace_columns(features, {_OFFSETS_KEY: offsets}))


PATCH = Patch(
    name="offset-padding",
    summary="pad pads offset_mapping if the ragged column cannot become a tensor",
    targets=(
        *add_predicate(_has_no_offsets, *target_pad(_pad_offsets_for_tensors)),
        *(
            Target(
                COLLATOR_MODULE,
                f"DataCollatorForLanguageModeling.{method}",
                _pad_offsets_for_word_mask,
                skip_if=_is_whole_word_mask_disabled,
            )
            for method in ("torch_call", "numpy_call")
        ),
    ),
    reproducer="rows = tokenizer("
    '["a b", "c"], add_special_tokens=False, return_offsets_mapping=True); '
    'tokenizer.pad(rows, return_tensors="pt")["offset_mapping"].tolist()',
    expected=[[[0, 1], [2, 3]], [[0, 1], [0, 0]]],
    error_patterns=(ErrorPattern("Unable to create tensor...(`offset_mapping` in this case)"),),
    upstream_issue=get_issue_url(18681),
)
