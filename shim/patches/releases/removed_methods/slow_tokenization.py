"""Splits text as a slow class of 4.x did, by using the backend of a tokenizer of 5.x.

The two implementations agree on ordinary text. For each known cause of a difference, such as
`never_split` or an added token in a SentencePiece model, this module raises.
"""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING, Sequence

from shim.core.errors import InvalidArgumentError
from shim.patches.common.backend import get_component_backend

from .._legacy_class import LegacyClass
from .._legacy_families import Algorithm
from .._legacy_keywords import has_prefix_space_enabled, prepend_space
from .resolution import find_user_override

if TYPE_CHECKING:
    from shim.core.call import Kwargs
    from shim.patches.common.types import AddedToken, FastTokenizer, TokenIds

# The methods through which a slow class tokenized, and which the backend does not call.
_TOKENIZATION_METHODS = (
    "_convert_token_to_id",
    "_encode_plus",
    "_tokenize",
    "convert_tokens_to_ids",
    "prepare_for_tokenization",
    "tokenize",
)
# The slow classes with `Algorithm.ALBERT` rewrote accents and quotes, and split "1," differently.
_ALBERT_SPECIAL_CASE = re.compile(r"[^\x00-\x7f]|\d,|``|''")


def tokenize_texts(
    tokenizer: FastTokenizer,
    legacy_class: LegacyClass,
    texts: Sequence[str],
    options: Kwargs,
    are_words: bool,
) -> list[TokenIds]:
    """Return the ids of each of `texts`, without special tokens."""
    prefix_space = legacy_class.family.prefix_space
    if prefix_space:
        has_prefix_space = options.get("add_prefix_space", has_prefix_space_enabled(tokenizer))
        if has_prefix_space or are_words:
            texts = [prepend_space(text, prefix_space) for text in texts]
    check_texts(tokenizer, legacy_class, texts, options)
    encoding = tokenizer._encode_plus(
        text=list(texts),
        add_special_tokens=False,
        split_special_tokens=options["split_special_tokens"],
        verbose=False,
    )
    return list(encoding["input_ids"])


def check_texts(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, texts: Sequence[str], options: Kwargs
) -> None:
    """Raise if the slow `legacy_class` and the backend may split one of `texts` differently."""
    cause = _find_difference(tokenizer, legacy_class, texts, options)
    if cause:
        raise InvalidArgumentError(
            f"transformers 5.x cannot reproduce the tokens of {legacy_class.name}, the slow class "
            f"of 4.x, because {cause}. For the result of the fast class, call tokenizer(text) or "
            "load the tokenizer with AutoTokenizer.from_pretrained(..., use_fast=True). For the "
            "result of the slow class, tokenize the text on 4.x, or subclass PreTrainedTokenizer."
        )


def _find_difference(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, texts: Sequence[str], options: Kwargs
) -> str | None:
    """Return the cause of a possible difference, as a clause for an error message."""
    algorithm, backend = legacy_class.family.algorithm, get_component_backend(tokenizer._tokenizer)
    method_name = find_user_override(tokenizer, _TOKENIZATION_METHODS)
    if method_name:
        return f"{type(tokenizer).__name__} overrides {method_name}"
    if not _has_standard_pipeline(tokenizer, algorithm):
        return "the backend uses a different algorithm"

    text = " ".join(texts)
    if backend.normalizer and not unicodedata.is_normalized("NFC", text):
        normalize = backend.normalizer.normalize_str
        if normalize(text) != normalize(unicodedata.normalize("NFC", text)):
            return "the text is not in Unicode normalization form NFC"
    if options["split_special_tokens"] and _find_added_tokens(tokenizer, text):
        return "split_special_tokens=True also split added tokens that are not special"
    if algorithm is Algorithm.WORDPIECE:
        return _find_wordpiece_difference(tokenizer, text)
    if algorithm in (Algorithm.SENTENCEPIECE, Algorithm.ALBERT):
        return _find_sentencepiece_difference(tokenizer, algorithm, texts)
    # Such a backend inserts a missing space before each text and after each added token.
    if has_prefix_space_enabled(tokenizer) and (
        _find_added_tokens(tokenizer, text) or any(text[:1].strip(" ") for text in texts)
    ):
        return "add_prefix_space=True inserts spaces at different positions in this text"
    return None


def _has_standard_pipeline(tokenizer: FastTokenizer, algorithm: Algorithm | None) -> bool:
    """Return whether the backend implements `algorithm`, which a `tokenizer.json` need not do."""
    backend = get_component_backend(tokenizer._tokenizer)
    pre_tokenizer_name = type(backend.pre_tokenizer).__name__
    if algorithm is Algorithm.WORDPIECE:
        return pre_tokenizer_name == "BertPreTokenizer"
    if algorithm is Algorithm.BYTE_LEVEL:
        return pre_tokenizer_name == "ByteLevel" and backend.normalizer is None
    if algorithm is Algorithm.UNSUPPORTED:
        return False
    sample = backend.normalizer.normalize_str("12") if backend.normalizer else "12"
    pieces = backend.pre_tokenizer.pre_tokenize_str(sample) if backend.pre_tokenizer else ()
    words = [word for word, _ in pieces] or [sample]
    if algorithm is Algorithm.QWEN2:
        return words == ["1", "2"]
    return words == (["12"] if algorithm is Algorithm.GEMMA else ["▁12"])


def _find_added_tokens(tokenizer: FastTokenizer, text: str) -> list[AddedToken]:
    """Return the added tokens that can occur in `text`, which the normalizer may lowercase."""
    lowercase_text = text.lower()
    added_tokens = tokenizer._tokenizer.get_added_tokens_decoder().values()
    return [token for token in added_tokens if token.content.lower() in lowercase_text]


def _find_wordpiece_difference(tokenizer: FastTokenizer, text: str) -> str | None:
    if not tokenizer.init_kwargs.get("do_basic_tokenize", True):
        return "the backend ignores do_basic_tokenize=False"
    # The slow class kept these tokens whole, even if they were not added tokens.
    for token in (*(tokenizer.init_kwargs.get("never_split") or ()), *tokenizer.all_special_tokens):
        if token.lower() in text.lower() and tokenizer.tokenize(token) != [token]:
            return (
                f"the backend splits {token!r}, which is special or in never_split (to keep it "
                f"whole, call tokenizer.add_tokens([{token!r}], special_tokens=True))"
            )
    return None


def _find_sentencepiece_difference(
    tokenizer: FastTokenizer, algorithm: Algorithm, texts: Sequence[str]
) -> str | None:
    backend, text = tokenizer._tokenizer, " ".join(texts)
    for keyword in "sp_model_kwargs", "split_by_punct":
        if tokenizer.init_kwargs.get(keyword):
            return f"the backend does not apply {keyword} in the same way"
    # With `"add_prefix_space": null`, which 5.x cannot tell from no entry, only the slow class
    # omitted the leading space.
    legacy = tokenizer.init_kwargs.get("legacy", vars(tokenizer).get("legacy"))
    if legacy is False and not tokenizer.init_kwargs.get("add_prefix_space"):
        return "legacy=False without add_prefix_space=True can omit the leading space"
    if algorithm is Algorithm.ALBERT and _ALBERT_SPECIAL_CASE.search(text):
        return "the text has a non-ASCII character, doubled quotes, or a comma after a digit"

    # A pre-tokenizer that drops whitespace, as SentencePiece does, handles special tokens alike.
    pre_tokenizer = get_component_backend(backend).pre_tokenizer
    drops_whitespace = pre_tokenizer is not None and not pre_tokenizer.pre_tokenize_str(" ")
    for token in _find_added_tokens(tokenizer, text):
        if not (token.special and drops_whitespace):
            return f"the whitespace around the added token {token.content!r} is handled differently"
    if not drops_whitespace and any(text != text.strip() for text in texts):
        return "leading or trailing whitespace is handled differently"

    if type(backend.model).__name__ == "Unigram" and backend.token_to_id("<0x00>") is not None:
        ids = tokenizer._encode_plus(text=text, add_special_tokens=False, verbose=False)[
            "input_ids"
        ]
        if tokenizer.unk_token_id in ids:
            return "the backend has no byte fallback for a character of the text"
    return None
