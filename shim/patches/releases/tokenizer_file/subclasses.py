"""Adapts the arguments that a subclass's constructor receives, and those that it passes on."""

from __future__ import annotations

from shim.core.call import Call, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.errors import ArgumentTypeError
from shim.core.introspection import get_parameters
from shim.patches.releases._legacy_subclass import (
    ADDITIONAL_TOKENS,
    EXTRA_TOKENS,
    NAMED_TOKENS,
    find_override,
    is_v4_subclass,
    restore_additional_tokens,
)
from shim.patches.releases._load_context import GENERIC_CLASS_V5

from . import slow_tokenizers
from .pending_load import PATCH_NAME, PendingLoad

_CONVERSION_ATTRIBUTES = "model", "convert_from_spm_model", "_convert_from_sentencepiece"
# Only the slow classes of 4.x called these methods.
_SLOW_METHODS = "_tokenize", "_convert_token_to_id", "prepare_for_tokenization"


def inherits_conversion(load: PendingLoad) -> bool:
    """Return whether a subclass of a model's class should convert vocabulary files as that class.

    Upstream selects the converter by the name of the class, so a subclass loses its id offsets.
    """
    if not load.is_subclass or load.upstream_class.__name__ == GENERIC_CLASS_V5:
        return False
    return find_override(load.tokenizer_class, _CONVERSION_ATTRIBUTES) is None


def add_declared_arguments(kwargs: Kwargs, load: PendingLoad) -> None:
    """Pass the arguments that a constructor from 4.x declares, and that 5.x drops or renames."""
    parameters = get_parameters(load.tokenizer_class.__init__, unwrap=True).named
    flags = {} if load.is_saved_by_v5 else slow_tokenizers.get_flags(load)
    v4_kwargs = {**flags, "tokenizer_file": load.tokenizer_path}
    if is_v4_subclass(load.tokenizer_class):
        named_tokens = kwargs.get(NAMED_TOKENS, {})
        for name in named_tokens.keys() & parameters:
            # On 4.x, a named token is special only if the dict `extra_special_tokens` lists it.
            is_special = name in (load.settings.get(EXTRA_TOKENS) or ())
            v4_kwargs[name] = named_tokens[name] if is_special else named_tokens.pop(name)
        if ADDITIONAL_TOKENS in parameters:
            restore_additional_tokens(kwargs, load)
    kwargs.update({name: value for name, value in v4_kwargs.items() if name in parameters})


def adapt_base_call(call: Call, load: PendingLoad) -> Call:
    """Correct the `super().__init__` call of a subclass that was written for 4.x."""
    tokenizer_path = load.tokenizer_path
    if call.name == f"{GENERIC_CLASS_V5}.__init__":
        return _pass_tokenizer_file(call, tokenizer_path) if tokenizer_path else call
    adapted_call = call.replace()
    # 4.x takes file paths at the positions of `vocab` and `merges`, which 5.x also passes by name.
    if len(call.args) > 1 and _has_redundant_paths(call, load):
        _check_slow_overrides(call)
        adapted_call.args = call.args[:1]
    # Given the file too, the base class would discard the backend that the arguments configure.
    if tokenizer_path and isinstance(adapted_call.get("vocab"), (dict, list)):
        adapted_call.kwargs.pop("tokenizer_file", None)
    return adapted_call


def _has_redundant_paths(call: Call, load: PendingLoad) -> bool:
    """Return whether the positional arguments are paths that the keyword `vocab` supersedes."""
    paths = call.args[1:]
    if not all(isinstance(path, (str, type(None))) for path in paths):
        return False
    is_converted = "vocab" in call.kwargs and set(paths) <= {None, *load.files.values()}
    return bool(load.tokenizer_path) or is_converted


def _pass_tokenizer_file(call: Call, tokenizer_path: str) -> Call:
    """Given only `vocab`, the generic constructor builds a backend with no pre-tokenizer."""
    adapted_call = call.replace(tokenizer_file=tokenizer_path)
    if adapted_call.kwargs.pop("vocab", None) is not None and not call.get("tokenizer_file"):
        increment_counter(PATCH_NAME, WRONG_RESULT)
    adapted_call.kwargs.pop("merges", None)
    return adapted_call


def _check_slow_overrides(call: Call) -> None:
    """Keep a constructor failing, as on unpatched 5.x, if the backend would bypass an override."""
    tokenizer_class = type(call.args[0])
    method_name = find_override(tokenizer_class, _SLOW_METHODS)
    if method_name and "vocab" in call.kwargs:
        raise ArgumentTypeError(
            f"{tokenizer_class.__name__} overrides {method_name}, which its base class never calls "
            "in transformers 5.x, because that class is now a fast tokenizer. Derive it from "
            "PreTrainedTokenizer, or from BertTokenizerLegacy in place of BertTokenizer."
        )
