"""Determines which tokenizer classes of 4.x a tokenizer of 5.x can stand for.

In 5.x, `BertTokenizer` and `BertTokenizerFast` are the same class, so a program that names either
one can mean both. Only a load by `AutoTokenizer`, or a pickle of 4.x, identifies a single class.

That class's name is stored outside the tokenizer's `__dict__`, which `datasets` hashes. In a copy
or a pickle it travels as one string in the state, which unpatched transformers ignores.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.introspection import is_called_by_transformers, is_upstream_class
from shim.core.patch import Target
from shim.core.targets import target_tokenizer
from shim.core.weak_map import WeakIdentityMap
from shim.patches.common.backend import get_component_backend
from shim.patches.common.post_processors import get_model_family

from ._legacy_families import FAMILIES, GENERIC_FAMILY, UNSUPPORTED_FAMILY, Algorithm, Family
from ._load_context import read_config

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_STATE_KEY = "_transformers_v4_class"

_legacy_class_names: WeakIdentityMap[str] = WeakIdentityMap()
_config_class_names: WeakIdentityMap[str] = WeakIdentityMap()  # From `tokenizer_config.json`.


class LegacyClass(NamedTuple):
    """One tokenizer class of 4.x."""

    family_name: str  # Empty if the family is unknown.
    is_fast: bool

    @property
    def name(self) -> str:
        return f"{self.family_name}Tokenizer{'Fast' if self.is_fast else ''}"

    @property
    def family(self) -> Family:
        default = GENERIC_FAMILY if self.is_fast else UNSUPPORTED_FAMILY
        return FAMILIES.get(self.family_name, default)


def has_backend(tokenizer: Tokenizer) -> bool:
    return hasattr(type(tokenizer), "backend_tokenizer")


def get_legacy_classes(tokenizer: Tokenizer) -> tuple[LegacyClass, ...]:
    """Return the one or two classes that `tokenizer` can stand for, with the slow class first."""
    # A class with its own `__setstate__` leaves the name in the instance's `__dict__`.
    class_name = _legacy_class_names.get(id(tokenizer)) or vars(tokenizer).get(_STATE_KEY)
    if class_name:
        return (LegacyClass(get_model_family(class_name), class_name.endswith("Fast")),)
    family_name = get_upstream_family_name(tokenizer)
    slow_class, fast_class = LegacyClass(family_name, False), LegacyClass(family_name, True)
    if not has_backend(tokenizer) or not fast_class.family.has_fast_class:
        return (slow_class,)
    algorithm = fast_class.family.algorithm
    # DeepSeek and others use Llama's class for a byte-level BPE, which the slow class cannot load.
    is_byte_level = (
        type(get_component_backend(tokenizer._tokenizer).decoder).__name__ == "ByteLevel"
    )
    if algorithm is None or (algorithm is Algorithm.SENTENCEPIECE and is_byte_level):
        return (fast_class,)
    return slow_class, fast_class


def get_upstream_family_name(tokenizer: Tokenizer) -> str:
    upstream_class = next(filter(is_upstream_class, type(tokenizer).__mro__))
    return get_model_family(upstream_class.__name__)


def record_fast_class(tokenizer: Tokenizer) -> None:
    """Record that `tokenizer` was an instance of its family's fast class in 4.x."""
    _legacy_class_names.put(tokenizer, LegacyClass(get_upstream_family_name(tokenizer), True).name)


def restore_legacy_class(tokenizer: Tokenizer) -> None:
    """Move the class name out of the `__dict__` of a tokenizer that was copied or unpickled."""
    class_name = vars(tokenizer).pop(_STATE_KEY, None)
    if class_name:
        _legacy_class_names.put(tokenizer, class_name)


def _record_config_class(call_next: CallNext, call: Call) -> Tokenizer:
    config = read_config(call.first_argument)
    tokenizer: Tokenizer = call_next(call)
    _config_class_names.put(tokenizer, str(config.get("tokenizer_class")))
    return tokenizer


def _wrap_auto_load(call: Call) -> HookWrapper | None:
    """Skip upstream's own calls: in 4.x, some processors named a slow class instead."""
    return None if is_called_by_transformers() else HookWrapper(_record_auto_class)


def _record_auto_class(call_next: CallNext, call: Call) -> Tokenizer:
    """Record the class that `AutoTokenizer` of 4.x would have selected."""
    use_fast = bool(call.kwargs.get("use_fast", True))
    tokenizer: Tokenizer = call_next(call)
    # Remote code selects its own class, whose base class can be the slow or the fast one.
    if not has_backend(tokenizer) or not is_upstream_class(type(tokenizer)):
        return tokenizer
    config_class_name = _config_class_names.get(id(tokenizer), "")
    family_name = get_model_family(config_class_name)
    if family_name not in FAMILIES:
        family_name = get_upstream_family_name(tokenizer)
    family = FAMILIES.get(family_name, UNSUPPORTED_FAMILY)
    prefers_fast = use_fast or config_class_name.endswith("Fast") or not family.algorithm
    legacy_class = LegacyClass(family_name, prefers_fast and family.has_fast_class)
    _legacy_class_names.put(tokenizer, legacy_class.name)
    return tokenizer


def _wrap_reduce(call: Call) -> HookWrapper | None:
    return HookWrapper(_add_class_to_state) if id(call.args[0]) in _legacy_class_names else None


def _add_class_to_state(call_next: CallNext, call: Call) -> object:
    reduced = call_next(call)
    if type(reduced) is not tuple or len(reduced) < 3 or type(reduced[2]) is not dict:
        return reduced
    state = {**reduced[2], _STATE_KEY: _legacy_class_names[id(call.args[0])]}
    return (*reduced[:2], state, *reduced[3:])


# Each patch that calls `get_legacy_classes` lists these targets. The hooks are idempotent.
LEGACY_CLASS_TARGETS = (
    Target(
        "transformers.models.auto.tokenization_auto",
        "AutoTokenizer.from_pretrained",
        _wrap_auto_load,
    ),
    target_tokenizer(
        "_from_pretrained", lambda call: HookWrapper(_record_config_class), "resolved_vocab_files"
    ),
    target_tokenizer("__reduce_ex__", _wrap_reduce),
)
