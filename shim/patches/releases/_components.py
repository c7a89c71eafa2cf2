"""Searches and compares the components of a backend in their `tokenizer.json` form."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator

from shim.patches.common.post_processors import get_template_from_state

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

# The attributes of a `tokenizers.Tokenizer` that surround its model.
PIPELINE_COMPONENTS = "normalizer", "pre_tokenizer", "decoder", "post_processor"

_SEQUENCE_KEYS = "normalizers", "pretokenizers", "decoders", "processors"


def iter_components(state: JsonObject | None) -> Iterator[JsonObject]:
    """Yield the members of nested `Sequence`s. They are not copies: an edit changes `state`."""
    if state and state["type"] == "Sequence":
        for member in next(state[key] for key in _SEQUENCE_KEYS if key in state):
            yield from iter_components(member)
    elif state:
        yield state


def find_components(state: JsonObject | None, *type_names: str) -> list[JsonObject]:
    return [component for component in iter_components(state) if component["type"] in type_names]


def are_equivalent(name: str, first: JsonObject | None, second: JsonObject | None) -> bool:
    """Return whether two states of the backend attribute `name` have the same effect."""
    if first == second:
        return True
    if name == "post_processor":
        return get_template_from_state(first) == get_template_from_state(second)
    return _get_effective_components(name, first) == _get_effective_components(name, second)


def _get_effective_components(name: str, state: JsonObject | None) -> list[JsonObject]:
    """Drop the `ByteLevel` options that are serialized for `name` but have no effect there."""
    used_keys = ("type", "add_prefix_space", "use_regex") if name == "pre_tokenizer" else ("type",)
    return [
        {key: component[key] for key in used_keys}
        if component["type"] == "ByteLevel"
        else component
        for component in iter_components(state)
    ]


def is_whitespace_component(component: JsonObject) -> bool:
    """Return whether `component` only adds, removes, replaces or splits on spaces."""
    if component["type"] in ("Replace", "Split"):
        return component.get("content") in (" ", "▁") or component["pattern"] == {"String": " "}
    return component["type"] in ("Metaspace", "WhitespaceSplit", "Strip", "Prepend")
