"""Preserves the settings that 5.x loses when it saves or loads a slow tokenizer."""

from __future__ import annotations

from pathlib import Path

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.patches.common.post_processors import BOS_EOS_FLAGS
from shim.patches.common.tokenizer_config import add_flag_entries
from shim.patches.releases._load_context import LoadContext, get_load_context

from .pending_load import PATCH_NAME


def get_flags(context: LoadContext) -> Kwargs:
    """Return `add_bos_token` and `add_eos_token`, where the config or the caller sets them."""
    return {name: context.settings[name] for name in BOS_EOS_FLAGS if name in context.settings}


def load_slow_tokenizer(call_next: CallNext, call: Call) -> object:
    """Upstream drops the config's flags if `tokenizer.json` exists, which slow classes ignore."""
    if call.first_argument.get("tokenizer_file"):
        context = get_load_context(call)
        flags = get_flags(context)
        if flags and context.tokenizer_class is not context.upstream_class:
            increment_counter(PATCH_NAME, WRONG_RESULT)
            call = call.replace(**flags)
    return call_next(call)


def intercept_save(call: Call) -> HookWrapper | None:
    """Upstream omits the flags from the config, and a slow class saves them nowhere else."""
    has_flags = any(name in call.args[0].init_kwargs for name in BOS_EOS_FLAGS)
    return HookWrapper(_save_with_flags, True) if has_flags else None


def _save_with_flags(call_next: CallNext, call: Call) -> object:
    saved_paths = call_next(call)
    add_flag_entries(saved_paths, call.args[0])
    return saved_paths


def save_merges_with_counts(call_next: CallNext, call: Call) -> object:
    """BERTweet saves merges without their count column, but drops the last column on loading."""
    saved_paths = call_next(call)
    lines = Path(saved_paths[1]).read_bytes().splitlines() if saved_paths else []
    if lines and all(len(line.split()) == 2 for line in lines):
        Path(saved_paths[1]).write_bytes(b"".join(line + b" 1\n" for line in lines))
        increment_counter(PATCH_NAME, WRONG_RESULT)
    return saved_paths
