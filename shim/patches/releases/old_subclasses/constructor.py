"""Makes `TokenizersBackend.__init__` behave as `PreTrainedTokenizerFast.__init__` of 4.57.6."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs, ReturnValue
from shim.core.patch import Target
from shim.core.targets import FAST_MODULE_V5
from shim.patches.common.post_processors import BOS_EOS_FLAGS
from shim.patches.releases._legacy_subclass import (
    ADDITIONAL_TOKENS,
    EXTRA_TOKENS,
    NAMED_TOKENS,
    get_slow_class,
    has_v4_constructor,
)
from shim.patches.releases._load_context import is_loaded_from_files

from .active_load import SubclassLoad, get_active_load
from .conversion import convert_slow_tokenizer, convert_tiktoken_file

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer, Tokenizer

SLOW_TOKENIZER = "__slow_tokenizer"

# The entries of a slow tokenizer's `init_kwargs` that do not apply to the fast tokenizer.
_SLOW_ONLY_KWARGS = "added_tokens_decoder", "backend", "from_slow", "tokenizer_file", NAMED_TOKENS
_FLAG_ATTRIBUTES = tuple(f"_{name}" for name in BOS_EOS_FLAGS)


def _intercept_constructor(call: Call) -> HookWrapper | None:
    """Skip a class that has built its own backend, or that supplies a vocabulary as on 5.x."""
    tokenizer = call.args[0]
    if "_tokenizer" in vars(tokenizer) or call.kwargs.get("vocab") is not None:
        return None
    if not has_v4_constructor(type(tokenizer)):
        return None
    load = get_active_load(type(tokenizer))
    # Unpatched 5.x passes no `tokenizer_file` during a load, and uses both sources otherwise.
    sources = ("tokenizer_object",) if load else ("tokenizer_object", "tokenizer_file")
    if get_slow_class(type(tokenizer)) or not any(map(call.kwargs.get, sources)):
        return HookWrapper(partial(_construct_as_v4, load), is_counted=True)
    return HookWrapper(partial(_construct_as_v5, load)) if load else None


def _construct_as_v5(load: SubclassLoad, call_next: CallNext, call: Call) -> None:
    """Undo the 4.x arguments of `load` for a class that supplies its own backend."""
    call = call.replace()
    _translate_special_tokens(call.kwargs)
    for name in BOS_EOS_FLAGS:
        is_from_config = name not in load.kwargs and call.kwargs.get(name) == load.config.get(name)
        if is_from_config and load.files.get("tokenizer_file"):
            call.kwargs.pop(name, None)
    call_next(call)


def _construct_as_v4(load: SubclassLoad | None, call_next: CallNext, call: Call) -> None:
    tokenizer, call = call.args[0], call.replace()
    if load:
        load.is_constructed_as_v4 = True
    kwargs = call.kwargs
    add_prefix_space = kwargs.get("add_prefix_space", False)
    keeps_pre_tokenizer = _is_saved_by_v5(kwargs) and "add_prefix_space" not in kwargs
    slow_tokenizer = _select_backend_source(tokenizer, call.args[1:], kwargs)
    if slow_tokenizer is not None:
        _merge_slow_kwargs(kwargs, slow_tokenizer)
    _translate_special_tokens(kwargs)
    plain_tokens = _pop_plain_tokens(kwargs, tokenizer, load)

    # Upstream overwrites the flags, and rebuilds the post-processor from them. On 4.x, only the
    # subclass does either, when the rest of its constructor runs.
    attributes = tokenizer.__dict__
    assigned_flags = {name: attributes[name] for name in _FLAG_ATTRIBUTES if name in attributes}
    attributes["update_post_processor"] = lambda: None
    try:
        call_next(call)
    finally:
        del attributes["update_post_processor"]
    attributes.update(assigned_flags)

    tokenizer.init_kwargs.update(plain_tokens)
    tokenizer.add_prefix_space = add_prefix_space
    if not keeps_pre_tokenizer:
        _apply_prefix_space(tokenizer.backend_tokenizer, add_prefix_space)


def _is_saved_by_v5(kwargs: Kwargs) -> bool:
    return kwargs.get("backend") == "tokenizers"


def _select_backend_source(
    tokenizer: FastTokenizer, args: Args, kwargs: Kwargs
) -> Tokenizer | None:
    """Assign the backend unless upstream can read it from `kwargs`. Return any slow tokenizer."""
    slow_tokenizer, from_slow = kwargs.pop(SLOW_TOKENIZER, None), kwargs.pop("from_slow", False)
    # Unpatched 5.x saves no vocabulary file, so `tokenizer.json` is then the only source.
    has_only_json = _is_saved_by_v5(kwargs) and not (any(args) or kwargs.get("vocab_file"))
    if from_slow and not has_only_json:
        kwargs.pop("tokenizer_file", None)
    if any(kwargs.get(name) for name in ("tokenizer_object", "tokenizer_file", "gguf_file")):
        return slow_tokenizer
    slow_class = get_slow_class(type(tokenizer))
    if slow_tokenizer is None and slow_class:
        excluded_names = "added_tokens_decoder", "tokenizer_file", "tokenizer_object"
        slow_kwargs = {name: value for name, value in kwargs.items() if name not in excluded_names}
        slow_tokenizer = slow_class(*args, **slow_kwargs)
    if slow_tokenizer is None:
        tokenizer._tokenizer = convert_tiktoken_file(type(tokenizer), kwargs)
    else:
        tokenizer._tokenizer = convert_slow_tokenizer(slow_tokenizer)
    return slow_tokenizer


def _merge_slow_kwargs(kwargs: Kwargs, slow_tokenizer: Tokenizer) -> None:
    """Let the arguments that the slow class passed to its base class replace those in `kwargs`."""
    for name, value in slow_tokenizer.init_kwargs.items():
        if name in (ADDITIONAL_TOKENS, EXTRA_TOKENS) and not isinstance(value, dict):
            # Early 5.x versions add an empty list under the other name.
            kwargs[ADDITIONAL_TOKENS] = value or kwargs.get(ADDITIONAL_TOKENS)
        elif name not in _SLOW_ONLY_KWARGS:
            kwargs[name] = value


def _translate_special_tokens(kwargs: Kwargs) -> None:
    """Give the list and the dict of special tokens their 5.x names."""
    extra_tokens = kwargs.pop(EXTRA_TOKENS, None) or []
    if isinstance(extra_tokens, dict):
        kwargs[NAMED_TOKENS], extra_tokens = extra_tokens, []
    listed_tokens = [*extra_tokens, *(kwargs.pop(ADDITIONAL_TOKENS, None) or ())]
    tokens_by_content = {str(token): token for token in listed_tokens}
    if tokens_by_content:
        kwargs[EXTRA_TOKENS] = list(tokens_by_content.values())
    # 4.x adds a listed token as a special token, even if its `AddedToken` says otherwise.
    for token in (*listed_tokens, *kwargs.get("added_tokens_decoder", {}).values()):
        if not isinstance(token, str) and str(token) in tokens_by_content:
            token.special = True


def _pop_plain_tokens(
    kwargs: Kwargs, tokenizer: FastTokenizer, load: SubclassLoad | None
) -> Kwargs:
    """Remove arguments such as `fill_token`, which 5.x would add to the vocabulary.

    A token stays special if the caller of `load` passed it, or if 5.x saved it as an added token.
    """
    special_names = {*tokenizer.SPECIAL_TOKENS_ATTRIBUTES, *BOS_EOS_FLAGS}
    special_names.update(load.kwargs if load else ())
    added_tokens = kwargs.get("added_tokens_decoder", {}) if _is_saved_by_v5(kwargs) else {}
    saved_contents = set(map(str, added_tokens.values()))
    names = [name for name in kwargs if name.endswith("_token") and name not in special_names]
    return {name: kwargs.pop(name) for name in names if str(kwargs[name]) not in saved_contents}


def _apply_prefix_space(backend: Backend, add_prefix_space: object) -> None:
    """On 4.x, `add_prefix_space` overrides the option of a `ByteLevel` pre-tokenizer."""
    from tokenizers.pre_tokenizers import ByteLevel

    if isinstance(backend.pre_tokenizer, ByteLevel) and isinstance(add_prefix_space, bool):
        backend.pre_tokenizer.add_prefix_space = add_prefix_space


def _store_flag(attribute_name: str, call: Call) -> ReturnValue | None:
    """On 4.x, a constructor's assignment to a flag does not change the post-processor."""
    tokenizer, value = call.args
    tokenizer_class = type(tokenizer)
    if not has_v4_constructor(tokenizer_class):
        return None
    load = get_active_load(tokenizer_class)
    if load:
        is_in_constructor = load.is_constructed_as_v4
    else:
        # Nothing marks the end of a direct construction, which repeats the constructor's argument.
        is_repeated = value == vars(tokenizer).get(attribute_name)
        has_slow_class = get_slow_class(tokenizer_class) is not None
        is_in_constructor = has_slow_class and is_repeated and not is_loaded_from_files(tokenizer)
    if not is_in_constructor and "_tokenizer" in vars(tokenizer):
        return None
    tokenizer.__dict__[attribute_name] = value
    return ReturnValue(None)


TARGETS = (
    Target(FAST_MODULE_V5, "TokenizersBackend.__init__", _intercept_constructor),
    *(
        Target(FAST_MODULE_V5, f"TokenizersBackend.{name}", partial(_store_flag, attribute_name))
        for name, attribute_name in zip(BOS_EOS_FLAGS, _FLAG_ATTRIBUTES)
    ),
)
