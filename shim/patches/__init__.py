"""The list of all patches. Importing it imports neither transformers nor NumPy."""

# These are static imports so that bundlers such as PyInstaller find every patch.
from shim.core.patch import Patch

from .backend import (
    custom_components,
    custom_copies,
    roformer_state,
    shared_settings,
    tokenizer_object,
    warning_flags,
    wrapped_backends,
)
from .empty import (
    empty_arrays,
    empty_batch,
    empty_decode,
    empty_features,
    empty_flattening,
    empty_rows,
    empty_tensors,
    whitespace_text,
)
from .padding import model_columns, offset_padding, older_pad_overrides
from .releases import (
    configured_class,
    decode_overrides,
    early_special_tokens,
    mistral_check,
    model_config,
    moved_names,
    newer_files,
    old_keywords,
    old_overrides,
    old_pickles,
    old_subclasses,
    removed_methods,
    segment_ids,
    slow_subclasses,
    special_tokens_map,
    tokenizer_file,
)
from .rows import (
    audio_rows,
    batch_to,
    float_labels,
    row_containers,
    row_values,
    tensordict_rows,
    trainer_rows,
    untouched_rows,
)
from .speed import (
    fast_collate,
    fast_encode,
    fast_len,
    fast_masking,
    fast_pad,
    fast_python,
    fast_tensors,
)
from .tokens import assistant_masks, bos_eos_flags, unlimited_length

NEWEST_VERIFIED = "5.27.1"

# Where patches share a target, their hooks run in this order.
_PATCH_MODULES = (
    # This fast path accepts only dict features, and passes unsupported columns to later hooks.
    fast_collate,
    # These convert features to dicts, which all later hooks expect.
    tensordict_rows,
    row_containers,
    # A fast path accepts only calls that need no other fix, so it can skip the remaining hooks.
    fast_encode,
    fast_python,
    fast_masking,
    fast_pad,
    fast_tensors,
    fast_len,
    # This copies the features before any later hook or the wrapped function mutates them.
    untouched_rows,
    # This converts values to lists before the fixes that look for empty lists.
    row_values,
    float_labels,
    trainer_rows,
    audio_rows,
    batch_to,
    empty_batch,
    empty_rows,
    empty_tensors,
    empty_arrays,
    empty_features,
    empty_flattening,
    empty_decode,
    whitespace_text,
    offset_padding,
    model_columns,
    assistant_masks,
    unlimited_length,
    configured_class,
    old_subclasses,
    bos_eos_flags,
    tokenizer_file,
    special_tokens_map,
    mistral_check,
    model_config,
    segment_ids,
    newer_files,
    removed_methods,
    old_keywords,
    old_overrides,
    old_pickles,
    moved_names,
    early_special_tokens,
    decode_overrides,
    tokenizer_object,
    custom_components,
    custom_copies,
    wrapped_backends,
    roformer_state,
    warning_flags,
    # These replace `self` with a proxy, which no other hook should receive.
    older_pad_overrides,
    shared_settings,
    slow_subclasses,
)

PATCHES: "tuple[Patch, ...]" = tuple(
    module.PATCH._replace(group=module.__name__.split(".")[2]) for module in _PATCH_MODULES
)
