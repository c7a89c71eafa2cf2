"""The encoding methods of the 4.57.6 base class, where `self` is a fast tokenizer of 5.x.

Each passes the same keywords to the next as on 4.x, because overrides read them from `kwargs`.
"""

from __future__ import annotations

from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, Callable, Sequence

from shim.core.call import Args, Kwargs
from shim.core.errors import ArgumentTypeError, InvalidArgumentError
from shim.core.introspection import is_upstream_class
from shim.core.targets import FAST_MODULE_V5
from shim.patches.releases._load_context import set_temporarily
from shim.patches.releases.removed_methods.preparation import (
    bind_options,
    rename_strategies,
    resolve_strategies,
)
from shim.patches.releases.removed_methods.private_methods import is_batch
from shim.patches.releases.removed_methods.slow_encoding import (
    ENCODE_PARAMETERS,
    SEQUENCE_TYPES,
    add_defaults,
)

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, FastTokenizer

_RESOLVED_NAMES = {"padding": "padding_strategy", "truncation": "truncation_strategy"}
_RESOLVED_PARAMETERS = tuple(_RESOLVED_NAMES.get(name, name) for name in ENCODE_PARAMETERS)
# The options that follow the texts in `encode_plus`, with their defaults.
DEFAULT_OPTIONS = add_defaults(ENCODE_PARAMETERS, {"padding": False, "split_special_tokens": False})

# The `id` of the tokenizer and the name of the method, for each call that has not returned yet.
_active_calls: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("active_calls", default=())


def _get_base_class() -> Any:
    return import_module(FAST_MODULE_V5).TokenizersBackend


def is_method_active(tokenizer: FastTokenizer, name: str) -> bool:
    return (id(tokenizer), name) in _active_calls.get()


def call_method(tokenizer: FastTokenizer, name: str, /, *args: object, **kwargs: object) -> Any:
    """Call the method `name`, or the base class's version of it if the call would be recursive.

    A class that also supports 5.x can implement `encode_plus` by calling the tokenizer.
    """
    if is_method_active(tokenizer, name):
        return getattr(_get_base_class(), name)(tokenizer, *args, **kwargs)
    with set_temporarily(_active_calls, (*_active_calls.get(), (id(tokenizer), name))):
        return getattr(tokenizer, name)(*args, **kwargs)


def _bind_public_options(args: Args, kwargs: Kwargs, split_special_tokens: bool) -> Kwargs:
    options = bind_options(ENCODE_PARAMETERS, args, kwargs)
    return {**DEFAULT_OPTIONS, "split_special_tokens": split_special_tokens, **options}


def _bind_resolved_options(args: Args, kwargs: Kwargs) -> Kwargs:
    return dict(**dict(zip(_RESOLVED_PARAMETERS, args)), **kwargs)


def _resolve_options(tokenizer: FastTokenizer, options: Kwargs) -> Kwargs:
    return rename_strategies(resolve_strategies(tokenizer, options))


def _check_text(parameter: str, text: object) -> None:
    """Raise unless `text` is a string, or lists of strings that are nested at most twice."""
    element = text
    for _ in range(2):
        if isinstance(element, SEQUENCE_TYPES):
            element = element[0] if element else ""
    if not isinstance(element, str):
        raise InvalidArgumentError(
            f"{parameter} must be a string, a list of strings or a list of lists of strings, got "
            f"{text!r:.80}."
        )


def encode_texts(
    self: FastTokenizer, text: Any, text_pair: Any = None, *args: object, **kwargs: object
) -> BatchEncoding:
    """Serve as `_call_one`: pass a batch to `batch_encode_plus`, and one text to `encode_plus`."""
    options = _bind_public_options(args, kwargs, split_special_tokens=False)
    _check_text("text", text)
    _check_text("text_pair", "" if text_pair is None else text_pair)
    if not is_batch(text, options["is_split_into_words"]):
        return call_method(self, "encode_plus", text=text, text_pair=text_pair, **options)
    if isinstance(text_pair, str):
        raise ArgumentTypeError("text is a batch, so text_pair must be a list or a tuple.")
    if text_pair is not None and len(text_pair) != len(text):
        raise InvalidArgumentError(f"text has {len(text)} items, and text_pair {len(text_pair)}.")
    items = text if text_pair is None else list(zip(text, text_pair))
    return call_method(self, "batch_encode_plus", batch_text_or_text_pairs=items, **options)


def encode_single_text(
    self: FastTokenizer, text: object, text_pair: object = None, *args: object, **kwargs: object
) -> BatchEncoding:
    """Serve as `encode_plus`."""
    options = _bind_public_options(args, kwargs, self.split_special_tokens)
    return self._encode_plus(text=text, text_pair=text_pair, **_resolve_options(self, options))


def encode_batch(
    self: FastTokenizer, batch_text_or_text_pairs: object, *args: object, **kwargs: object
) -> BatchEncoding:
    """Serve as `batch_encode_plus`."""
    options = _resolve_options(self, _bind_public_options(args, kwargs, False))
    options["batch_text_or_text_pairs"] = batch_text_or_text_pairs
    return call_method(self, "_batch_encode_plus", **options)


def encode_resolved_text(
    self: FastTokenizer, text: object, text_pair: object = None, *args: object, **kwargs: object
) -> BatchEncoding:
    """Serve as `_encode_plus`: encode a batch of one item, and remove the batch dimension."""
    defaults = _resolve_options(self, DEFAULT_OPTIONS)
    options = {**defaults, **_bind_resolved_options(args, kwargs)}
    item = (text, text_pair) if text_pair else text
    batch = call_method(self, "_batch_encode_plus", [item], **options)
    if options["return_tensors"] is not None or options["return_overflowing_tokens"]:
        return batch
    columns = {
        key: rows[0] if len(rows) and isinstance(rows[0], list) else rows
        for key, rows in batch.items()
    }
    return import_module(FAST_MODULE_V5).BatchEncoding(columns, batch.encodings)


def encode_resolved_batch(
    self: FastTokenizer, batch_text_or_text_pairs: Sequence[object], *args: object, **kwargs: object
) -> BatchEncoding:
    """Serve as `_batch_encode_plus`, by calling `_encode_plus` of the 5.x base class."""
    items, options = batch_text_or_text_pairs, _bind_resolved_options(args, kwargs)
    unknown_names = options.keys() - _RESOLVED_PARAMETERS
    if unknown_names:
        raise ArgumentTypeError(
            f"_batch_encode_plus() got an unexpected keyword argument {min(unknown_names)!r}"
        )
    # 5.x would read these inputs as a single text.
    is_word_list = options.get("is_split_into_words") and (not items or isinstance(items[0], str))
    if is_word_list or not isinstance(items, SEQUENCE_TYPES):
        raise ArgumentTypeError(
            f"batch_text_or_text_pairs must be a list or a tuple of inputs, got {items!r:.80}."
        )
    options.setdefault("split_special_tokens", False)
    with set_temporarily(_active_calls, (*_active_calls.get(), (id(self), "_batch_encode_plus"))):
        return _get_base_class()._encode_plus(self, text=items, **options)


class ModeSwitch:
    """`_switch_to_input_mode` or `_switch_to_target_mode`, which do nothing in the base class.

    Only an instance of a subclass has the attribute: fast paths test the class for an override.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, cls: type) -> Callable[[], None]:
        if is_upstream_class(cls):
            raise AttributeError(self._name)
        parent = super(_get_base_class(), cls if instance is None else instance)
        if instance is None or hasattr(parent, self._name):  # A later mixin can define it.
            return getattr(parent, self._name)  # type: ignore[no-any-return]
        return lambda: None
