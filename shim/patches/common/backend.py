"""Finds, inspects and builds the `tokenizers.Tokenizer` behind a fast tokenizer."""

from __future__ import annotations

import json
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Callable, Iterable

from shim.core import libraries
from shim.core.weak_map import WeakIdentityMap

if TYPE_CHECKING:
    from .types import AddedToken, Backend, Component

# The components that users can implement in Python. `tokenizers` cannot serialize or copy those.
CUSTOMIZABLE_COMPONENTS = ("normalizer", "pre_tokenizer", "decoder")

# For each backend of fastokens: a backend without a vocabulary that has the same components.
_component_backends: WeakIdentityMap[Backend] = WeakIdentityMap()


def get_backend(owner: object) -> Backend:
    """Return the backend of a fast tokenizer or of a wrapper such as `ByteLevelBPETokenizer`.

    Return `owner` if it is a backend itself, and None if it has no backend of tokenizers 0.x.
    """
    while owner is not None and type(owner).__module__ != "tokenizers":
        owner = getattr(owner, "__dict__", {}).get("_tokenizer")
    return owner if hasattr(owner, "no_truncation") else None  # tokenizers 1.0 removed the method.


def is_fastokens_backend(backend: object) -> bool:
    """Return whether `backend` is the replacement backend of a verified fastokens version."""
    return type(backend) in libraries.fastokens_classes


def get_component_backend(backend: Backend) -> Backend:
    """Return a backend from which to read the `CUSTOMIZABLE_COMPONENTS` that `backend` applies.

    The backend of fastokens reports placeholders for them, and ignores assignments to them. The
    components therefore never change, and are parsed once from its JSON.
    """
    if not type(backend).__module__.startswith("fastokens"):
        return backend
    component_backend = _component_backends.get(id(backend))
    if component_backend is None:
        tokenizer_json = json.loads(backend.to_str())
        states = {name: tokenizer_json.get(name) for name in CUSTOMIZABLE_COMPONENTS}
        component_backend = _component_backends.put(backend, build_backend(**states))
    return component_backend


def find_custom_components(backend: Backend | None) -> list[str]:
    """Return the names of the components of `backend` that are implemented in Python."""
    return [
        name
        for name in CUSTOMIZABLE_COMPONENTS
        if is_custom_component(getattr(backend, name, None))
    ]


def is_custom_component(component: Component | None) -> bool:
    """Return whether `component`, or a member of a `Sequence` component, is a Python object."""
    try:
        return component is not None and not component.__getstate__()
    except Exception as error:  # `tokenizers` raises no more specific exception type.
        return "Custom" in str(error)


def get_component_state(component: Component | None) -> Any:
    """Return `component` as the JSON value that `tokenizer.json` stores for it."""
    return json.loads(serialize_component(component))


def serialize_component(component: Component | None) -> bytes:
    """Return the JSON of `component`, which may be the post-processor of a fastokens backend."""
    if component is None:
        return b"null"
    # The class of fastokens is defined in Rust without a module name, and its `str` is its JSON.
    is_from_fastokens = type(component).__module__ == "builtins"
    return str(component).encode() if is_from_fastokens else component.__getstate__()


def build_backend(vocabulary: dict[str, int] | None = None, **component_states: object) -> Backend:
    """Return a `WordLevel` backend whose other components are parsed from `component_states`."""
    from tokenizers import Tokenizer

    model = {"type": "WordLevel", "vocab": vocabulary or {}, "unk_token": ""}
    return Tokenizer.from_str(json.dumps({"version": "1.0", "model": model, **component_states}))


def skip_next_deepcopy(backend: Backend) -> Backend:
    """Make the next `copy.deepcopy(backend)` return `backend` itself, and return `backend`.

    Upstream's constructor copies `tokenizer_object` once, which a private backend does not need.
    """

    def return_original(memo: dict[int, object]) -> Backend:
        del vars(backend)["__deepcopy__"]
        return backend

    backend.__deepcopy__ = return_original
    return backend


def get_added_tokens(backend: Backend) -> list[tuple[AddedToken, bool]]:
    """Return a `(token, is_special)` pair for each added token, ordered by token id."""
    tokens_by_id = backend.get_added_tokens_decoder()
    return [(token, token.special) for _, token in sorted(tokens_by_id.items())]


def assemble_backend(
    backend: Backend,
    copy_component: Callable[[Component], Component],
    added_tokens: Iterable[tuple[AddedToken, bool]],
    **replaced_components: Component | None,
) -> Backend:
    """Return a new backend with the settings of `backend`, without serializing it.

    Each component of `backend`, or its entry in `replaced_components`, goes through
    `copy_component`, which may return it unchanged in order to share it.
    """
    new_backend = type(backend)(copy_component(backend.model))
    for name in (*CUSTOMIZABLE_COMPONENTS, "post_processor"):
        component = replaced_components.get(name, getattr(backend, name))
        if component is not None:
            setattr(new_backend, name, copy_component(component))
    # Adding a token applies the normalizer and assigns the next id, so the order is significant.
    for is_special, pairs in groupby(added_tokens, key=itemgetter(1)):
        add_tokens = new_backend.add_special_tokens if is_special else new_backend.add_tokens
        add_tokens([token for token, _ in pairs])
    truncation, padding = backend.truncation, backend.padding
    if truncation:
        new_backend.enable_truncation(**truncation)
    if padding:
        new_backend.enable_padding(**padding)
    if getattr(backend, "encode_special_tokens", False):
        new_backend.encode_special_tokens = True
    return new_backend
