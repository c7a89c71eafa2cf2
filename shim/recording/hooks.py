"""Declares the functions that the recorder hooks."""

from __future__ import annotations

from functools import partial
from typing import Callable, Collection, Iterator

from shim.core.call import Call, CallNext, Hook, HookWrapper
from shim.core.patch import Target
from shim.core.targets import COLLATOR_MODULE, target_default_collator

from .operations import DEFAULT_COLLATOR, TEXT_GENERATION, TOKENIZER_CALL, TOKENIZER_CALL_NAMES
from .remote_code import SUBCLASS_TARGET

# Receives the name of the call, or None if the call is named after its collator's class.
CallHandler = Callable[["str | None", CallNext, Call], object]

_TOKENIZER_MODULES = ("transformers.tokenization_*", "transformers.models.*.tokenization_*")
_TOKENIZER_CLASSES = ("*Tokenizer*", "*Backend*")
_TEXT_GENERATION_MODULE = "transformers.pipelines.text_generation"


def _create_hook(handle_call: CallHandler, call_name: str | None) -> Hook:
    wrapper = HookWrapper(partial(handle_call, call_name))
    return lambda call: wrapper


def create_method_hooks(
    handle_call: CallHandler, excluded_names: Collection[str]
) -> dict[str, Hook]:
    """Return the hook of each recorded tokenizer method, by the method's name."""
    return {
        "__call__" if name == TOKENIZER_CALL else name: _create_hook(handle_call, name)
        for name in TOKENIZER_CALL_NAMES
        if name not in excluded_names
    }


def create_targets(handle_call: CallHandler, excluded_names: Collection[str]) -> Iterator[Target]:
    create_hook = partial(_create_hook, handle_call)
    yield Target(COLLATOR_MODULE, "DataCollator*.__call__", create_hook(None))
    yield from target_default_collator(create_hook(DEFAULT_COLLATOR), min_version="4.10.0")

    if TEXT_GENERATION not in excluded_names:
        # In this method, 4.x decodes the whole sequence and the prompt, whereas 5.x decodes only
        # the new tokens. Its result is therefore compared in place of those `decode` calls.
        path = "TextGenerationPipeline*.postprocess"
        yield Target(_TEXT_GENERATION_MODULE, path, create_hook(TEXT_GENERATION))

    for method_name, hook in create_method_hooks(handle_call, excluded_names).items():
        for module in _TOKENIZER_MODULES:
            for class_pattern in _TOKENIZER_CLASSES:
                yield Target(module, f"{class_pattern}.{method_name}", hook)
    yield SUBCLASS_TARGET
