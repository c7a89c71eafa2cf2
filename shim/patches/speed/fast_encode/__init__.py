"""On all versions, encoding a short text spends more time in about 80 Python calls than in Rust.

For the common options, this patch calls the backend directly. `hooks` has one function for each
wrapped method, `inputs` validates the texts, `plans` resolves the keywords, `backend` encodes the
texts and `outputs` builds the results.
"""

from __future__ import annotations

from functools import partial

from shim.core.call import Args, Kwargs
from shim.core.counters import SLOWER
from shim.core.introspection import BASE_CLASS_MODULES, OverrideDetector, is_upstream_class
from shim.core.patch import Patch, Target
from shim.core.targets import BASE_MODULE, FAST_MODULE_V4, FAST_MODULE_V5, qualify_names
from shim.core.weak_map import WeakIdentityMap

from . import hooks, plans

# The methods that the hooks of public methods bypass. If one is overridden, upstream runs instead.
_BYPASSED_METHODS = (
    *hooks.INTERNAL_BYPASSED_METHODS,
    "_encode_plus",
    "_get_padding_truncation_strategies",
    "_switch_to_input_mode",
    "_switch_to_target_mode",
)
_BYPASSED_METHODS_V4 = (
    *_BYPASSED_METHODS,
    "_call_one",
    "encode_plus",
    "batch_encode_plus",
    "_batch_encode_plus",
)
# On 4.x, the tokenizers of these models override the encoding methods, but only to reject
# `is_split_into_words=True` without `add_prefix_space=True`.
_PREFIX_SPACE_MODELS = (
    "bart",
    "blenderbot",
    "bloom",
    "codegen",
    "cohere",
    "deberta",
    "gpt2",
    "led",
    "longformer",
    "mvp",
    "roberta",
    "whisper",
)
_PREFIX_SPACE_MODULES = tuple(f"transformers.models.{model}." for model in _PREFIX_SPACE_MODELS)

_OVERRIDES_V4 = OverrideDetector(
    *_BYPASSED_METHODS_V4, modules=BASE_CLASS_MODULES + _PREFIX_SPACE_MODULES
)
_OVERRIDES_V5 = OverrideDetector(*_BYPASSED_METHODS, modules=BASE_CLASS_MODULES)

# 5.x no longer calls these methods, but another patch calls a subclass's overrides of them.
_METHODS_REMOVED_IN_V5 = frozenset(_BYPASSED_METHODS_V4).difference(_BYPASSED_METHODS)
_has_v4_overrides_by_class: WeakIdentityMap[bool] = WeakIdentityMap()


def _is_slow_tokenizer(text: object, args: Args, kwargs: Kwargs) -> bool:
    return "_tokenizer" not in args[0].__dict__


def _is_slow_or_has_v4_overrides(text: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the tokenizer has no backend, or its class overrides a method of 4.x."""
    tokenizer = args[0]
    if "_tokenizer" not in tokenizer.__dict__:
        return True
    cls = type(tokenizer)
    has_overrides = _has_v4_overrides_by_class.get(id(cls))
    if has_overrides is None:
        defining_classes = (
            base for base in cls.__mro__ if _METHODS_REMOVED_IN_V5 & set(vars(base))
        )
        has_overrides = not all(map(is_upstream_class, defining_classes))
        _has_v4_overrides_by_class.put(cls, has_overrides)
    return has_overrides


_BASE_CLASS = "PreTrainedTokenizerBase"
_FAST_CLASS_V4 = "PreTrainedTokenizerFast"
_FAST_CLASS_V5 = "TokenizersBackend"

_TARGETS_V4 = (
    Target(BASE_MODULE, f"{_BASE_CLASS}.__call__", partial(hooks.encode_to_batch, _OVERRIDES_V4)),
    Target(BASE_MODULE, f"{_BASE_CLASS}.encode", partial(hooks.encode_to_ids, _OVERRIDES_V4)),
    Target(
        BASE_MODULE,
        f"{_BASE_CLASS}.encode_plus",
        partial(hooks.encode_to_batch, _OVERRIDES_V4, accepts_batches=False),
    ),
    Target(
        FAST_MODULE_V4, f"{_FAST_CLASS_V4}.tokenize", partial(hooks.encode_to_tokens, _OVERRIDES_V4)
    ),
    Target(FAST_MODULE_V4, f"{_FAST_CLASS_V4}._batch_encode_plus", hooks.encode_internal_v4),
)
_TARGETS_V5 = (
    Target(BASE_MODULE, f"{_BASE_CLASS}.__call__", partial(hooks.encode_to_batch, _OVERRIDES_V5)),
    Target(BASE_MODULE, f"{_BASE_CLASS}.encode", partial(hooks.encode_to_ids, _OVERRIDES_V5)),
    Target(
        FAST_MODULE_V5, f"{_FAST_CLASS_V5}.tokenize", partial(hooks.encode_to_tokens, _OVERRIDES_V5)
    ),
    Target(FAST_MODULE_V5, f"{_FAST_CLASS_V5}._encode_plus", hooks.encode_internal_v5),
)

PATCH = Patch(
    name="fast-encode",
    summary="fast tokenizers pass texts directly to the Rust backend",
    targets=(
        *(
            target._replace(max_version_exclusive="5.0.0", skip_if=_is_slow_tokenizer)
            for target in _TARGETS_V4
        ),
        *(
            target._replace(min_version="5.0.0", skip_if=_is_slow_or_has_v4_overrides)
            for target in _TARGETS_V5
        ),
    ),
    includes=("shared-settings",),
    reproducer='tokenizer("a b c", truncation=True, max_length=4)["input_ids"]',
    expected=[2, 5, 6, 3],
    unpatched_outcome=SLOWER,
    reimplements=(
        *qualify_names(
            BASE_MODULE,
            (
                "__call__",
                "encode",
                "_get_padding_truncation_strategies",
                "_eventual_warn_about_too_long_sequence",
            ),
            _BASE_CLASS,
        ),
        *qualify_names(BASE_MODULE, ("__init__", "convert_to_tensors"), "BatchEncoding"),
        *qualify_names(
            FAST_MODULE_V5,
            ("tokenize", "_encode_plus", "_convert_encoding", "set_truncation_and_padding"),
            _FAST_CLASS_V5,
        ),
    ),
    uses_backend=True,
    on_toggle=plans.cached_plans.reset,
)
