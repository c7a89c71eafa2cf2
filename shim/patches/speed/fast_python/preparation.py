"""Does the work of `prepare_for_model`, and calls the tokenizer's other methods as it does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from shim.core.call import Call
from shim.core.introspection import BASE_CLASS_MODULES, OverrideDetector
from shim.patches.common.padding import has_base_padding

from .special_tokens import has_property_override

if TYPE_CHECKING:
    from shim.patches.common.types import Feature, TokenIds, Tokenizer

MODULE_V4 = "transformers.tokenization_utils"
MODULE_V5 = "transformers.tokenization_python"
SLOW_BASE_MODULES = (*BASE_CLASS_MODULES, MODULE_V5)

_PAD_TOKEN_OVERRIDES = OverrideDetector(
    "__getattr__",
    "convert_tokens_to_ids",
    "_convert_token_to_id_with_added_voc",
    modules=SLOW_BASE_MODULES,
)


class Strategies(NamedTuple):
    """The result of `_get_padding_truncation_strategies`. The enums compare equal to strings."""

    padding: Any
    truncation: Any
    max_length: int | None
    unused_kwargs: object


def build_feature(
    call: Call, ids: TokenIds, pair_ids: TokenIds | None, strategies: Strategies, copies_ids: bool
) -> Feature:
    """Truncate the ids, and add the special tokens and the columns that depend on them."""
    tokenizer, options = call.args[0], call.kwargs
    _, truncation, max_length, _ = strategies
    returns_token_types = options.get("return_token_type_ids")
    if returns_token_types is None:
        returns_token_types = "token_type_ids" in tokenizer.model_input_names

    adds_special_tokens = options.get("add_special_tokens", True)
    length = len(ids) if pair_ids is None else len(ids) + len(pair_ids)
    if adds_special_tokens:
        length += tokenizer.num_special_tokens_to_add(pair=pair_ids is not None)
    if max_length and truncation != "do_not_truncate" and length > max_length:
        ids, pair_ids, _ = tokenizer.truncate_sequences(
            ids,
            pair_ids=pair_ids,
            num_tokens_to_remove=length - max_length,
            truncation_strategy=truncation,
            stride=options.get("stride", 0),
        )

    if adds_special_tokens:
        input_ids = tokenizer.build_inputs_with_special_tokens(ids, pair_ids)
        token_type_ids = tokenizer.create_token_type_ids_from_sequences(ids, pair_ids)
    else:
        input_ids = ids if pair_ids is None and not copies_ids else ids + (pair_ids or [])
        token_type_ids = [0] * len(input_ids)
    feature = {"input_ids": input_ids}
    if returns_token_types:
        feature["token_type_ids"] = token_type_ids
    if options.get("return_special_tokens_mask"):
        feature["special_tokens_mask"] = (
            tokenizer.get_special_tokens_mask(ids, pair_ids)
            if adds_special_tokens
            else [0] * len(input_ids)
        )
    verbose = options.get("verbose", True)
    tokenizer._eventual_warn_about_too_long_sequence(input_ids, max_length, verbose)
    return feature


def pad_feature(
    call: Call, feature: Feature, strategies: Strategies, keeps_length: bool
) -> Feature:
    """Pad the columns of a single text, and add `attention_mask` and `length` if requested.

    `keeps_length` is true if `pad` would add no padding and run no code of a subclass for it.
    """
    tokenizer, options, input_ids = call.args[0], call.kwargs, feature["input_ids"]
    returns_mask = options.get("return_attention_mask")
    if returns_mask is None:
        returns_mask = "attention_mask" in tokenizer.model_input_names
    if returns_mask or strategies.padding != "do_not_pad":
        can_skip_pad = (
            keeps_length
            and type(input_ids) is list
            and input_ids
            and type(input_ids[0]) is int
            and options.get("pad_to_multiple_of") is None
            and has_base_padding(tokenizer)
            and tokenizer.model_input_names[0] == "input_ids"
            and not type(tokenizer).__name__.endswith("Fast")  # For such a name, `pad` may warn.
        )
        if not can_skip_pad:
            feature = call_pad(call, feature, strategies, returns_mask)
        elif returns_mask:
            feature["attention_mask"] = [1] * len(input_ids)
    if options.get("return_length"):
        feature["length"] = len(feature["input_ids"])
    return feature


def has_base_pad_token(tokenizer: Tokenizer) -> bool:
    """Return whether reading `pad_token_id` runs only the code of the base classes."""
    return (
        _PAD_TOKEN_OVERRIDES.has_no_overrides(tokenizer)
        and not has_property_override(tokenizer, ("pad_token", "pad_token_id"))
        # For a token that is not added, upstream calls `_convert_token_to_id`.
        and tokenizer.pad_token in tokenizer.__dict__.get("_added_tokens_encoder", ())
    )


def call_pad(call: Call, columns: Feature, strategies: Strategies, returns_mask: object) -> Feature:
    has_side = "padding_side" in call.positions  # This parameter was added in 4.45.
    side_option = {"padding_side": call.kwargs.get("padding_side")} if has_side else {}
    padded: Feature = call.args[0].pad(
        columns,
        max_length=strategies.max_length,
        padding=strategies.padding.value,
        pad_to_multiple_of=call.kwargs.get("pad_to_multiple_of"),
        **side_option,
        return_attention_mask=returns_mask,
    )
    return padded
