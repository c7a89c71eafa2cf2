"""Corrects the default `create_token_type_ids_from_sequences` for a subclass.

5.x measures the segments by calling `build_inputs_with_special_tokens` again. If that method
extends its argument, as ChatGLM-6B's does, `input_ids` then has the special tokens twice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter

from .marker import MARKER, PATCH_NAME
from .overrides import get_overrides

if TYPE_CHECKING:
    from shim.patches.common.types import TokenIds, Tokenizer


def has_upstream_template(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    return not get_overrides(args[0]).has_template


def intercept_type_ids(call: Call) -> HookWrapper | None:
    return HookWrapper(_create_type_ids) if type(call.first_argument) is list else None


def _create_type_ids(call_next: CallNext, call: Call) -> list[int]:
    tokenizer, ids, pair_ids = call.args[0], call.first_argument, call.get("token_ids_1")
    ids_copy, pair_copy, is_pair = ids[:], pair_ids and pair_ids[:], pair_ids is not None
    type_ids: list[int] = call_next(call.replace(token_ids_0=ids_copy, token_ids_1=pair_copy))
    is_mutated = ids_copy != ids or pair_copy != pair_ids
    if is_mutated or (is_pair and MARKER in tokenizer.__dict__):
        v4_type_ids = _create_v4_type_ids(tokenizer, ids, pair_ids)
        # For many templates, the result of 4.57.6 did not have the length of `input_ids`.
        if is_mutated or (len(v4_type_ids) == len(type_ids) and v4_type_ids != type_ids):
            increment_counter(PATCH_NAME, WRONG_RESULT)
            return v4_type_ids
    return type_ids


def _create_v4_type_ids(
    tokenizer: Tokenizer, ids: TokenIds, pair_ids: TokenIds | None
) -> list[int]:
    """Return the type ids of BERT's template, without the CLS or SEP that `tokenizer` lacks."""
    cls_count, sep_count = (tokenizer.cls_token is not None), (tokenizer.sep_token is not None)
    second_length = 0 if pair_ids is None else len(pair_ids) + sep_count
    return [0] * (cls_count + len(ids) + sep_count) + [1] * second_length
