"""Recognizes the texts and the keywords that fast-encode supports."""

from __future__ import annotations

from typing import TYPE_CHECKING, List, Sequence, Tuple, Union

from shim.core.call import Call, Kwargs
from shim.core.introspection import BASE_CLASS_MODULES, is_upstream_function
from shim.patches.common.features import SEQUENCE_TYPES

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer

Text = Union[str, List[str]]  # A string, or its words if `is_split_into_words` is true.
BackendInputs = Sequence[Union[Text, Tuple[Text, Text]]]  # The argument of `encode_batch`.

# The keywords that `_get_padding_truncation_strategies` receives.
STRATEGY_KEYWORDS = frozenset(
    ("padding", "truncation", "max_length", "pad_to_multiple_of", "verbose")
)
ENCODE_KEYWORDS = STRATEGY_KEYWORDS | {
    "add_special_tokens",
    "is_split_into_words",
    "stride",
    "padding_side",
    "sanitize_control_tokens",
    "return_tensors",
    "return_token_type_ids",
    "return_attention_mask",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
}
CALL_KEYWORDS = ENCODE_KEYWORDS | {"return_overflowing_tokens"}
TEXT_KEYWORDS = frozenset(("text", "text_pair"))


def has_supported_output_options(options: Kwargs) -> bool:
    is_supported_type = options.get("return_tensors") in (None, "pt", "np")
    return is_supported_type and not options.get("sanitize_control_tokens")


def is_string_list(value: object) -> bool:
    """Return whether `value` is a non-empty list that holds only strings."""
    return type(value) is list and set(map(type, value)) == {str}


def parse_inputs(call: Call, options: Kwargs) -> tuple[BackendInputs, bool] | None:
    """Return the inputs for `encode_batch` and whether they are a batch, or None if unsupported."""
    text, argument_count = call.first_argument, len(call.args)
    is_split = options.get("is_split_into_words", False)
    if argument_count > 3 or type(is_split) is not bool:
        return None
    has_duplicate_argument = ("text" in options and argument_count > 1) or (
        "text_pair" in options and argument_count > 2
    )
    if has_duplicate_argument:
        return None
    text_pair = call.args[2] if argument_count == 3 else options.get("text_pair")

    is_single_text = is_string_list(text) if is_split else type(text) is str
    if is_single_text:
        if text_pair is None:
            return [text], False
        is_valid_pair = is_string_list(text_pair) if is_split else type(text_pair) is str
        if not is_valid_pair:
            return None
        return [(text, text_pair) if text_pair else text], False  # Upstream ignores an empty pair.

    # Older versions reject a tuple as a batch. All those with `padding_side` accept one.
    batch_types = SEQUENCE_TYPES if "padding_side" in call.positions else (list,)
    if type(text) not in batch_types or not text:
        return None
    if text_pair is None:
        has_pairs = type(text[0]) is tuple and not is_split
        is_valid = all(map(_is_string_pair, text)) if has_pairs else _is_text_batch(text, is_split)
        return (text, True) if is_valid else None
    if type(text_pair) not in batch_types or len(text_pair) != len(text):
        return None
    if not _is_text_batch(text, is_split) or not _is_text_batch(text_pair, is_split):
        return None
    return list(zip(text, text_pair)), True


def _is_text_batch(texts: Sequence[object], is_split: bool) -> bool:
    return all(map(is_string_list, texts)) if is_split else set(map(type, texts)) == {str}


def _is_string_pair(value: object) -> bool:
    return type(value) is tuple and tuple(map(type, value)) == (str, str)


def accepts_split_words(tokenizer: FastTokenizer) -> bool:
    """Return False if a model's `_encode_plus` would reject `is_split_into_words=True`."""
    if tokenizer.__dict__.get("add_prefix_space"):
        return True
    return is_upstream_function(type(tokenizer)._encode_plus, BASE_CLASS_MODULES)
