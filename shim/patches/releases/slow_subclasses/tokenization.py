"""Passes `_tokenize` and `prepare_for_tokenization` the text and the arguments that 4.x passed."""

from __future__ import annotations

import re
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Pattern

from shim.core.call import Args, Call, Kwargs
from shim.core.proxies import AttributeProxy
from shim.patches.common.features import SEQUENCE_TYPES

from ..removed_methods.resolution import is_overridden
from .marker import MARKER, has_lower_case_attribute

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

# 5.x passes these keywords on to `tokenize`, which did not receive them in 4.x.
_TOKENIZE_EXCLUDED_KEYWORDS = "return_offsets_mapping", "sanitize_control_tokens"


def keeps_case(text: object, args: Args, kwargs: Kwargs) -> bool:
    return MARKER not in args[0].__dict__ or not has_lower_case_attribute(args[0])


def apply_lower_case(call: Call) -> Call | None:
    """Apply `do_lower_case` to the text that `prepare_for_tokenization` returns."""
    tokenizer, text = call.args[0], call.first_argument
    if not getattr(tokenizer, "do_lower_case", False) or not isinstance(text, str):
        return None
    if is_overridden(tokenizer, "prepare_for_tokenization"):
        prepare = partial(_prepare_lower_case, tokenizer)
        return call.replace(self=AttributeProxy(tokenizer, {"prepare_for_tokenization": prepare}))
    lower_text = _convert_to_lower_case(tokenizer, text)
    return None if lower_text == text else call.with_first_argument(lower_text)


def _prepare_lower_case(tokenizer: Tokenizer, text: str, **kwargs: object) -> tuple[str, Kwargs]:
    prepared_text, unused_kwargs = tokenizer.prepare_for_tokenization(text, **kwargs)
    return _convert_to_lower_case(tokenizer, prepared_text), unused_kwargs


def _convert_to_lower_case(tokenizer: Tokenizer, text: str) -> str:
    """Keep the case of the special tokens, and of the added tokens that are `normalized`."""
    if text.lower() == text:
        return text
    added_tokens = tokenizer._added_tokens_decoder.values()
    normalized = (token.content for token in added_tokens if token.normalized and not token.special)
    pieces = _compile_alternatives((*tokenizer.all_special_tokens, *normalized)).split(text)
    # 4.x converted each character alone, so it never produced the final form of sigma.
    pieces[::2] = (piece.replace("\u03a3", "\u03c3").lower() for piece in pieces[::2])
    return "".join(pieces)


@lru_cache(maxsize=8)
def _compile_alternatives(tokens: tuple[str, ...]) -> Pattern[str]:
    """Return a pattern with one group that matches any of `tokens`, or never matches."""
    alternatives = "|".join(map(re.escape, filter(None, tokens)))
    return re.compile(f"({alternatives or '(?!)'})")


def has_no_words(text: object, args: Args, kwargs: Kwargs) -> bool:
    return not kwargs.get("is_split_into_words") or MARKER not in args[0].__dict__


def tokenize_words(call: Call) -> Call | None:
    """Replace each list of words by its ids, because 5.x hides `is_split_into_words` from them."""
    text, text_pair = call.first_argument, call.get("text_pair")
    if type(text) not in SEQUENCE_TYPES or not text or not isinstance(text[0], SEQUENCE_TYPES):
        convert_words = partial(_convert_words_to_ids, call)
        return call.replace(text=convert_words(text), text_pair=convert_words(text_pair))
    if text_pair is not None:
        return None
    # Upstream calls `_encode_plus` again for each row. It takes a row of one or two words for a
    # text or a pair, but unpacks a row that is nested in a list.
    return call.with_first_argument([[row] if _is_words(row) else row for row in text])


def _is_words(value: Any) -> bool:
    return isinstance(value, SEQUENCE_TYPES) and len(value) > 0 and isinstance(value[0], str)


def _convert_words_to_ids(call: Call, words: Any) -> object:
    if not _is_words(words):
        return words
    tokenizer = call.args[0]
    excluded_names = (*call.positions, *_TOKENIZE_EXCLUDED_KEYWORDS)
    kwargs = {name: value for name, value in call.kwargs.items() if name not in excluded_names}
    kwargs["is_split_into_words"] = True
    tokens = [token for word in words for token in tokenizer.tokenize(word, **kwargs)]
    return tokenizer.convert_tokens_to_ids(tokens) or words  # Upstream rejects an empty list.
