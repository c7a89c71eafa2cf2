"""Copies fast tokenizers and their backends, including backends that cannot be serialized."""

from __future__ import annotations

import copy
import copyreg
from typing import TYPE_CHECKING, Any, Dict, Tuple, Union

from shim.patches.common.backend import (
    CUSTOMIZABLE_COMPONENTS,
    assemble_backend,
    find_custom_components,
    get_added_tokens,
    get_backend,
    is_custom_component,
)

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, Component, FastTokenizer

# The result of `__reduce_ex__`: a global name, or a callable, its arguments and optionally a state.
ReduceValue = Union[str, Tuple[Any, ...]]
Memo = Dict[int, object]  # The second argument of `copy.deepcopy`.

_COPY_PROTOCOL = 4  # The pickle protocol that the `copy` module requests.


def reduce_tokenizer(tokenizer: FastTokenizer) -> ReduceValue:
    """Reduce `tokenizer` as the `copy` module does for a class without copy methods."""
    reducer = copyreg.dispatch_table.get(type(tokenizer))
    return reducer(tokenizer) if reducer else tokenizer.__reduce_ex__(_COPY_PROTOCOL)


def get_reduced_state(reduce_value: ReduceValue) -> dict[str, object]:
    """Return the instance attributes in `reduce_value`, or `{}` if its state is not a dict."""
    state = reduce_value[2] if isinstance(reduce_value, tuple) and len(reduce_value) > 2 else None
    return state if type(state) is dict else {}


def reconstruct_tokenizer(
    tokenizer: FastTokenizer, reduce_value: ReduceValue, memo: Memo | None
) -> FastTokenizer:
    """Build a copy of `tokenizer` from `reduce_value`: a shallow one if `memo` is None."""
    if isinstance(reduce_value, str):
        return tokenizer
    return copy._reconstruct(tokenizer, memo, *reduce_value)  # type: ignore[attr-defined]


def copy_backend(backend_or_wrapper: Backend) -> Backend:
    """Return a deep copy that shares only the custom Python components with the original."""
    backend = get_backend(backend_or_wrapper)
    if not find_custom_components(backend):
        backend_copy = copy.copy(backend)  # This serializes the backend, so nothing is shared.
    elif hasattr(backend, "get_added_tokens_decoder"):
        backend_copy = assemble_backend(backend, _copy_component, get_added_tokens(backend))
    else:
        backend_copy = _copy_with_placeholders(backend)
    return copy.deepcopy(backend_or_wrapper, {id(backend): backend_copy})


def _copy_component(component: Component) -> Component:
    is_model = "models" in type(component).__module__
    if is_model or not is_custom_component(component):
        return copy.deepcopy(component)
    # An indexable `Sequence` component also supports item assignment, so it must not be shared.
    if hasattr(component, "__getitem__"):
        return type(component)([_copy_component(member) for member in component])
    return component


def _copy_with_placeholders(backend: Backend) -> Backend:
    """Serialize `backend` while built-in components temporarily replace its custom ones.

    Up to tokenizers 0.13, serialization is the only way to read the flags of the added tokens.
    """
    from tokenizers import decoders, normalizers, pre_tokenizers

    builtin_components = normalizers.NFC(), pre_tokenizers.Whitespace(), decoders.WordPiece()
    placeholders = dict(zip(CUSTOMIZABLE_COMPONENTS, builtin_components))
    custom_components = {name: getattr(backend, name) for name in find_custom_components(backend)}
    try:
        for name in custom_components:
            setattr(backend, name, placeholders[name])
        serialized_backend = backend.to_str()
    finally:
        for name, component in custom_components.items():
            setattr(backend, name, component)
    backend_copy = type(backend).from_str(serialized_backend)
    for name, component in custom_components.items():
        setattr(backend_copy, name, component)
    backend_copy.add_tokens([])  # This normalizes the added tokens with the custom normalizer.
    return backend_copy
