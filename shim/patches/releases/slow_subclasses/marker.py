"""Marks the tokenizers that this patch treats as the base class of 4.x did.

The marker is an entry of the instance's `__dict__`. It travels in a copy and in a pickle, changes
the hash under which `datasets` caches the ids, and has no effect on unpatched transformers.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Args, Kwargs
from shim.core.introspection import get_parameters, is_upstream_class

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

PATCH_NAME = "slow-subclasses"
MARKER = "_has_v4_base_class"


def add_marker(tokenizer: Tokenizer) -> None:
    """Also set the attribute that only the base class of 4.x had."""
    tokenizer.__dict__.update({MARKER: True, "_decode_use_source_tokenizer": False})


def has_no_marker(first_argument: object, args: Args, kwargs: Kwargs) -> bool:
    return MARKER not in args[0].__dict__


def is_direct_subclass(tokenizer_class: type) -> bool:
    """Return whether `PythonBackend` is the nearest upstream class of a user's class.

    Upstream has adapted its other classes to 5.x, so their subclasses depend on that behaviour.
    """
    upstream_class = next(filter(is_upstream_class, tokenizer_class.__mro__))
    return upstream_class is not tokenizer_class and upstream_class.__name__ == "PythonBackend"


def has_constructor_parameter(tokenizer_class: type, name: str) -> bool:
    constructors = (vars(base).get("__init__") for base in tokenizer_class.__mro__)
    return any(name in get_parameters(function, unwrap=True).named for function in constructors)


def has_lower_case_attribute(tokenizer: Tokenizer) -> bool:
    """Test for `do_lower_case` without upstream's `__getattr__`, which is slow."""
    is_set = bool(tokenizer.__dict__.get("do_lower_case"))
    return is_set or hasattr(tokenizer.__class__, "do_lower_case")
