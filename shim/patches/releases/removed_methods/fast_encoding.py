"""`encode_plus` and `batch_encode_plus` as a fast class of 4.x ran them.

They call `_encode_plus` of 5.x. They avoid `__call__`, because an override of it that was written
for 4.x often calls `encode_plus`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

from shim.core.errors import InvalidArgumentError

from .._legacy_class import LegacyClass
from .._legacy_keywords import has_prefix_space_enabled
from .preparation import rename_strategies
from .resolution import RejectedCallError
from .slow_encoding import SEQUENCE_TYPES, TextPair

if TYPE_CHECKING:
    from shim.core.call import Kwargs
    from shim.patches.common.types import BatchEncoding, FastTokenizer, Tokenizer


def encode_single(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, pair: TextPair, options: Kwargs
) -> BatchEncoding:
    text, text_pair = pair
    item = pair if text_pair else text
    _check_call(tokenizer, legacy_class, [item], options)
    if _is_pair(item, options):
        text, text_pair = item
        if not text_pair:
            raise InvalidArgumentError(
                "In transformers 5.x, only a batch can have an empty second text. Call "
                "tokenizer([text], [text_pair])."
            )
        if legacy_class.family_name == "CodeLlama":
            raise InvalidArgumentError(
                "CodeLlamaTokenizerFast of 4.x used text_pair for infilling. In 5.x, call "
                "tokenizer(text, suffix=text_pair)."
            )
    return call_encode_plus(tokenizer, text, text_pair or None, options)


def encode_batch(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, items: Sequence[object], options: Kwargs
) -> BatchEncoding:
    if not isinstance(items, SEQUENCE_TYPES):
        raise RejectedCallError(f"Expected a list or a tuple, got {type(items).__name__}.")
    _check_call(tokenizer, legacy_class, items, options)
    return call_encode_plus(tokenizer, items, None, options)


def call_encode_plus(
    tokenizer: Tokenizer, text: object, text_pair: object, options: Kwargs
) -> BatchEncoding:
    return tokenizer._encode_plus(text=text, text_pair=text_pair, **rename_strategies(options))


def _is_text(value: object, options: Kwargs) -> bool:
    if options.get("is_split_into_words"):
        return isinstance(value, SEQUENCE_TYPES) and all(isinstance(word, str) for word in value)
    return isinstance(value, str)


def _is_pair(item: object, options: Kwargs) -> bool:
    has_two_elements = isinstance(item, SEQUENCE_TYPES) and len(item) == 2
    return has_two_elements and all(_is_text(text, options) for text in item)  # type: ignore[attr-defined]


def _check_call(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, items: Sequence[object], options: Kwargs
) -> None:
    """Raise for the arguments that the fast class rejected."""
    if "add_prefix_space" in options:
        raise RejectedCallError("Pass add_prefix_space to from_pretrained, not to the call.")
    requires_prefix_space = options.get("is_split_into_words") and legacy_class.family.prefix_space
    if requires_prefix_space and not has_prefix_space_enabled(tokenizer):
        raise RejectedCallError(
            "is_split_into_words=True requires a tokenizer loaded with add_prefix_space=True."
        )
    for item in items:
        if not _is_text(item, options) and not _is_pair(item, options):
            raise RejectedCallError(
                "Expected a string (a list of strings if is_split_into_words=True) or a pair of "
                f"them, got {item!r:.80}."
            )
