"""Follows a load through `_from_pretrained`, `convert_to_native_format` and the constructor."""

from __future__ import annotations

import copy
import logging
from contextlib import nullcontext
from contextvars import ContextVar
from functools import partial
from importlib import import_module

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.introspection import BASE_CLASS_MODULES, get_default_value, is_upstream_class
from shim.patches.common.post_processors import get_default_flags, get_model_family
from shim.patches.releases._legacy_subclass import has_v4_constructor
from shim.patches.releases._load_context import (
    AUTO_MODULE,
    GENERIC_CLASS_V5,
    find_defining_class,
    read_json,
    set_temporarily,
)

from . import backend_model, pipeline, reading, slow_tokenizers, subclasses, vocabulary_files
from .comparison import ConstructorComparison, copy_lists
from .pending_load import PATCH_NAME, PendingLoad

_BACKEND_SOURCE_PARAMETERS = "tokenizer_file", "tokenizer_object", "gguf_file"
_MODEL_PARAMETERS = "vocab", "merges"
# 4.x accepts `add_prefix_space=None` for these families, and 5.x raises `TypeError`.
_FAMILIES_WITH_BOOLEAN_PREFIX_SPACE = "GPT2", "GPTNeoX", "Roberta"

_pending_load: ContextVar[PendingLoad | None] = ContextVar("pending_load", default=None)


def intercept_load(call: Call) -> HookWrapper | None:
    """The hook on `_from_pretrained`. It skips loads in which user code supplies the backend."""
    tokenizer_class = call.args[0]
    if not hasattr(tokenizer_class, "backend_tokenizer"):
        return HookWrapper(slow_tokenizers.load_slow_tokenizer)
    if any(map(call.kwargs.get, _BACKEND_SOURCE_PARAMETERS)):
        return None
    if has_v4_constructor(tokenizer_class):  # `old-subclasses` passes it the whole file.
        return None
    converter_class = find_defining_class(tokenizer_class, "convert_to_native_format")
    is_base_converter = is_upstream_class(converter_class, BASE_CLASS_MODULES)
    return HookWrapper(_load_fast_tokenizer) if is_base_converter else None


def _load_fast_tokenizer(call_next: CallNext, call: Call) -> object:
    load = PendingLoad(call)
    _select_v4_family(load)
    if not load.tokenizer_path:
        vocabulary_files.find_vocabulary_file(load)
    elif not _read_tokenizer_json(load):
        return call_next(call)  # Upstream reports the malformed file.
    if load.tokenizer_path and _is_file_ignored_by_v4(load):
        load.files["tokenizer_file"], load.tokenizer_json = None, {}
        load.changed_parts.append("vocabulary")

    model = load.tokenizer_json.get("model")
    # A custom constructor receives upstream's conversion of a model type that it does not declare.
    can_withhold_model = model and (
        not load.has_custom_constructor or backend_model.is_supported(model, load.tokenizer_class)
    )
    file_copy = reading.copy_without_model(load.tokenizer_json) if can_withhold_model else None
    with file_copy or nullcontext() as copy_path, set_temporarily(_pending_load, load):
        load.is_model_withheld = copy_path is not None
        files = {**load.files, "tokenizer_file": copy_path} if copy_path else dict(load.files)
        return call_next(call.with_first_argument(files))


def _select_v4_family(load: PendingLoad) -> None:
    """On 4.x, `AutoTokenizer` uses the class that the config names. 5.x often uses another."""
    configured_class = load.config.get("tokenizer_class")
    if load.is_auto_load and configured_class and not load.is_subclass:
        family = get_model_family(configured_class)
        if load.tokenizer_class.__name__ == GENERIC_CLASS_V5 or get_default_flags(family):
            load.family = family


def _read_tokenizer_json(load: PendingLoad) -> bool:
    """Parse as much of the file as the class needs, and return whether it is well-formed."""
    if load.tokenizer_class.__name__ == GENERIC_CLASS_V5:
        return True  # Its backend is the file itself.
    # In the other cases upstream passes the file on to the constructor instead of a vocabulary.
    if "__init__" in vars(load.tokenizer_class) and not load.config.get("trust_remote_code"):
        load.tokenizer_json = read_json(load.tokenizer_path) or {}
        return backend_model.has_vocabulary(load.tokenizer_json)
    load.tokenizer_json = reading.read_without_model(load.tokenizer_path)
    return bool(load.tokenizer_json)


def _is_file_ignored_by_v4(load: PendingLoad) -> bool:
    """Return whether 4.x would convert the vocabulary file instead of reading `tokenizer.json`."""
    vocabulary_path, model = load.files.get("vocab_file"), load.tokenizer_json.get("model")
    if load.is_saved_by_v5 or not vocabulary_path:
        return False
    if load.kwargs.get("from_slow"):
        return True
    is_disabled_in_config = load.config.get("tokenizer_file", "") is None
    return bool(model and is_disabled_in_config and backend_model.is_stale(model, vocabulary_path))


def intercept_conversion(call: Call) -> HookWrapper | None:
    """The hook on `convert_to_native_format`, which returns the constructor's arguments."""
    load = _pending_load.get()
    if load is None or call.args[0] is not load.tokenizer_class:
        return None
    return HookWrapper(partial(_convert_kwargs, load))


def _convert_kwargs(load: PendingLoad, call_next: CallNext, call: Call) -> Kwargs:
    if not load.tokenizer_path and subclasses.inherits_conversion(load):
        call = call.replace(self=load.upstream_class)
    kwargs: Kwargs = call_next(call)
    if not load.tokenizer_path:
        load.changed_parts += vocabulary_files.prepare_kwargs(kwargs, call.kwargs, load)
    elif load.is_model_withheld:
        kwargs.update(backend_model.get_kwargs(load.tokenizer_json["model"], load.tokenizer_class))
    _add_default_special_tokens(kwargs, load)
    is_prefix_space_null = kwargs.get("add_prefix_space", False) is None
    if is_prefix_space_null and load.family in _FAMILIES_WITH_BOOLEAN_PREFIX_SPACE:
        kwargs["add_prefix_space"] = False
        load.changed_parts.append("config")
    if load.tokenizer_path and load.has_custom_constructor:
        subclasses.add_declared_arguments(kwargs, load)

    load.converted_kwargs = copy_lists(kwargs)
    if load.has_custom_constructor:  # It can modify the vocabulary in place.
        for name in kwargs.keys() & set(_MODEL_PARAMETERS):
            load.converted_kwargs[name] = copy.copy(kwargs[name])
    return kwargs


def _add_default_special_tokens(kwargs: Kwargs, load: PendingLoad) -> None:
    """If 5.x uses another class than the config names, add the named class's default tokens."""
    is_other_class = load.family != get_model_family(load.upstream_class.__name__)
    if not is_other_class or load.is_saved_by_v5 or load.family not in ("GPT2", "Llama"):
        return
    missing_names = [name for name in ("bos_token", "eos_token", "unk_token") if name not in kwargs]
    if missing_names:
        find_class = import_module(AUTO_MODULE).tokenizer_class_from_name
        constructor = find_class(load.config["tokenizer_class"]).__init__
        kwargs.update({name: get_default_value(constructor, name) for name in missing_names})
        load.changed_parts.append("special tokens")


def intercept_constructor(call: Call) -> HookWrapper | None:
    """The hook on upstream's constructors. It acts on the outermost one."""
    load = _pending_load.get()
    if load is None or type(call.args[0]) is not load.tokenizer_class:
        return None
    return HookWrapper(partial(_construct_tokenizer, load))


def _construct_tokenizer(load: PendingLoad, call_next: CallNext, call: Call) -> None:
    _pending_load.set(None)  # The constructors of the base classes run unchanged.
    tokenizer, path = call.args[0], load.tokenizer_path
    if load.has_custom_constructor:
        if _has_custom_backend(call, load):
            call_next(call)
            return
        call = subclasses.adapt_base_call(call, load)
    model = load.tokenizer_json.get("model")
    if model and not backend_model.is_accepted(model, load.upstream_class):
        # The constructor would reject this vocabulary. `backend_model` installs it afterwards.
        call = call.replace(**dict.fromkeys(filter(call.get, _MODEL_PARAMETERS)))
    arguments = copy_lists(_get_named_arguments(call))
    if load.has_custom_constructor:
        load.add_subclass_arguments(arguments)

    call_next(call)
    if path:
        comparison = ConstructorComparison(tokenizer, load, arguments)
        load.changed_parts += backend_model.restore_model(tokenizer, load, comparison)
        load.changed_parts += pipeline.restore_pipeline(tokenizer, load, comparison)
    else:
        load.changed_parts += vocabulary_files.restore_components(tokenizer, load)
    _report_changes(load)


def _get_named_arguments(call: Call) -> Kwargs:
    return {**dict(zip(list(call.positions)[1:], call.args[1:])), **call.kwargs}


def _has_custom_backend(call: Call, load: PendingLoad) -> bool:
    """Return whether a subclass has built a backend, or changed the file or the vocabulary."""
    is_other_file = call.get("tokenizer_file") not in (None, load.tokenizer_path)
    if is_other_file or "_tokenizer" in vars(call.args[0]):
        return True
    backend = call.get("tokenizer_object")
    if backend is not None and backend is not load.converted_kwargs.get("tokenizer_object"):
        return True
    return any(
        isinstance(call.get(name), (dict, list))
        and (call.get(name) or None) != (load.converted_kwargs.get(name) or None)
        for name in _MODEL_PARAMETERS
    )


def _report_changes(load: PendingLoad) -> None:
    if not load.changed_parts:
        return
    increment_counter(PATCH_NAME, WRONG_RESULT)
    if load.changed_parts != [pipeline.FLAG_ATTRIBUTES]:  # Those alone change no token ids.
        logging.getLogger("shim").warning(
            "transformers-shim: %s: loaded the %s from the tokenizer's files instead of the "
            "defaults of %s. Set SHIM_DISABLE=tokenizer-file to disable this.",
            load.name_or_path,
            ", ".join(load.changed_parts).replace("_", "-"),
            load.tokenizer_class.__name__,
        )
