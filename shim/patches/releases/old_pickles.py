"""Upgrades the state of a tokenizer that an older transformers version pickled.

From 4.22, such a pickle loads but lacks attributes that the installed version reads, so its first
call raises `AttributeError`. From 4.47, it also loses its special tokens. This patch converts the
state during unpickling. It does not change what is pickled.
"""

from __future__ import annotations

import pickle
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Dict

from shim.core.call import Call
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.errors import CallerError
from shim.core.patch import ErrorPattern, NewMethod, Patch, Target
from shim.core.targets import target_tokenizer

from ._legacy_class import record_fast_class, restore_legacy_class

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

State = Dict[str, Any]  # A tokenizer's `__dict__`.


class _StateFormat(IntEnum):
    V4_EARLY = 0  # Up to 4.46, each special token has its own attribute.
    V4_LATE = 1  # From 4.47, they are in `_special_tokens_map`.
    V5 = 2


# The attribute that each format introduced, from the newest format to the oldest.
_FORMAT_MARKERS = {
    "_extra_special_tokens": _StateFormat.V5,
    "_special_tokens_map": _StateFormat.V4_LATE,
    "_pad_token": _StateFormat.V4_EARLY,
}
_EARLY_TOKEN_ATTRIBUTES = (
    *(f"_{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")),
    "_additional_special_tokens",
)
_TOKEN_ATTRIBUTES = (
    *_EARLY_TOKEN_ATTRIBUTES,
    "_special_tokens_map",
    "extra_special_tokens",
    "SPECIAL_TOKENS_ATTRIBUTES",
)


class _SlowTokenizerPickleError(CallerError, pickle.UnpicklingError):
    """The state is that of a slow tokenizer of 4.x, which 5.x cannot use."""


def _detect_format(state: State) -> _StateFormat | None:
    """Return None for a state that a custom `__getstate__` has restructured."""
    return next((_FORMAT_MARKERS[name] for name in _FORMAT_MARKERS if name in state), None)


def _build_base_state(base_class: type, **special_tokens: object) -> State:
    """Return the attributes that the installed version's base class sets."""
    # 4.44 warns unless `clean_up_tokenization_spaces` is passed.
    return dict(vars(base_class(clean_up_tokenization_spaces=True, **special_tokens)))


_get_default_state = lru_cache(maxsize=1)(_build_base_state)


def _upgrade_state(tokenizer: Tokenizer, state: State | None) -> State | None:
    """Return `state` in the installed version's format, or `state` itself if it needs no change."""
    base_class = next(
        cls for cls in type(tokenizer).__mro__ if cls.__name__ == "PreTrainedTokenizerBase"
    )
    default_state = _get_default_state(base_class)
    if type(state) is not dict or default_state.keys() <= state.keys():
        return state
    pickled_format = _detect_format(state)
    installed_format = _detect_format(default_state) or _StateFormat.V4_EARLY
    if pickled_format is None or pickled_format > installed_format or "init_kwargs" not in state:
        return state
    if pickled_format == installed_format:
        return {**_build_base_state(base_class), **state}

    upgraded_state = _convert_special_tokens(base_class, state, pickled_format)
    if installed_format is _StateFormat.V5:
        if "_tokenizer" not in state:
            raise _SlowTokenizerPickleError(
                f"This {type(tokenizer).__name__} was pickled by transformers 4.x as a slow "
                "tokenizer, whose state 5.x cannot use. Unpickle it on 4.x, call save_pretrained, "
                "and load that directory on 5.x."
            )
        record_fast_class(tokenizer)
        # The `backend` entry identifies a saved directory as one that 5.x wrote.
        init_kwargs = {**state["init_kwargs"], "backend": "tokenizers"}
        upgraded_state.update(backend="tokenizers", init_kwargs=init_kwargs)
    return upgraded_state


def _convert_special_tokens(base_class: type, state: State, state_format: _StateFormat) -> State:
    """Return `state` with its special tokens where the installed version stores them."""
    if state_format is _StateFormat.V4_EARLY:
        tokens = {name[1:]: state[name] for name in _EARLY_TOKEN_ATTRIBUTES if state.get(name)}
    else:
        tokens = {name: token for name, token in state["_special_tokens_map"].items() if token}
    other_attributes = {name: state[name] for name in state if name not in _TOKEN_ATTRIBUTES}
    base_state = _build_base_state(base_class, **tokens)
    # `save_pretrained` writes this attribute, and for Llama, False differs from the default None.
    add_prefix_space = state["init_kwargs"].get("add_prefix_space", False)
    return {"add_prefix_space": add_prefix_space, **base_state, **other_attributes}


def _set_state(self: Tokenizer, state: State | tuple[State | None, State]) -> None:
    """Upgrade `state`, and restore it as `pickle` does for a class without `__setstate__`."""
    attributes, slot_values = state if isinstance(state, tuple) else (state, {})
    upgraded_attributes = _upgrade_state(self, attributes)
    if upgraded_attributes is not attributes:
        increment_counter(PATCH.name, WRONG_RESULT)
    vars(self).update(upgraded_attributes or {})
    for name, value in slot_values.items():
        setattr(self, name, value)
    restore_legacy_class(self)


def _upgrade_argument(call: Call) -> Call | None:
    """Upgrade the state for an upstream class that has its own `__setstate__`."""
    upgraded_state = _upgrade_state(call.args[0], call.first_argument)
    is_unchanged = upgraded_state is call.first_argument
    return None if is_unchanged else call.with_first_argument(upgraded_state)


PATCH = Patch(
    name="old-pickles",
    summary="a tokenizer pickled by an older version works, or raises during unpickling",
    targets=(
        target_tokenizer("__setstate__", NewMethod(_set_state, is_counted=False)),
        Target(
            "transformers.models.*.tokenization_*", "*Tokenizer*.__setstate__", _upgrade_argument
        ),
    ),
    reproducer='pickle.loads(make_v4_21_pickle())(["a b", "c"], padding=True)["input_ids"]',
    expected=[[5, 6], [7, 0]],
    min_version="4.22.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=tuple(
        ErrorPattern(
            f"has no attribute {name}", only_if="the tokenizer was pickled by an older version"
        )
        for name in ("_in_target_context_manager", "split_special_tokens", "_special_tokens_map")
    ),
    changed_results="An unpickled tokenizer had no special tokens, so it could not pad or be "
    "saved. It now keeps them.",
    upstream_issue="https://github.com/CogStack/MedCAT/issues/517",
)
