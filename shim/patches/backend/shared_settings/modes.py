"""Isolates the calls that switch a tokenizer's mode, and with it the backend's components.

Translation tokenizers switch to the target language and back, and CodeLlama switches to infilling
and back. Such a call runs on a shallow copy of the tokenizer, with exclusive access to a backend.
"""

from __future__ import annotations

from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.introspection import MODEL_MODULES, is_upstream_class, is_upstream_function
from shim.core.proxies import run_on_shallow_copy
from shim.core.targets import target_models, target_tokenizer
from shim.patches.backend._wrappers import is_upstream_call
from shim.patches.common.backend import find_custom_components, get_component_state

from .base_pool import PATCH_NAME, BackendPool
from .pool import get_backend_pool

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, Normalizer, PostProcessor, Tokenizer

_slow_call_count = 0  # The calls of slow tokenizers that have started. It detects overlapping ones.


def _has_no_overrides(call: Call) -> bool:
    """Return False if a subclass or an instance attribute could need the original `self`."""
    cls, attributes = type(call.args[0]), vars(call.args[0])
    callable_names = compress(attributes, map(callable, attributes.values()))
    has_shadowed_method = any(hasattr(cls, name) for name in callable_names)
    return is_upstream_call(call) and is_upstream_class(cls) and not has_shadowed_method


def _call_on_shallow_copy(call_next: CallNext, call: Call, **overrides: object) -> object:
    def call_method(shallow_copy: Tokenizer) -> object:
        return call_next(call.replace(self=shallow_copy))

    return run_on_shallow_copy(call.args[0], call_method, **overrides)


def _has_no_target_mode(text: object, args: Args, kwargs: Kwargs) -> bool:
    switch_method = getattr(type(args[0]), "_switch_to_target_mode", None)
    return switch_method is None or not is_upstream_function(switch_method, MODEL_MODULES)


def _isolate_translation(call: Call) -> HookWrapper | None:
    tokenizer = call.args[0]
    if _has_no_target_mode(call.first_argument, call.args, call.kwargs):
        return None
    if not _has_no_overrides(call):
        return None
    if "_tokenizer" not in vars(tokenizer):
        return HookWrapper(_call_slow_translation)
    pool = get_backend_pool(tokenizer)
    return HookWrapper(partial(_call_fast_translation, pool)) if pool else None


def _call_slow_translation(call_next: CallNext, call: Call) -> object:
    global _slow_call_count
    call_number = _slow_call_count = _slow_call_count + 1
    result = _call_on_shallow_copy(call_next, call)
    if call_number != _slow_call_count:
        increment_counter(PATCH_NAME, WRONG_RESULT)
    return result


def _call_fast_translation(pool: BackendPool, call_next: CallNext, call: Call) -> object:
    return pool.run_exclusive(
        lambda backend: _call_on_shallow_copy(call_next, call, _tokenizer=backend)
    )


def _isolate_infilling(call: Call) -> HookWrapper | None:
    tokenizer, text = call.args[0], call.first_argument
    has_fill_token = isinstance(text, str) and str(tokenizer.fill_token) in text
    has_suffix = call.get("suffix") is not None or call.get("text_pair") is not None
    if not (has_fill_token or has_suffix) or not _has_no_overrides(call):
        return None
    pool = get_backend_pool(tokenizer)
    if pool is None or pool.is_exclusive_thread() or find_custom_components(pool.backend):
        return None
    return HookWrapper(partial(_call_infilling, pool))


def _call_infilling(pool: BackendPool, call_next: CallNext, call: Call) -> object:
    def encode_on_backend(backend: Backend) -> object:
        normalizer, post_processor = backend.normalizer, backend.post_processor
        try:
            return _call_on_shallow_copy(call_next, call, _tokenizer=backend)
        finally:
            _restore_components(backend, normalizer, post_processor)

    return pool.run_exclusive(encode_on_backend)


def _restore_components(
    backend: Backend, normalizer: Normalizer | None, post_processor: PostProcessor | None
) -> None:
    """After infilling, upstream installs Llama's default normalizer instead of `normalizer`."""
    from tokenizers import normalizers

    if get_component_state(backend.normalizer) != get_component_state(normalizer):
        increment_counter(PATCH_NAME, WRONG_RESULT)
        try:
            backend.normalizer = normalizer
        except TypeError:  # Old versions of tokenizers cannot assign None to a component.
            backend.normalizer = normalizers.Sequence([])
    if post_processor is not None:
        backend.post_processor = post_processor


TARGETS = (
    target_tokenizer("__call__", _isolate_translation, skip_if=_has_no_target_mode),
    *target_models(("seamless_m4t",), "__call__", _isolate_translation),
    *target_models(("code_llama",), "encode_plus", _isolate_infilling),
    *target_models(("code_llama",), "_encode_plus", _isolate_infilling),
    *target_models(("code_llama",), "tokenize", _isolate_infilling),
)
