"""Recognizes the subclasses of `PreTrainedTokenizerFast` that were written for 4.x.

On 4.x, the base class builds the backend from `tokenizer_file` or from `slow_tokenizer_class`. On
5.x, a subclass builds it from `vocab`. A class that declares neither interface keeps the behaviour
of 5.x.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Iterable

from shim.core.call import Kwargs
from shim.core.introspection import MODEL_MODULES, get_parameters, is_upstream_class

from ._load_context import LoadContext, find_defining_class

if TYPE_CHECKING:
    from shim.patches.common.types import AddedToken, Tokenizer

ADDITIONAL_TOKENS = "additional_special_tokens"  # A list. 5.x renames it to `EXTRA_TOKENS`.
EXTRA_TOKENS = "extra_special_tokens"  # A dict on 4.x. 5.x renames that dict to `NAMED_TOKENS`.
NAMED_TOKENS = "model_specific_special_tokens"

MODE_METHODS = "_switch_to_input_mode", "_switch_to_target_mode"
# The private methods of the 4.x base class that only instances of a subclass get.
SUBCLASS_ONLY_METHODS = frozenset(("_call_one", "_batch_encode_plus", *MODE_METHODS))

_V4_PARAMETERS = frozenset(("vocab_file", "tokenizer_file"))
_V5_ATTRIBUTES = "model", "convert_to_native_format"


def get_user_classes(tokenizer_class: type) -> list[type]:
    """Return the classes in the MRO of `tokenizer_class` that transformers does not define."""
    return [base for base in tokenizer_class.__mro__[:-1] if not is_upstream_class(base)]


def find_override(tokenizer_class: type, names: tuple[str, ...]) -> str | None:
    """Return one of `names` that a class outside transformers defines."""
    user_classes = get_user_classes(tokenizer_class)
    return next((name for base in user_classes for name in names if name in vars(base)), None)


def get_slow_class(tokenizer_class: type) -> type[Tokenizer] | None:
    """Return the `slow_tokenizer_class`, if a class outside transformers declares it."""
    defining_class = find_defining_class(tokenizer_class, "slow_tokenizer_class")
    slow_class = vars(defining_class)["slow_tokenizer_class"]
    is_declared = isinstance(slow_class, type) and not is_upstream_class(defining_class)
    return slow_class if is_declared else None


def _get_constructor_parameters(user_classes: list[type]) -> set[str]:
    constructors = (vars(base).get("__init__") for base in user_classes)
    parameters = (get_parameters(constructor, unwrap=True) for constructor in constructors)
    return {name for signature in parameters for name in signature.named}


def has_v5_interface(tokenizer_class: type) -> bool:
    """Return whether a class outside transformers declares how it builds a backend on 5.x."""
    user_classes = get_user_classes(tokenizer_class)
    has_attribute = any(vars(base).get(name) for base in user_classes for name in _V5_ATTRIBUTES)
    return has_attribute or "vocab" in _get_constructor_parameters(user_classes)


def is_v4_subclass(tokenizer_class: type) -> bool:
    """Return whether `tokenizer_class` is a fast class that declares only the interface of 4.x."""
    user_classes = get_user_classes(tokenizer_class)
    if not user_classes or not hasattr(tokenizer_class, "backend_tokenizer"):
        return False
    has_file_parameters = _get_constructor_parameters(user_classes) >= _V4_PARAMETERS
    has_v4_interface = has_file_parameters or get_slow_class(tokenizer_class) is not None
    return has_v4_interface and not has_v5_interface(tokenizer_class)


def has_v4_constructor(tokenizer_class: type) -> bool:
    """Return whether a 4.x subclass has a constructor that calls the base class's directly.

    Unpatched 5.x passes such a constructor no `tokenizer_file`, so it cannot load the class.
    """
    if is_upstream_class(find_defining_class(tokenizer_class, "__init__")):
        return False
    has_model_base = any(is_upstream_class(base, MODEL_MODULES) for base in tokenizer_class.__mro__)
    return not has_model_base and is_v4_subclass(tokenizer_class)


def merge_tokens(*token_lists: Iterable[str | AddedToken] | None) -> list[str | AddedToken]:
    """Return each token once, at its first index and with its last definition."""
    return list({str(token): token for tokens in token_lists for token in tokens or ()}.values())


def restore_additional_tokens(kwargs: Kwargs, context: LoadContext) -> None:
    """Put the list of special tokens in the constructor's `kwargs` under its 4.x name."""
    has_renamed_list = isinstance(kwargs.get(EXTRA_TOKENS), (list, tuple))
    renamed_tokens = kwargs.pop(EXTRA_TOKENS) if has_renamed_list else None
    if renamed_tokens and ADDITIONAL_TOKENS not in context.kwargs:
        kwargs[ADDITIONAL_TOKENS] = renamed_tokens
    elif ADDITIONAL_TOKENS in context.settings and ADDITIONAL_TOKENS not in kwargs:
        # Some 5.x versions drop the list if the config also has a dict `extra_special_tokens`.
        saved_tokens = copy.deepcopy(context.settings[ADDITIONAL_TOKENS])
        kwargs[ADDITIONAL_TOKENS] = context.tokenizer_class.convert_added_tokens(saved_tokens)
