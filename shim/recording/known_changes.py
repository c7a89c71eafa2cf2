"""Recognizes differences that are deliberate changes in transformers 5.x, and names their remedies.

docs/moving.md lists the same changes under "New defaults". A recognized difference still fails.
"""

from __future__ import annotations

import json
import re
from typing import Callable, NamedTuple

from .operations import LOAD, TEXT_GENERATION, TOKENIZER_CALL
from .record_file import Example
from .serializer import ARRAY_ITEMS

_ENCODING_CALLS = (TOKENIZER_CALL, "encode", "encode_plus", "batch_encode_plus", "tokenize")
# These are the spaces that `clean_up_tokenization` removes.
_CLEANED_UP_SPACES = re.compile(r" (?=[.?!,]|n't|'m|'s|'ve|'re)| (') ")
_WHITESPACE_DROPPING_CLASSES = ("T5", "Albert", "XLNet", "XLMRoberta")
_SENTENCEPIECE_SPACE = "▁"


class KnownChange(NamedTuple):
    call_names: tuple[str, ...]
    is_cause: Callable[[Example, Example], bool]  # Takes the recorded and the current call.
    description: str
    remedy: str


def find_known_changes(call_name: str, recorded: Example, current: Example) -> list[KnownChange]:
    return [
        change
        for change in _KNOWN_CHANGES
        if call_name in change.call_names and change.is_cause(recorded, current)
    ]


def _is_wrapped_in_dict(recorded: Example, current: Example) -> bool:
    return isinstance(current.value, dict) and current.value.get("input_ids") == recorded.value


def _is_decoded_as_one_sequence(recorded: Example, current: Example) -> bool:
    if not isinstance(recorded.value, list) or not isinstance(current.value, list):
        return False
    return len(current.value) == 1 < len(recorded.value)


def _is_missing_space_cleanup(recorded: Example, current: Example) -> bool:
    recorded_text, current_text = json.dumps(recorded.value), json.dumps(current.value)
    cleaned_texts = {_CLEANED_UP_SPACES.sub(r"\1", text) for text in (recorded_text, current_text)}
    return len(cleaned_texts) == 1 and len(current_text) > len(recorded_text)


def _is_lower_cased_by_backend(recorded: Example, current: Example) -> bool:
    recorded_text, current_text = str(recorded.value), str(current.value)
    return not current.is_slow_tokenizer and recorded_text.lower() == current_text.lower()


def _has_other_spaces_on_slow_tokenizer(recorded: Example, current: Example) -> bool:
    if not current.is_slow_tokenizer or "spaces_between_special_tokens" in current.argument_names:
        return False
    return str(recorded.value).replace(" ", "") == str(current.value).replace(" ", "")


def _has_token_type_ids_on_one_side(recorded: Example, current: Example) -> bool:
    if not isinstance(recorded.value, dict) or not isinstance(current.value, dict):
        return False
    return recorded.value.keys() ^ current.value.keys() == {"token_type_ids"}


def _has_different_input_names(recorded: Example, current: Example) -> bool:
    recorded_names, current_names = (
        set(load.value["model_input_names"] or ()) for load in (recorded, current)
    )
    return recorded_names ^ current_names == {"token_type_ids"}


def _has_generic_padding_side(recorded: Example, current: Example) -> bool:
    is_generic_class = current.tokenizer_class == "TokenizersBackend"
    return is_generic_class and recorded.value["padding_side"] != current.value["padding_side"]


def _is_missing_space_tokens(recorded: Example, current: Example) -> bool:
    if not current.tokenizer_class.startswith(_WHITESPACE_DROPPING_CLASSES):
        return False
    recorded_tokens, current_tokens = _list_tokens(recorded), _list_tokens(current)
    recorded_words = [token for token in recorded_tokens if token != _SENTENCEPIECE_SPACE]
    current_words = [token for token in current_tokens if token != _SENTENCEPIECE_SPACE]
    return recorded_words == current_words and len(current_tokens) < len(recorded_tokens)


def _list_tokens(example: Example) -> list[object]:
    """Return the tokens of all sequences in a result, without padding."""

    def flatten_tokens(value: object) -> list[object]:
        if isinstance(value, dict):
            return flatten_tokens(value.get("input_ids", value.get(ARRAY_ITEMS)))
        if isinstance(value, list):
            return [token for item in value for token in flatten_tokens(item)]
        return [example.tokens.get(str(value), value) if isinstance(value, int) else value]

    return [token for token in flatten_tokens(example.value) if token != "<pad>"]


def _is_unpadded_seamless_m4t_call(recorded: Example, current: Example) -> bool:
    if not current.tokenizer_class.startswith("SeamlessM4T") or "padding" in current.argument_names:
        return False
    return _list_tokens(recorded) == _list_tokens(current)


def _is_code_llama_pair(recorded: Example, current: Example) -> bool:
    return current.tokenizer_class.startswith("CodeLlama") and "text_pair" in current.argument_names


def _is_wav2vec2_word_list(recorded: Example, current: Example) -> bool:
    is_wav2vec2 = current.tokenizer_class.startswith("Wav2Vec2")
    return is_wav2vec2 and "is_split_into_words" in current.argument_names


def _is_no_longer_slow(recorded: Example, current: Example) -> bool:
    return recorded.is_slow_tokenizer and not current.is_slow_tokenizer


_KNOWN_CHANGES = (
    KnownChange(
        ("apply_chat_template",),
        _is_wrapped_in_dict,
        "apply_chat_template returns a dict.",
        "Pass return_dict=False.",
    ),
    KnownChange(
        ("batch_decode",),
        _is_decoded_as_one_sequence,
        "batch_decode treats a flat list of ids as one sequence.",
        "Call batch_decode([[token_id] for token_id in ids]).",
    ),
    KnownChange(
        ("decode", "batch_decode", TEXT_GENERATION),
        _is_missing_space_cleanup,
        "decoding keeps the spaces before punctuation for BPE tokenizers.",
        "Pass clean_up_tokenization_spaces=True to this call, and clean_up_tokenization_spaces_"
        "for_bpe_even_though_it_will_corrupt_output=True to from_pretrained.",
    ),
    KnownChange(
        ("decode", "batch_decode", TEXT_GENERATION),
        _is_lower_cased_by_backend,
        "tokenizers 0.23 decodes an added token in its normalized form, such as lower case.",
        "Add the token as AddedToken(text, normalized=False), or accept it with --ignore.",
    ),
    KnownChange(
        ("decode", "batch_decode"),
        _has_other_spaces_on_slow_tokenizer,
        "a slow tokenizer no longer decodes spaces around added tokens.",
        "For remote code or a subclass from 4.x, pass spaces_between_special_tokens=True.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _has_token_type_ids_on_one_side,
        "some classes have another default for return_token_type_ids.",
        "Pass the recorded model_input_names to from_pretrained.",
    ),
    KnownChange(
        (LOAD,),
        _has_different_input_names,
        "some classes have another default for return_token_type_ids.",
        "Pass the recorded model_input_names to from_pretrained.",
    ),
    KnownChange(
        (LOAD,),
        _has_generic_padding_side,
        "AutoTokenizer loads TokenizersBackend, which has another default padding side.",
        "Pass the recorded padding_side to from_pretrained.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _is_missing_space_tokens,
        "T5, ALBERT, XLNet and XLM-R drop extra whitespace, as SentencePiece does.",
        "Load the tokenizer with PreTrainedTokenizerFast.from_pretrained.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _is_unpadded_seamless_m4t_call,
        "SeamlessM4T does not pad by default.",
        "Pass padding=True and pad_to_multiple_of=2.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _is_code_llama_pair,
        "CodeLlama treats a second text as a pair, not as an infilling suffix.",
        "Stay on 4.x for infilling with two texts.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _is_wav2vec2_word_list,
        "Wav2Vec2 handles is_split_into_words=True differently.",
        "Pass one text, with a space before each word.",
    ),
    KnownChange(
        _ENCODING_CALLS,
        _is_no_longer_slow,
        "the recorded call used a slow tokenizer, but use_fast=False and the slow class names "
        "now load a fast one.",
        "If that is the cause, load a slow class such as BertTokenizerLegacy, where one exists.",
    ),
)
