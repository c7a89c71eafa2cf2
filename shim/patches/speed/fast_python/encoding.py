"""Encodes texts without the layers of methods that only pass about 20 keywords to each other.

A hook returns None if one of those methods is overridden. It calls all other methods of the
tokenizer with upstream's arguments, in upstream's order.
"""

from __future__ import annotations

from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

from shim.core.call import Args, Call, Kwargs, ReturnValue
from shim.core.introspection import OverrideDetector
from shim.patches.releases.slow_subclasses.routing import needs_no_routing
from shim.patches.releases.slow_subclasses.tokenization import has_no_words

from .preparation import (
    MODULE_V4,
    MODULE_V5,
    SLOW_BASE_MODULES,
    Strategies,
    build_feature,
    call_pad,
    has_base_pad_token,
    pad_feature,
)

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Feature, TokenIds, Tokenizer

_OVERRIDES = OverrideDetector(
    "_encode_plus",
    "prepare_for_model",
    "_get_padding_truncation_strategies",
    modules=SLOW_BASE_MODULES,
)
_STRATEGY_KEYWORDS = frozenset(
    ("padding", "truncation", "max_length", "pad_to_multiple_of", "verbose")
)
_UNSUPPORTED_KEYWORDS = frozenset(("text_target", "text_pair_target", "tokenizer_kwargs"))
_SPLIT_KEYWORD = "split_special_tokens"
_EXTRA_KEYWORDS = frozenset((_SPLIT_KEYWORD,))  # Upstream accepts these through `**kwargs`.


def has_no_trie(text: object, args: Args, kwargs: Kwargs) -> bool:
    return "tokens_trie" not in args[0].__dict__


def encode_plus_v4(passes_split_keyword: bool, call: Call) -> ReturnValue | None:
    """Handle `encode_plus` on 4.x, where `__call__` and `encode` pass it each single text."""
    options, text, text_pair = call.kwargs, call.first_argument, call.get("text_pair")
    is_valid_text = _is_string_list if options.get("is_split_into_words") else _is_text
    if not is_valid_text(text) or not (text_pair is None or is_valid_text(text_pair)):
        return None
    if options.get("return_token_type_ids") and not options.get("add_special_tokens", True):
        return None  # 4.x rejects this combination.
    if not _is_supported_call(call, MODULE_V4):
        return None

    strategies = _resolve_strategies(call)
    tokenize_options = _get_split_option(call, passes_split_keyword)
    if options.get("is_split_into_words"):
        tokenize_options = {"is_split_into_words": True, **tokenize_options}
    feature = _encode_text(call, text_pair, strategies, tokenize_options, copies_ids=False)
    return ReturnValue(_create_encoding(call, feature, prepend_batch_axis=True))


def encode_to_ids_v5(call: Call) -> ReturnValue | None:
    """Handle `encode` on 5.x."""
    text, text_pair = call.first_argument, call.get("text_pair")
    if type(text) is not str or not (text_pair is None or type(text_pair) is str):
        return None
    if not _is_supported_call(call, MODULE_V5):
        return None
    if not needs_no_routing(text, call.args, call.kwargs):
        return None  # slow-subclasses changes this call.
    strategies, tokenize_options = _resolve_strategies(call), _get_split_option(call, False)
    feature = _encode_text(call, text_pair, strategies, tokenize_options)
    if call.kwargs.get("return_tensors") is not None:
        feature = _create_encoding(call, feature, prepend_batch_axis=True)
    return ReturnValue(feature["input_ids"])


def encode_to_batch_v5(call: Call) -> ReturnValue | None:
    """Handle `__call__` on 5.x."""
    tokenizer, options = call.args[0], call.kwargs
    text, text_pair = call.first_argument, call.get("text_pair")
    has_words = options.get("is_split_into_words")
    if type(text) is str:
        is_supported = text_pair is None or type(text_pair) is str
    else:
        is_supported = _is_string_list(text) and (
            text_pair is None
            or (_is_string_list(text_pair) and (has_words or len(text_pair) == len(text)))
        )
    if not is_supported or not _is_supported_call(call, MODULE_V5):
        return None
    if not needs_no_routing(text, call.args, options) or not has_no_words(text, call.args, options):
        return None  # slow-subclasses changes these calls.

    tokenize_options = {
        "return_offsets_mapping": options.get("return_offsets_mapping", False),
        **_get_split_option(call, True),
    }
    strategies = _resolve_strategies(call)
    # Without `text_target`, the call never leaves the input mode, so it needs no isolated copy.
    if not tokenizer._in_target_context_manager and hasattr(tokenizer, "_switch_to_input_mode"):
        tokenizer._switch_to_input_mode()
    is_single_text = type(text) is str or bool(has_words)
    encode = _encode_text if is_single_text else _encode_batch
    columns = encode(call, text_pair, strategies, tokenize_options)
    return ReturnValue(_create_encoding(call, columns, prepend_batch_axis=is_single_text))


def _is_text(value: object) -> bool:
    return type(value) is str


def _is_string_list(value: object) -> bool:
    """Return whether `value` is a non-empty list of strings."""
    return type(value) is list and set(map(type, value)) == {str}


def _is_supported_call(call: Call, slow_module: str) -> bool:
    """Return whether the hook understands all arguments, and bypasses no override."""
    args, options = call.args, call.kwargs
    if len(args) > 3:  # Only `self` and the two inputs may be positional.
        return False
    if options:
        has_unsupported_option = (
            not options.keys() - _EXTRA_KEYWORDS <= call.positions.keys()
            or not options.keys().isdisjoint(islice(call.positions, len(args)))
            or not _UNSUPPORTED_KEYWORDS.isdisjoint(options)
            or options.get("return_overflowing_tokens")
            or options.get("return_offsets_mapping")
        )
        if has_unsupported_option:
            return False
    return (
        call.wraps_upstream
        and _OVERRIDES.has_no_overrides(args[0])
        and type(args[0])._encode_plus.__module__ == slow_module
    )


def _resolve_strategies(call: Call) -> Strategies:
    options = call.kwargs
    keywords = options and {name: options[name] for name in _STRATEGY_KEYWORDS & options.keys()}
    return Strategies(*call.args[0]._get_padding_truncation_strategies(**keywords))


def _get_split_option(call: Call, is_passed_by_default: bool) -> Kwargs:
    """Return the keyword `split_special_tokens`, if upstream passes it to `tokenize`."""
    if _SPLIT_KEYWORD in call.kwargs:
        return {_SPLIT_KEYWORD: call.kwargs[_SPLIT_KEYWORD]}
    return {_SPLIT_KEYWORD: call.args[0].split_special_tokens} if is_passed_by_default else {}


def _convert_to_ids(
    tokenizer: Tokenizer, text: Any, text_pair: Any, tokenize_options: Kwargs
) -> tuple[TokenIds, TokenIds | None]:
    """Return the ids of `text` and of `text_pair`, each of which is a string or a list of words."""
    if type(text) is str:
        tokens = tokenizer.tokenize(text, **tokenize_options)
    else:
        tokens = [token for word in text for token in tokenizer.tokenize(word, **tokenize_options)]
    ids = tokenizer.convert_tokens_to_ids(tokens)
    if text_pair is None:
        return ids, None
    return ids, _convert_to_ids(tokenizer, text_pair, None, tokenize_options)[0]


def _encode_text(
    call: Call,
    text_pair: Any,
    strategies: Strategies,
    tokenize_options: Kwargs,
    copies_ids: bool = True,
) -> Feature:
    tokenizer, padding = call.args[0], strategies.padding
    ids, pair_ids = _convert_to_ids(tokenizer, call.first_argument, text_pair, tokenize_options)
    keeps_length = padding == "do_not_pad" or (
        padding == "longest" and has_base_pad_token(tokenizer)
    )
    if not keeps_length:
        # `prepare_for_model` reads the padding token again, which can run a subclass's code.
        tokenizer._get_padding_truncation_strategies(*strategies[:3])
    feature = build_feature(call, ids, pair_ids, strategies, copies_ids)
    return pad_feature(call, feature, strategies, keeps_length)


def _encode_batch(
    call: Call, text_pairs: list[str] | None, strategies: Strategies, tokenize_options: Kwargs
) -> Feature:
    tokenizer, options = call.args[0], call.kwargs
    features = []
    for text, text_pair in zip(call.first_argument, text_pairs or repeat(None)):
        ids, pair_ids = _convert_to_ids(tokenizer, text, text_pair, tokenize_options)
        features.append(build_feature(call, ids, pair_ids, strategies, copies_ids=True))
    columns = {key: [feature[key] for feature in features] for key in features[0]}
    if options.get("return_length"):
        columns["length"] = list(map(len, columns["input_ids"]))
    return call_pad(call, columns, strategies, options.get("return_attention_mask"))


def _create_encoding(call: Call, columns: Feature, prepend_batch_axis: bool) -> BatchEncoding:
    tensor_type = call.kwargs.get("return_tensors")
    if prepend_batch_axis and tensor_type is not None and type(columns) is dict:
        # The result is the same, but fast-tensors converts only columns that have this axis.
        columns, prepend_batch_axis = {key: [row] for key, row in columns.items()}, False
    return call.module.BatchEncoding(columns, None, tensor_type, prepend_batch_axis)
