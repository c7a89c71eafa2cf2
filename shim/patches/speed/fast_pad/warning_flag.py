"""Skips the flag with which the collators suppress a warning that 5.0.0 has removed from `pad`.

`pad_without_fast_tokenizer_warning` sets and restores that flag in `deprecation_warnings` for every
batch. With warning-flags enabled, that costs four property reads and two caller checks.
"""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Callable

from shim.core import torch_compile
from shim.core.patch import NewImplementation, Target
from shim.core.targets import COLLATOR_MODULE
from shim.patches.common.padding import has_base_padding

from .options import FAST_TOKENIZER_FLAG

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

FUNCTION_NAME = "pad_without_fast_tokenizer_warning"


def _create_pad_function(
    wrapped: Callable[..., object], module: ModuleType
) -> Callable[..., object]:
    def pad_without_flag(tokenizer: Tokenizer, *pad_args: object, **pad_kwargs: object) -> object:
        # An override of `pad` may read the flag, and upstream's first call leaves it in the dict.
        if (
            not torch_compile.is_active()
            and has_base_padding(tokenizer)
            and FAST_TOKENIZER_FLAG in getattr(tokenizer, "deprecation_warnings", ())
        ):
            return tokenizer.pad(*pad_args, **pad_kwargs)
        return wrapped(tokenizer, *pad_args, **pad_kwargs)

    return pad_without_flag


TARGET = Target(
    COLLATOR_MODULE, FUNCTION_NAME, NewImplementation(_create_pad_function), min_version="5.0.0"
)
