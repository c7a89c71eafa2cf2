"""`encode_plus` and `batch_encode_plus` as a slow class of 4.x ran them.

Each text becomes a list of ids, which then passes through `prepare_for_model`.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Sequence, Tuple

from .._legacy_class import LegacyClass, has_backend
from .preparation import (
    PREPARE_PARAMETERS,
    check_options,
    create_proxy,
    import_slow_module,
    prepare_ids,
    rename_strategies,
)
from .resolution import RejectedCallError, find_user_override, is_overridden
from .slow_tokenization import tokenize_texts

if TYPE_CHECKING:
    from shim.core.call import Kwargs
    from shim.patches.common.types import BatchEncoding, Column, TokenIds, Tokenizer

# A text and an optional second text. Each is a string, or a list of words, tokens or ids.
TextPair = Tuple[Any, Any]

SEQUENCE_TYPES = list, tuple
# The parameters that follow the texts in 4.57.6, in order.
ENCODE_PARAMETERS = (
    *PREPARE_PARAMETERS[:5],
    "is_split_into_words",
    *PREPARE_PARAMETERS[5:-1],
    "split_special_tokens",
)
BATCH_PREPARE_PARAMETERS = tuple(
    name
    for name in ENCODE_PARAMETERS
    if name not in ("is_split_into_words", "return_offsets_mapping")
)
# The default of each other parameter is None.
_DEFAULTS = {
    "add_special_tokens": True,
    "stride": 0,
    "is_split_into_words": False,
    "return_overflowing_tokens": False,
    "return_special_tokens_mask": False,
    "return_offsets_mapping": False,
    "return_length": False,
    "verbose": True,
}
_PADDING_OPTIONS = "padding", "pad_to_multiple_of", "padding_side", "return_attention_mask"


def add_defaults(parameters: tuple[str, ...], options: Kwargs) -> Kwargs:
    """Return `options` with each of `parameters`, because 4.x passed them all to an override."""
    return {**{name: _DEFAULTS.get(name) for name in parameters}, **options}


def encode_single(
    tokenizer: Tokenizer, legacy_class: LegacyClass, pair: TextPair, options: Kwargs
) -> BatchEncoding:
    row_options = {**_select_prepare_options(options), "prepend_batch_axis": True}
    id_pairs = _convert_pairs(tokenizer, legacy_class, [pair], options)
    return _prepare_rows(tokenizer, legacy_class, id_pairs, row_options)[0]


def encode_batch(
    tokenizer: Tokenizer, legacy_class: LegacyClass, items: Sequence[object], options: Kwargs
) -> BatchEncoding:
    pairs = [_split_item(item, bool(options.get("is_split_into_words"))) for item in items]
    # In a batch, most slow classes used the attribute instead of this argument. With a backend,
    # either one makes a text with an added token raise, and has no effect on any other text.
    splits_special_tokens = has_backend(tokenizer) and options["split_special_tokens"]
    text_options = {
        **options,
        "split_special_tokens": splits_special_tokens or tokenizer.split_special_tokens,
    }
    id_pairs = _convert_pairs(tokenizer, legacy_class, pairs, text_options)
    if not find_user_override(tokenizer, ("_batch_prepare_for_model",)):
        return prepare_batch(tokenizer, legacy_class, id_pairs, options)
    all_options = add_defaults(BATCH_PREPARE_PARAMETERS, options)
    kwargs = rename_strategies({name: all_options[name] for name in BATCH_PREPARE_PARAMETERS})
    return import_slow_module().BatchEncoding(
        tokenizer._batch_prepare_for_model(id_pairs, **kwargs)
    )


def prepare_batch(
    tokenizer: Tokenizer, legacy_class: LegacyClass, id_pairs: Sequence[TextPair], options: Kwargs
) -> BatchEncoding:
    """Prepare each pair without padding, and then pad all rows together."""
    row_options = _select_prepare_options(options)
    padding_options = {name: row_options.pop(name) for name in _PADDING_OPTIONS if name in options}
    row_options.update(return_attention_mask=False, return_tensors=None)
    columns: dict[str, Column] = {}
    for row in _prepare_rows(tokenizer, legacy_class, id_pairs, row_options):
        for key, value in row.items():
            columns.setdefault(key, []).append(value)
    padded_columns = tokenizer.pad(
        columns or {tokenizer.model_input_names[0]: []},
        max_length=options["max_length"],
        verbose=False,
        **padding_options,
    )
    tensor_type = options.get("return_tensors")
    return import_slow_module().BatchEncoding(dict(padded_columns), tensor_type=tensor_type)


def _select_prepare_options(options: Kwargs) -> Kwargs:
    selected = {name: options[name] for name in PREPARE_PARAMETERS if name in options}
    selected.pop("return_offsets_mapping", None)
    return selected


def _split_item(item: object, is_split_into_words: bool) -> TextPair:
    if not isinstance(item, SEQUENCE_TYPES):
        return item, None
    if is_split_into_words and not (item and isinstance(item[0], SEQUENCE_TYPES)):
        return item, None
    if len(item) != 2:
        raise RejectedCallError(f"Expected a text or a pair, got a sequence of length {len(item)}.")
    return item[0], item[1]


def _convert_pairs(
    tokenizer: Tokenizer, legacy_class: LegacyClass, pairs: Sequence[TextPair], options: Kwargs
) -> list[TextPair]:
    """Check the whole call, and then convert each text to ids."""
    if options.get("return_offsets_mapping"):
        raise RejectedCallError("return_offsets_mapping=True requires a fast tokenizer.")
    check_options(options, has_pair=any(second is not None for _, second in pairs))
    for first, second in pairs:
        _check_text(legacy_class, first)
        if second is not None:
            _check_text(legacy_class, second)
    convert_to_ids = partial(_convert_to_ids, tokenizer, legacy_class, options)
    return [
        (convert_to_ids(first), None if second is None else convert_to_ids(second))
        for first, second in pairs
    ]


def _prepare_rows(
    tokenizer: Tokenizer,
    legacy_class: LegacyClass,
    id_pairs: Sequence[TextPair],
    row_options: Kwargs,
) -> list[BatchEncoding]:
    has_override = is_overridden(tokenizer, "prepare_for_model")
    proxy = create_proxy(tokenizer, (legacy_class,), row_options)
    rows = []
    for ids, pair_ids in id_pairs:
        if has_override:
            rows.append(tokenizer.prepare_for_model(ids, pair_ids=pair_ids, **row_options))
        else:
            rows.append(prepare_ids(proxy, ids, pair_ids, row_options))
    return rows


def _check_text(legacy_class: LegacyClass, text: object) -> None:
    if legacy_class.family_name in ("Luke", "MLuke") and not isinstance(text, str):
        raise RejectedCallError(f"Expected a string, got {text!r:.80}.")
    is_list = isinstance(text, SEQUENCE_TYPES) and text and isinstance(text[0], (str, int))
    if not is_list and not isinstance(text, str):
        raise RejectedCallError(
            f"Expected a string, or a non-empty list of strings or integers, got {text!r:.80}."
        )


def _convert_to_ids(
    tokenizer: Tokenizer, legacy_class: LegacyClass, options: Kwargs, text: str | Sequence[Any]
) -> TokenIds:
    """Convert a string, or a list of words, tokens or ids, to ids without special tokens."""
    if isinstance(text, str):
        return _tokenize(tokenizer, legacy_class, [text], options, are_words=False)
    elements: list[Any] = list(text)
    if isinstance(elements[0], int):
        return elements
    if options.get("is_split_into_words"):
        return _tokenize(tokenizer, legacy_class, elements, options, are_words=True)
    return list(tokenizer.convert_tokens_to_ids(elements))


def _tokenize(
    tokenizer: Tokenizer,
    legacy_class: LegacyClass,
    texts: Sequence[str],
    options: Kwargs,
    are_words: bool,
) -> TokenIds:
    if has_backend(tokenizer):
        rows = tokenize_texts(tokenizer, legacy_class, texts, options, are_words)
        return [token_id for row in rows for token_id in row]
    # `encode_plus` passed the keywords that it did not declare to `tokenize`.
    kwargs = {name: options[name] for name in options if name not in PREPARE_PARAMETERS}
    kwargs.pop("is_split_into_words", None)
    if are_words:
        kwargs["is_split_into_words"] = True
    tokens = [token for text in texts for token in tokenizer.tokenize(text, **kwargs)]
    return list(tokenizer.convert_tokens_to_ids(tokens))
