"""Gives the constructor of a 4.x subclass the arguments that `from_pretrained` of 4.x gave it."""

from __future__ import annotations

import copy
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper, Kwargs, ReturnValue
from shim.core.patch import Target
from shim.core.targets import FAST_MODULE_V5, target_tokenizer
from shim.patches.common.post_processors import BOS_EOS_FLAGS
from shim.patches.releases._legacy_subclass import (
    EXTRA_TOKENS,
    NAMED_TOKENS,
    find_override,
    get_slow_class,
    has_v4_constructor,
    is_v4_subclass,
    restore_additional_tokens,
)
from shim.patches.releases._load_context import LoadContext, set_temporarily

from .active_load import SubclassLoad, active_load, get_active_load
from .constructor import SLOW_TOKENIZER
from .conversion import convert_slow_tokenizer, has_converter

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer


def _intercept_load(call: Call) -> HookWrapper | None:
    tokenizer_class = call.args[0]
    if not is_v4_subclass(tokenizer_class):
        return None
    slow_class = get_slow_class(tokenizer_class) if _needs_conversion(call) else None
    if has_v4_constructor(tokenizer_class):
        return HookWrapper(partial(_load_with_v4_arguments, slow_class))
    if slow_class and has_converter(slow_class):
        return HookWrapper(partial(_load_converted_file, slow_class), is_counted=True)
    return None


def _needs_conversion(call: Call) -> bool:
    if any(map(call.kwargs.get, ("gguf_file", "tokenizer_object"))):
        return False
    has_file = call.first_argument.get("tokenizer_file") or call.kwargs.get("tokenizer_file")
    return bool(call.kwargs.get("from_slow") or not has_file)


def _load_slow_tokenizer(slow_class: type[Tokenizer], call: Call) -> Tokenizer:
    """Load `slow_class` from copies of the arguments, which `_from_pretrained` modifies."""
    args, kwargs = copy.deepcopy((call.args[1:], call.kwargs))
    return slow_class._from_pretrained(*args, **kwargs)


def _load_with_v4_arguments(
    slow_class: type[Tokenizer] | None, call_next: CallNext, call: Call
) -> object:
    load = SubclassLoad(call)
    # Upstream drops the config's flags if `tokenizer.json` exists.
    kwargs = {name: load.settings[name] for name in BOS_EOS_FLAGS if name in load.settings}
    if slow_class:
        kwargs[SLOW_TOKENIZER] = _load_slow_tokenizer(slow_class, call)
    with set_temporarily(active_load, load):
        tokenizer = call_next(call.replace(**kwargs))
    if load.is_constructed_as_v4:
        _apply_flag_keywords(tokenizer, load)
    return tokenizer


def _apply_flag_keywords(tokenizer: Tokenizer, load: SubclassLoad) -> None:
    """Give the caller's flags their 5.x effect, unless the class implements them itself."""
    for name in BOS_EOS_FLAGS:
        is_implemented = find_override(load.tokenizer_class, (name, "update_post_processor"))
        if load.kwargs.get(name) is not None and not is_implemented:
            setattr(tokenizer, name, load.kwargs[name])


def _load_converted_file(slow_class: type[Tokenizer], call_next: CallNext, call: Call) -> object:
    """Load a class whose constructor is upstream's from a temporary `tokenizer.json`."""
    slow_tokenizer = _load_slow_tokenizer(slow_class, call)
    # On 4.x, the special tokens of the slow tokenizer replace the defaults of the fast class.
    special_tokens = {
        name: slow_tokenizer.init_kwargs[name]
        for name in slow_class.SPECIAL_TOKENS_ATTRIBUTES
        if name in slow_tokenizer.init_kwargs
    }
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "tokenizer.json"))
        convert_slow_tokenizer(slow_tokenizer).save(path, pretty=False)
        files = {**call.first_argument, "tokenizer_file": path}
        converted_call = call.with_first_argument(files).replace(**special_tokens)
        for name in "from_slow", "tokenizer_file":
            converted_call.kwargs.pop(name, None)
        return call_next(converted_call)


def _skip_conversion(call: Call) -> ReturnValue | None:
    """Keep the file paths, which `convert_to_native_format` would replace with a vocabulary."""
    load = get_active_load(call.args[0])
    return ReturnValue(_restore_token_arguments(dict(call.kwargs), load)) if load else None


def _restore_token_arguments(kwargs: Kwargs, context: LoadContext) -> Kwargs:
    """Undo the renaming of `additional_special_tokens` and of arguments such as `fill_token`."""
    settings = context.settings
    restore_additional_tokens(kwargs, context)
    # Early 5.x versions collect the named tokens under `EXTRA_TOKENS`.
    named_tokens = {**(kwargs.pop(EXTRA_TOKENS, None) or {}), **kwargs.pop(NAMED_TOKENS, {})}
    kwargs.update({name: token for name, token in named_tokens.items() if name in settings})

    # On 4.x, a named token is special only if the dict `extra_special_tokens` lists it.
    for key in NAMED_TOKENS, EXTRA_TOKENS:
        if settings.get(key) and isinstance(settings[key], dict):
            declared_tokens = settings[key].items()
            kwargs[EXTRA_TOKENS] = {
                name: named_tokens.get(name, token) for name, token in declared_tokens
            }
    return kwargs


TARGETS = (
    target_tokenizer("_from_pretrained", _intercept_load, "resolved_vocab_files"),
    Target(FAST_MODULE_V5, "TokenizersBackend.convert_to_native_format", _skip_conversion),
)
