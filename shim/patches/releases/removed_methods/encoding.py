"""The restored `encode_plus` and `batch_encode_plus`, where `self` is a tokenizer of 5.x."""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

from shim.core.errors import ArgumentTypeError, InvalidArgumentError

from .._legacy_class import LegacyClass, get_legacy_classes, has_backend
from .._legacy_keywords import has_prefix_space_enabled
from . import fast_encoding, slow_encoding
from .preparation import bind_options, rename_strategies, resolve_strategies
from .private_methods import BATCH_METHODS
from .resolution import check_supported, find_user_override, resolve_result
from .slow_encoding import ENCODE_PARAMETERS
from .slow_tokenization import check_texts
from .special_tokens import TEMPLATE_METHOD_NAMES, matches_post_processor

if TYPE_CHECKING:
    from shim.core.call import Kwargs
    from shim.patches.common.types import BatchEncoding, Tokenizer

# The methods that only a slow class called after it had tokenized the text.
_SLOW_PATH_METHODS = (
    *TEMPLATE_METHOD_NAMES,
    "_pad",
    "num_special_tokens_to_add",
    "pad",
    "prepare_for_model",
    "truncate_sequences",
)


def encode_plus(
    self: Tokenizer, text: object, text_pair: object = None, *args: object, **kwargs: object
) -> BatchEncoding:
    """Encode one text or one pair."""
    options = resolve_strategies(self, bind_options(ENCODE_PARAMETERS, args, kwargs))
    options.setdefault("split_special_tokens", self.split_special_tokens)
    legacy_classes = get_legacy_classes(self)
    if legacy_classes[-1].is_fast:  # A fast class encoded a single text as a batch of one.
        _check_overrides(self, "encode_plus", ("_batch_encode_plus",))
    if len(legacy_classes) == 1 and find_user_override(self, ("_encode_plus",)):
        if not has_backend(self):
            options = slow_encoding.add_defaults(ENCODE_PARAMETERS, options)
        return fast_encoding.call_encode_plus(self, text, text_pair, options)
    _check_call(self, "encode_plus", legacy_classes, options)
    if text_pair is None:
        legacy_classes = _omit_equivalent_class(self, legacy_classes, [text], options)

    def get_result(legacy_class: LegacyClass) -> BatchEncoding:
        encoding = fast_encoding if legacy_class.is_fast else slow_encoding
        return encoding.encode_single(self, legacy_class, (text, text_pair), options)

    def describe_replacements() -> tuple[str, str]:
        if not isinstance(text, str) and not options.get("is_split_into_words"):
            return "call tokenizer.convert_tokens_to_ids(tokens)", "call tokenizer(text, text_pair)"
        return _describe_replacements(options)

    return resolve_result("encode_plus", legacy_classes, get_result, describe_replacements)


def batch_encode_plus(
    self: Tokenizer, batch_text_or_text_pairs: Sequence[object], *args: object, **kwargs: object
) -> BatchEncoding:
    """Encode a list of texts or of pairs."""
    name, items = "batch_encode_plus", batch_text_or_text_pairs
    options = resolve_strategies(self, bind_options(ENCODE_PARAMETERS, args, kwargs))
    options.setdefault("split_special_tokens", False)
    legacy_classes = get_legacy_classes(self)
    has_slow_override = not has_backend(self) and find_user_override(self, BATCH_METHODS)
    if has_slow_override and hasattr(self, "_batch_encode_plus"):
        kwargs = slow_encoding.add_defaults(ENCODE_PARAMETERS, options)
        return self._batch_encode_plus(batch_text_or_text_pairs=items, **rename_strategies(kwargs))
    _check_overrides(self, name, ("_batch_encode_plus", "_batch_prepare_for_model", "_encode_plus"))
    _check_call(self, name, legacy_classes, options)
    if isinstance(items, slow_encoding.SEQUENCE_TYPES):
        legacy_classes = _omit_equivalent_class(self, legacy_classes, items, options)

    def get_result(legacy_class: LegacyClass) -> BatchEncoding:
        encoding = fast_encoding if legacy_class.is_fast else slow_encoding
        return encoding.encode_batch(self, legacy_class, items, options)

    return resolve_result(name, legacy_classes, get_result, lambda: _describe_replacements(options))


def _check_overrides(tokenizer: Tokenizer, method_name: str, names: tuple[str, ...]) -> None:
    override_name = find_user_override(tokenizer, names)
    if override_name:
        raise InvalidArgumentError(
            f"{method_name} cannot apply {type(tokenizer).__name__}.{override_name} as "
            "transformers 4.x did. In 5.x, _encode_plus handles single texts and batches: move "
            "the override's logic there, and call tokenizer(text)."
        )


def _check_call(
    tokenizer: Tokenizer, method_name: str, legacy_classes: Sequence[LegacyClass], options: Kwargs
) -> None:
    """Raise for an unsupported class, and for a keyword that the backend would ignore."""
    check_supported(method_name, tokenizer, legacy_classes[0])
    unsupported_names = options.keys() - ENCODE_PARAMETERS
    if legacy_classes[0].family.prefix_space:
        unsupported_names.discard("add_prefix_space")
    if unsupported_names and has_backend(tokenizer):
        raise ArgumentTypeError(
            f"{method_name}() got an unexpected keyword argument {min(unsupported_names)!r}. "
            "Remove it, or pass it to tokenizer(text) if the class of 5.x supports it."
        )


def _omit_equivalent_class(
    tokenizer: Tokenizer,
    legacy_classes: tuple[LegacyClass, ...],
    items: Sequence[object],
    options: Kwargs,
) -> tuple[LegacyClass, ...]:
    """Return only the fast class if the slow one is certain to give the same result.

    This spares the most common calls, those with single texts, from being encoded twice.
    """
    texts = [item for item in items if isinstance(item, str)]
    if len(legacy_classes) == 1 or len(texts) < len(items):
        return legacy_classes
    slow_class, fast_class = legacy_classes
    slow_path_options = (
        "is_split_into_words",
        "return_length",
        "return_offsets_mapping",
        "return_overflowing_tokens",
    )
    # Neither class can truncate a text to no tokens, but each then returns something different.
    max_length = options["max_length"]
    may_differ = (
        any(options.get(name) for name in slow_path_options)
        or "add_prefix_space" in options
        or options["split_special_tokens"] != tokenizer.split_special_tokens
        or (max_length is not None and max_length <= tokenizer.num_special_tokens_to_add())
        or has_prefix_space_enabled(tokenizer)
        or find_user_override(tokenizer, _SLOW_PATH_METHODS)
        or not matches_post_processor(tokenizer, slow_class)
        or (slow_class.family.deduplicates_eos and tokenizer.eos_token in "".join(texts))
    )
    if may_differ:
        return legacy_classes
    check_texts(tokenizer, slow_class, texts, options)
    return (fast_class,)


def _describe_replacements(options: Kwargs) -> tuple[str, str]:
    """Return the 5.x code for the slow and for the fast class's result."""
    slow_replacement = (
        "truncate the ids from tokenizer.encode(text, add_special_tokens=False), add the special "
        "tokens, and call tokenizer.pad"
    )
    if options.get("return_length"):
        slow_replacement = "count the ids in tokenizer(text)['input_ids']"
    if options.get("return_overflowing_tokens"):
        slow_replacement = (
            "slice the overflow from tokenizer.encode(text, add_special_tokens=False)"
        )
    return slow_replacement, "call tokenizer(text, text_pair) with the same keywords"
