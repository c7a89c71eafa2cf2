"""Restores the normalizer, the pre-tokenizer, the decoder and the post-processor.

A component that upstream built is kept if it is equivalent to the expected one, so a tokenizer that
5.x loads correctly stays identical to the unpatched one.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from shim.core.introspection import is_upstream_class
from shim.patches.common.backend import CUSTOMIZABLE_COMPONENTS, build_backend, get_component_state
from shim.patches.common.post_processors import (
    BOS_EOS_FLAGS,
    BosEosFlags,
    build_post_processor_from_flags,
    get_default_flags,
    get_effective_flags,
    store_flags,
)
from shim.patches.releases._components import (
    find_components,
    is_whitespace_component,
    iter_components,
)
from shim.patches.releases._load_context import LoadContext, find_defining_class

from . import overrides
from .comparison import ConstructorComparison, find_differences, get_pipeline
from .pending_load import PendingLoad

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer, JsonObject

    from .comparison import Pipeline

FLAG_ATTRIBUTES = "flags"  # Reported when `add_bos_token` or `add_eos_token` is corrected.

# A class with one of these attributes builds its post-processor from its settings, on 4.x too.
_DYNAMIC_POST_PROCESSOR_ATTRIBUTES = "set_src_lang_special_tokens", "question_token_id"


def restore_pipeline(
    tokenizer: FastTokenizer, load: PendingLoad, comparison: ConstructorComparison
) -> list[str]:
    """Replace the components that differ from the expected ones, and return their names."""
    backend = tokenizer.backend_tokenizer
    built = get_pipeline(backend)
    expected = _get_saved_pipeline(load, built)
    if _has_dynamic_post_processor(load):
        del expected["post_processor"]

    flags_pipeline: Pipeline = {}
    if not load.is_saved_by_v5:
        overrides.apply_v4_settings(expected, built, load)
        if _is_whitespace_handling_kept(expected, built):
            expected.update({name: built[name] for name in CUSTOMIZABLE_COMPONENTS})
        if get_default_flags(load.family) and "post_processor" in expected:
            del expected["post_processor"]  # The flags determine it, whoever sets them.
            flags_pipeline["post_processor"] = build_v4_post_processor(tokenizer, load)
    if getattr(backend, "fix_mistral_regex", False):  # Upstream has replaced it on request.
        expected.pop("pre_tokenizer", None)

    comparison.apply_caller_changes(expected, built)
    comparison.reconcile_boolean_options(expected, built)
    changed_parts = replace_components(backend, {**expected, **flags_pipeline}, built)
    return changed_parts + update_flag_attributes(tokenizer, load)


def _get_saved_pipeline(load: PendingLoad, built: Pipeline) -> Pipeline:
    """Return the file's version of each component in `built`, as a copy that can be edited."""
    saved = load.tokenizer_json or built  # The backend of the generic class is the file.
    pipeline = {name: copy.deepcopy(saved.get(name)) for name in built}
    for name, state in pipeline.items():
        if state != built[name]:  # A round trip adds the options that older files omit.
            pipeline[name] = get_component_state(getattr(build_backend(**{name: state}), name))
    return pipeline


def _has_dynamic_post_processor(load: PendingLoad) -> bool:
    tokenizer_class = load.tokenizer_class
    if any(hasattr(tokenizer_class, name) for name in _DYNAMIC_POST_PROCESSOR_ATTRIBUTES):
        return True
    is_overridden = not is_upstream_class(
        find_defining_class(tokenizer_class, "update_post_processor")
    )
    return is_overridden and get_default_flags(load.family) is not None


def replace_components(backend: Backend, expected: Pipeline, built: Pipeline) -> list[str]:
    """Install each component of `expected` that differs from `built`, and return their names."""
    changed_names = find_differences(expected, built)
    for name in changed_names:
        setattr(backend, name, getattr(build_backend(**{name: expected[name]}), name))
    if "normalizer" in changed_names:
        backend.add_tokens([])  # This normalizes the existing added tokens again.
    return changed_names


def build_v4_post_processor(tokenizer: FastTokenizer, context: LoadContext) -> JsonObject:
    """Return the post-processor that 4.x builds from `add_bos_token` and `add_eos_token`."""
    defaults = get_default_flags(context.family) or BosEosFlags(bos=False, eos=False)
    values = (context.settings.get(name, default) for name, default in zip(BOS_EOS_FLAGS, defaults))
    post_processor = build_post_processor_from_flags(tokenizer, BosEosFlags(*map(bool, values)))
    state: JsonObject = get_component_state(post_processor)
    return state


def update_flag_attributes(tokenizer: FastTokenizer, context: LoadContext) -> list[str]:
    """For a class that has the flags on 4.x, make them report what the post-processor does."""
    if not get_default_flags(context.family):
        return []
    flags = get_effective_flags(tokenizer)
    if flags == (tokenizer.add_bos_token, tokenizer.add_eos_token):
        return []
    store_flags(tokenizer, flags)
    return [FLAG_ATTRIBUTES]


def _is_whitespace_handling_kept(expected: Pipeline, built: Pipeline) -> bool:
    """Return whether the class differs from the file only by dropping extra whitespace.

    The 5.x classes of T5, ALBERT, XLNet and XLM-R do that deliberately, to match SentencePiece.
    """
    if not built.keys() >= set(CUSTOMIZABLE_COMPONENTS):
        return False
    if not find_components(built["pre_tokenizer"], "WhitespaceSplit"):
        return False
    # The config can name such a class for a file that is not a SentencePiece model.
    saved_metaspaces = find_components(expected["pre_tokenizer"], "Metaspace")
    if not saved_metaspaces or not saved_metaspaces[0]["split"]:
        return False
    if _get_non_whitespace_components(expected["pre_tokenizer"]):
        return False
    # T5's class ignores `add_prefix_space=False`, and the other classes then drop every `▁`.
    metaspaces = saved_metaspaces + find_components(built["pre_tokenizer"], "Metaspace")
    if any(metaspace["prepend_scheme"] == "never" for metaspace in metaspaces):
        return False
    # Early 5.x versions also omit SentencePiece's `Precompiled` normalizer, which is a bug.
    saved_normalizers = _get_non_whitespace_components(expected["normalizer"])
    return _get_non_whitespace_components(built["normalizer"]) == saved_normalizers


def _get_non_whitespace_components(state: JsonObject | None) -> list[JsonObject]:
    return [member for member in iter_components(state) if not is_whitespace_component(member)]
