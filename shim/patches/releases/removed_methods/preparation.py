"""The restored `prepare_for_model` and `truncate_sequences`, where `self` is a tokenizer of 5.x.

5.x still has both methods in `PythonBackend`. They are called here, with corrections for the few
cases in which their results differ from those of 4.x.
"""

from __future__ import annotations

import logging
from functools import lru_cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Sequence

from shim.core.errors import ArgumentTypeError
from shim.core.proxies import AttributeProxy

from .._legacy_class import LegacyClass, get_legacy_classes, has_backend
from .._legacy_keywords import translate_length_keywords
from .resolution import (
    RejectedCallError,
    check_supported,
    find_overrides,
    find_user_override,
    resolve_result,
)
from .special_tokens import TEMPLATE_METHOD_NAMES, run_template_method

if TYPE_CHECKING:
    from shim.core.call import Args, Kwargs
    from shim.patches.common.types import BatchEncoding, TokenIds, Tokenizer

# The parameters of `prepare_for_model` that follow `pair_ids` in 4.57.6, in order.
PREPARE_PARAMETERS = (
    "add_special_tokens",
    "padding",
    "truncation",
    "max_length",
    "stride",
    "pad_to_multiple_of",
    "padding_side",
    "return_tensors",
    "return_token_type_ids",
    "return_attention_mask",
    "return_overflowing_tokens",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
    "verbose",
    "prepend_batch_axis",
)
_TYPE_ID_METHOD = "create_token_type_ids_from_sequences"


@lru_cache(maxsize=1)
def import_slow_module() -> Any:
    return import_module("transformers.tokenization_python")


def bind_options(parameters: tuple[str, ...], args: Args, kwargs: Kwargs) -> Kwargs:
    """Return `args` and `kwargs` as keywords, with the current names for deprecated keywords."""
    if len(args) > len(parameters):
        raise ArgumentTypeError(
            f"Expected at most {len(parameters)} optional positional arguments, got {len(args)}."
        )
    options = dict(**dict(zip(parameters, args)), **kwargs)
    # `apply_chat_template` of 5.x always passes this keyword, which an override may forward.
    if not options.get("sanitize_control_tokens"):
        options.pop("sanitize_control_tokens", None)
    return translate_length_keywords(options)


def resolve_strategies(tokenizer: Tokenizer, options: Kwargs) -> Kwargs:
    """Return `options` with explicit values for `padding`, `truncation` and `max_length`."""
    names = "padding", "truncation", "max_length", "pad_to_multiple_of", "verbose"
    padding, truncation, max_length, _ = tokenizer._get_padding_truncation_strategies(
        **{name: options[name] for name in names if name in options}
    )
    return {**options, "padding": padding, "truncation": truncation, "max_length": max_length}


def rename_strategies(options: Kwargs) -> Kwargs:
    """Return resolved `options` as the keywords of a private method, such as `_encode_plus`."""
    kwargs = dict(options)
    kwargs["padding_strategy"] = kwargs.pop("padding")
    kwargs["truncation_strategy"] = kwargs.pop("truncation")
    return kwargs


def check_options(options: Kwargs, has_pair: bool) -> None:
    """Raise for the combinations of resolved `options` that `prepare_for_model` rejected."""
    if options.get("return_token_type_ids") and not options.get("add_special_tokens", True):
        raise RejectedCallError("return_token_type_ids=True requires add_special_tokens=True.")
    if not options.get("return_overflowing_tokens"):
        return
    if options["max_length"] is None:
        raise RejectedCallError("return_overflowing_tokens=True requires max_length.")
    if has_pair and options["truncation"] == "longest_first":
        raise RejectedCallError(
            'For a pair, return_overflowing_tokens=True requires truncation="only_first" or '
            'truncation="only_second".'
        )


def prepare_for_model(
    self: Tokenizer,
    ids: TokenIds,
    pair_ids: TokenIds | None = None,
    *args: object,
    **kwargs: object,
) -> BatchEncoding:
    """Truncate one list of ids or a pair, add special tokens, and pad."""
    options = resolve_strategies(self, bind_options(PREPARE_PARAMETERS, args, kwargs))
    check_options(options, has_pair=pair_ids is not None)
    return prepare_ids(
        create_proxy(self, get_legacy_classes(self), options), ids, pair_ids, options
    )


def create_proxy(
    tokenizer: Tokenizer, legacy_classes: Sequence[LegacyClass], options: Kwargs
) -> Tokenizer:
    """Return a proxy whose methods behave as in `legacy_classes`, unless they are overridden."""
    methods: dict[str, object] = {"truncate_sequences": partial(truncate_sequences, tokenizer)}
    if has_backend(tokenizer):
        for name in TEMPLATE_METHOD_NAMES:
            methods[name] = partial(run_template_method, name, tokenizer, legacy_classes)
        methods["num_special_tokens_to_add"] = lambda pair=False: _count_special_tokens(
            proxy, tokenizer, legacy_classes, pair
        )
    for name in find_overrides(tokenizer, tuple(methods)):
        del methods[name]

    # 5.x changed the type ids of several of its own classes, so only a user's override is kept.
    if not find_user_override(tokenizer, (_TYPE_ID_METHOD,)):
        methods[_TYPE_ID_METHOD] = partial(
            run_template_method, _TYPE_ID_METHOD, tokenizer, legacy_classes
        )
    # Upstream computes these values even if it does not use them, and the classes may disagree.
    if options["max_length"] is None:
        methods["num_special_tokens_to_add"] = lambda pair=False: 0
    returns_type_ids = options.get("return_token_type_ids")
    if returns_type_ids is None:
        returns_type_ids = "token_type_ids" in tokenizer.model_input_names
    if not returns_type_ids:
        methods[_TYPE_ID_METHOD] = lambda ids, pair_ids: []
    proxy: Tokenizer = AttributeProxy(tokenizer, methods)
    return proxy


def _count_special_tokens(
    proxy: Tokenizer, tokenizer: Tokenizer, legacy_classes: Sequence[LegacyClass], has_pair: bool
) -> int:
    def get_count(legacy_class: LegacyClass) -> int:
        if legacy_class.is_fast:
            return int(tokenizer.num_special_tokens_to_add(has_pair))
        return len(proxy.build_inputs_with_special_tokens([], [] if has_pair else None))

    replacements = (
        "reserve len(build_inputs_with_special_tokens([])) ids when truncating",
        "reserve tokenizer.num_special_tokens_to_add() ids when truncating",
    )
    return resolve_result("prepare_for_model", legacy_classes, get_count, lambda: replacements)


def prepare_ids(
    proxy: Tokenizer, ids: TokenIds, pair_ids: TokenIds | None, options: Kwargs
) -> BatchEncoding:
    """Run the `prepare_for_model` of 4.x's base class with resolved `options`."""
    prepare = import_slow_module().PythonBackend.prepare_for_model
    if not options.get("return_overflowing_tokens"):
        return prepare(proxy, ids, pair_ids, **options)

    # 4.x returned the overflow first, even if it was empty or `return_tensors` was set.
    row = prepare(proxy, ids, pair_ids, **{**options, "return_tensors": None})
    length = len(ids) + len(pair_ids or ())
    if options.get("add_special_tokens", True):
        length += proxy.num_special_tokens_to_add(pair=pair_ids is not None)
    excess_count = length - options["max_length"]
    row.data = {"overflowing_tokens": [], "num_truncated_tokens": excess_count, **row.data}
    has_batch_axis = options.get("prepend_batch_axis", False)
    return row.convert_to_tensors(options.get("return_tensors"), has_batch_axis)


def truncate_sequences(
    self: Tokenizer,
    ids: TokenIds,
    pair_ids: TokenIds | None = None,
    num_tokens_to_remove: int = 0,
    truncation_strategy: str = "longest_first",
    stride: int = 0,
) -> tuple[TokenIds, TokenIds | None, TokenIds]:
    """Remove ids from one list or a pair, and return both lists and the overflow."""
    check_supported("truncate_sequences", self, get_legacy_classes(self)[0])
    truncated_ids = {
        "only_first": ids,
        "only_second": pair_ids,
        "longest_first": ids if pair_ids is None else None,
    }.get(getattr(truncation_strategy, "value", truncation_strategy))
    # 5.x would remove the whole sequence, where 4.x logged an error and kept it.
    if truncated_ids is not None and len(truncated_ids) <= num_tokens_to_remove > 0:
        message = "Cannot remove %d tokens from a sequence of length %d. It was not truncated."
        logging.getLogger("transformers").error(message, num_tokens_to_remove, len(truncated_ids))
        return ids, pair_ids, []
    first_ids, second_ids, overflow = import_slow_module().PythonBackend.truncate_sequences(
        self, ids, pair_ids, num_tokens_to_remove, truncation_strategy, stride
    )
    # 5.x can replace an empty `pair_ids` with None, which would turn the pair into a single text.
    return first_ids, pair_ids if second_ids is None else second_ids, overflow
