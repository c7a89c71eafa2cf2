"""Restores the tokenizer methods and attributes that transformers 5.0 removed.

On 5.x, code that uses `encode_plus`, `prepare_for_model`, `additional_special_tokens` or a related
name raises `AttributeError`. With this patch, each name returns the value that it had in 4.57.6.
If that value is ambiguous or cannot be reproduced, it raises an error that names the 5.x
replacement.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Callable

from shim.core.call import Call, CallNext, HookWrapper, ReturnValue
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.errors import CallerError
from shim.core.patch import ErrorPattern, NewAttribute, NewMethod, NewOverride, Patch, Target
from shim.core.targets import FAST_MODULE_V5, target_tokenizer

from .._legacy_class import LEGACY_CLASS_TARGETS, get_legacy_classes, has_backend
from .._legacy_subclass import SUBCLASS_ONLY_METHODS
from .._load_context import read_config
from .._token_lookup import _convert_token_to_id
from . import encoding, preparation, seq2seq, special_tokens
from .attributes import PATCH_NAME, RESTORED_ATTRIBUTES, get_all_special_tokens_extended

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_OLD_KEYWORD, _NEW_KEYWORD = "replace_additional_special_tokens", "replace_extra_special_tokens"


class _MissingMethodError(CallerError, AttributeError):
    """The method is not restored on this tokenizer."""


def sanitize_special_tokens(self: Tokenizer) -> int:
    """Add each special token that the vocabulary lacks, and return the number of added tokens."""
    initial_size = len(self)
    # The result of `add_tokens` also counts existing tokens, depending on the tokenizers version.
    self.add_tokens(get_all_special_tokens_extended(self), special_tokens=True)
    return len(self) - initial_size


def clean_up_tokenization(out_string: str) -> str:
    """Remove the spaces that decoding puts before punctuation and English contractions."""
    text = re.sub(r" ([.?!,])", r"\1", out_string).replace(" ' ", "'")
    return re.sub(r" (n't|'m|'s|'ve|'re)", r"\1", text)


def _rename_replace_keyword(call: Call) -> Call | None:
    if _OLD_KEYWORD not in call.kwargs or call.get(_NEW_KEYWORD) is not None:
        return None
    renamed_call = call.replace(**{_NEW_KEYWORD: call.kwargs[_OLD_KEYWORD]})
    del renamed_call.kwargs[_OLD_KEYWORD]
    return renamed_call


def _build_special_tokens_mask(call: Call) -> ReturnValue | None:
    """Accept ids that have no special tokens yet, as the slow classes of 4.x did."""
    tokenizer, ids, pair_ids = call.args[0], call.first_argument, call.get("token_ids_1")
    if call.get("already_has_special_tokens") or not has_backend(tokenizer):
        return None
    if not all(hasattr(value, "__len__") for value in (ids, () if pair_ids is None else pair_ids)):
        return None
    legacy_classes = get_legacy_classes(tokenizer)
    if legacy_classes[0].is_fast or not legacy_classes[0].family.template:
        return None
    name = "get_special_tokens_mask"
    return ReturnValue(
        special_tokens.run_template_method(name, tokenizer, legacy_classes, ids, pair_ids)
    )


def _restore_additional_tokens(call_next: CallNext, call: Call) -> Tokenizer:
    """Keep the config's `additional_special_tokens`.

    Early 5.x drops that list if `extra_special_tokens` is a dict, as 4.47 and later save it.
    """
    config = read_config(call.first_argument)
    has_keyword = call.kwargs.keys() & {"additional_special_tokens", "extra_special_tokens"}
    tokenizer: Tokenizer = call_next(call)
    config_tokens = config.get("additional_special_tokens")
    if has_keyword or not config_tokens or not isinstance(config.get("extra_special_tokens"), dict):
        return tokenizer
    loaded_tokens = tokenizer.extra_special_tokens
    dropped_tokens = [
        token for token in config_tokens if isinstance(token, str) and token not in loaded_tokens
    ]
    if dropped_tokens and tokenizer.get_added_vocab().keys() >= set(dropped_tokens):
        tokenizer.extra_special_tokens = [*loaded_tokens, *dropped_tokens]
        increment_counter(PATCH_NAME, WRONG_RESULT)
    return tokenizer


_BASE_METHODS = (
    NewMethod(encoding.encode_plus),
    NewMethod(encoding.batch_encode_plus),
    NewMethod(seq2seq.as_target_tokenizer),
    NewMethod(seq2seq.prepare_seq2seq_batch),
    NewMethod(sanitize_special_tokens),
    NewMethod(clean_up_tokenization, is_static=True),
)
_CONDITIONAL_METHODS = tuple(
    NewMethod(function, is_available=special_tokens.keeps_special_tokens)
    for function in (
        preparation.prepare_for_model,
        special_tokens.build_inputs_with_special_tokens,
        special_tokens.create_token_type_ids_from_sequences,
    )
)
_BACKEND_METHODS = (
    NewMethod(preparation.truncate_sequences),
    NewMethod(_convert_token_to_id),
    *_CONDITIONAL_METHODS,
)
_CONDITIONAL_NAMES = frozenset(method.function.__name__ for method in _CONDITIONAL_METHODS)


def _create_getattr(cls: type[Tokenizer]) -> Callable[[Tokenizer, str], object]:
    """Stop upstream's `__getattr__` from returning the descriptor of an unavailable method."""

    def __getattr__(self: Tokenizer, name: str) -> object:
        if name in _CONDITIONAL_NAMES:
            raise _MissingMethodError(
                f"{type(self).__name__} has no attribute {name}. It is not restored on this "
                "tokenizer, because its result would lack the model's special tokens. Call "
                "tokenizer(text, text_pair), which adds them."
            )
        if name in SUBCLASS_ONLY_METHODS:
            raise _MissingMethodError(f"{type(self).__name__} has no attribute {name}")
        return super(cls, self).__getattr__(name)

    return __getattr__


_RESTORED_NAMES = (
    *(method.function.__name__ for method in (*_BASE_METHODS, *_BACKEND_METHODS)),
    *(attribute.name for attribute in RESTORED_ATTRIBUTES),
)
_OTHER_OBJECT_REGEX = r"\b(?!\w*(Tokenizer|Backend|super))\w+'? object has no attribute"

PATCH = Patch(
    name=PATCH_NAME,
    summary="encode_plus, prepare_for_model and the other tokenizer methods that 5.0 removed "
    "return their 4.x results, or raise an error that names the 5.x replacement",
    targets=(
        *(target_tokenizer(method.function.__name__, method) for method in _BASE_METHODS),
        *(
            Target(FAST_MODULE_V5, f"TokenizersBackend.{method.function.__name__}", method)
            for method in _BACKEND_METHODS
        ),
        *(
            target_tokenizer(attribute.name, NewAttribute(attribute))
            for attribute in RESTORED_ATTRIBUTES
        ),
        Target(FAST_MODULE_V5, "TokenizersBackend.__getattr__", NewOverride(_create_getattr)),
        target_tokenizer("add_special_tokens", _rename_replace_keyword),
        target_tokenizer("get_special_tokens_mask", _build_special_tokens_mask, "token_ids_0"),
        target_tokenizer(
            "_from_pretrained",
            lambda call: HookWrapper(_restore_additional_tokens),
            "resolved_vocab_files",
        ),
        *LEGACY_CLASS_TARGETS,
    ),
    reproducer='tokenizer.encode_plus("a")["input_ids"], '
    "tokenizer.build_inputs_with_special_tokens([5])",
    expected=([2, 5, 3], [2, 5, 3]),
    min_version="5.0.0",
    is_regression=True,
    error_patterns=(
        *(
            ErrorPattern(
                f"has no attribute {name}",
                only_if="the 4.x method added the same special tokens as the post-processor"
                if name in _CONDITIONAL_NAMES
                else "",
                exclude_regex=_OTHER_OBJECT_REGEX,
            )
            for name in _RESTORED_NAMES
        ),
        ErrorPattern(f"unexpected keyword argument '{_OLD_KEYWORD}'"),
        ErrorPattern(
            "does not implement get_special_tokens_mask for non-formatted sequences",
            only_if="the tokenizer was loaded by a model's class, or with use_fast=False",
        ),
    ),
    changed_results="Assigning `additional_special_tokens` had no effect on the tokenizer. It now "
    "marks the tokens as special.",
    uses_backend=True,
)
