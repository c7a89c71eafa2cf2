"""The private methods that subclasses of `PreTrainedTokenizer` overrode or called in 4.x."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Sequence

from shim.core.call import Args, Kwargs, Predicate
from shim.core.errors import InvalidArgumentError
from shim.core.introspection import is_upstream_class
from shim.core.patch import Action, NewMethod, Target

from .._legacy_class import get_legacy_classes
from . import slow_encoding
from .preparation import bind_options, resolve_strategies

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Tokenizer

# The methods that a call passed through in 4.x, and that 5.x does not call.
SINGLE_TEXT_METHODS = "_call_one", "encode_plus"
BATCH_METHODS = "_call_one", "batch_encode_plus", "_batch_encode_plus", "_batch_prepare_for_model"


def target_slow_tokenizer(name: str, hook: Action, skip_if: Predicate | None = None) -> Target:
    """Target an attribute of `PreTrainedTokenizer`, which 5.0 renamed to `PythonBackend`."""
    return Target(
        "transformers.tokenization_python", f"PythonBackend.{name}", hook, skip_if=skip_if
    )


def is_batch(text: object, is_split_into_words: bool) -> bool:
    if not isinstance(text, slow_encoding.SEQUENCE_TYPES):
        return False
    if is_split_into_words:
        return bool(text) and isinstance(text[0], slow_encoding.SEQUENCE_TYPES)
    return not text or not isinstance(text[0], int)


def _encode_text_or_batch(
    self: Tokenizer, text: Any, text_pair: Any = None, *args: object, **kwargs: object
) -> BatchEncoding:
    options = bind_options(slow_encoding.ENCODE_PARAMETERS, args, kwargs)
    if not is_batch(text, bool(options.get("is_split_into_words"))):
        return self.encode_plus(text=text, text_pair=text_pair, **options)
    if text_pair is not None and (isinstance(text_pair, str) or len(text_pair) != len(text)):
        raise InvalidArgumentError(
            f"text is a batch of {len(text)} texts, so text_pair must be a list of the same length."
        )
    items = text if text_pair is None else list(zip(text, text_pair))
    return self.batch_encode_plus(batch_text_or_text_pairs=items, **options)


def _bind_strategies(
    tokenizer: Tokenizer, parameters: tuple[str, ...], args: Args, kwargs: Kwargs
) -> Kwargs:
    """Bind the arguments of a method that has `padding_strategy` and `truncation_strategy`."""
    public_names = {"padding_strategy": "padding", "truncation_strategy": "truncation"}
    kwargs = {public_names.get(name, name): value for name, value in kwargs.items()}
    options = {"truncation": False, "split_special_tokens": False}
    options.update(bind_options(parameters, args, kwargs))
    return resolve_strategies(tokenizer, options)


def _encode_batch(
    self: Tokenizer, batch_text_or_text_pairs: Sequence[object], *args: object, **kwargs: object
) -> BatchEncoding:
    options = _bind_strategies(self, slow_encoding.ENCODE_PARAMETERS, args, kwargs)
    legacy_class = get_legacy_classes(self)[0]
    return slow_encoding.encode_batch(self, legacy_class, batch_text_or_text_pairs, options)


def _prepare_batch(
    self: Tokenizer,
    batch_ids_pairs: Sequence[slow_encoding.TextPair],
    *args: object,
    **kwargs: object,
) -> BatchEncoding:
    options = _bind_strategies(self, slow_encoding.BATCH_PREPARE_PARAMETERS, args, kwargs)
    return slow_encoding.prepare_batch(self, get_legacy_classes(self)[0], batch_ids_pairs, options)


def _is_user_tokenizer(tokenizer: Tokenizer) -> bool:
    return not is_upstream_class(type(tokenizer))


# `slow-subclasses` adds these methods, because it also hides them from upstream's `__getattr__`.
PRIVATE_METHODS = {
    "_call_one": NewMethod(_encode_text_or_batch, _is_user_tokenizer),
    "_batch_encode_plus": NewMethod(_encode_batch, _is_user_tokenizer),
    "_batch_prepare_for_model": NewMethod(_prepare_batch, _is_user_tokenizer),
}
