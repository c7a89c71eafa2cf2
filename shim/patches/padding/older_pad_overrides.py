"""From 4.45.0, `pad` passes `padding_side` to `_pad`, which raises in overrides that lack it.

Many models' remote code has such an override, and no version of transformers fixes this. The patch
removes the keyword. Those overrides read `self.padding_side`, so for a call that requests the other
side, the patch runs them on a shallow copy of the tokenizer with that attribute set.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Call
from shim.core.errors import InvalidArgumentError
from shim.core.introspection import get_parameters
from shim.core.patch import ErrorPattern, Patch
from shim.core.proxies import AttributeProxy, run_on_shallow_copy
from shim.core.targets import add_predicate, target_pad
from shim.patches.common.padding import get_main_input_name

from ._columns import has_no_pad_override

if TYPE_CHECKING:
    from shim.patches.common.types import Feature, Tokenizer


def _adapt_pad_override(call: Call) -> Call | None:
    tokenizer = call.args[0]
    if get_parameters(tokenizer._pad).accepts("padding_side"):
        return None
    proxy = AttributeProxy(tokenizer, {"_pad": partial(_call_pad_override, tokenizer)})
    return call.replace(self=proxy)


def _call_pad_override(
    tokenizer: Tokenizer,
    encoded_inputs: Feature,
    *args: object,
    padding_side: str | None = None,
    **kwargs: object,
) -> Feature:
    """Call `tokenizer._pad` without `padding_side`, and verify that it padded on that side."""

    def pad_feature(instance: Tokenizer) -> Feature:
        padded: Feature = instance._pad(encoded_inputs, *args, **kwargs)
        return padded

    if padding_side in (None, tokenizer.padding_side):
        return pad_feature(tokenizer)
    main_input_name = get_main_input_name(tokenizer)
    original_ids = list(encoded_inputs[main_input_name])
    padded_feature = run_on_shallow_copy(tokenizer, pad_feature, padding_side=padding_side)
    padded_ids = list(padded_feature[main_input_name])
    start = 0 if padding_side == "right" else len(padded_ids) - len(original_ids)
    if padded_ids[start : start + len(original_ids)] != original_ids:
        raise InvalidArgumentError(
            f"{type(tokenizer).__name__}._pad cannot pad with padding_side={padding_side!r}: it "
            "has no `padding_side` parameter, and it ignores `self.padding_side`."
        )
    return padded_feature


PATCH = Patch(
    name="older-pad-overrides",
    summary="pad supports a _pad override that has no padding_side parameter",
    targets=add_predicate(has_no_pad_override, *target_pad(_adapt_pad_override)),
    reproducer="tokenizer._pad = lambda row, max_length, padding_strategy, pad_to_multiple_of, "
    'return_attention_mask: row; tokenizer.pad([{"input_ids": [9, 8]}])["input_ids"]',
    expected=[[9, 8]],
    min_version="4.45.0",
    is_regression=True,
    error_patterns=(
        ErrorPattern("() got an unexpected keyword argument 'padding_side'", ("pad",)),
    ),
    upstream_issue="https://github.com/zai-org/ChatGLM3/issues/1324",
)
