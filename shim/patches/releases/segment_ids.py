"""From 5.0, some tokenizers return no `token_type_ids`, although their models are trained on them.

That includes every subclass, slow or fast, which inherits `model_input_names` from the base class.
The model then reads both texts of a pair as the first segment. Not fixed upstream. The patch adds
`token_type_ids` to `model_input_names` if the model's config says that the model uses them. It
skips a directory that 5.x saved, because the model in it was trained without them.
"""

from __future__ import annotations

from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.introspection import MODEL_MODULES, get_default_value, is_upstream_class
from shim.core.patch import Patch, Target, get_issue_url
from shim.core.targets import FAST_MODULE_V5, target_models, target_tokenizer

from ._load_context import (
    FROM_PRETRAINED_TARGET,
    GENERIC_CLASS_V4,
    GENERIC_CLASS_V5,
    LoadContext,
    find_defining_class,
    get_load_context,
    is_loaded_from_files,
    read_json,
    set_temporarily,
)

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

# The tokenizer classes of these models return `token_type_ids` on 4.x and omit them on 5.x.
_AFFECTED_MODELS = "albert", "funnel", "herbert", "rembert", "roformer", "xlnet"
_AFFECTED_MODULES = tuple(f"transformers.models.{model}." for model in _AFFECTED_MODELS)
# These models use segments in their attention, so their configs have no `type_vocab_size`.
_RELATIVE_SEGMENT_MODELS = "funnel", "xlnet"
_SLOW_MODULE = "transformers.tokenization_python"
_INPUT_NAMES = "input_ids", "token_type_ids", "attention_mask"

# The class that is being loaded for a model which uses `token_type_ids`.
_pending_class: ContextVar[type | None] = ContextVar("pending_class", default=None)


def _is_affected_class(tokenizer_class: type[Tokenizer]) -> bool:
    """Return whether 5.x removed `token_type_ids` from the default inputs of the class."""
    defining_class = find_defining_class(tokenizer_class, "model_input_names")
    if not is_upstream_class(defining_class):
        return False
    if "token_type_ids" in tokenizer_class.model_input_names:
        return False
    model_classes = [
        base for base in tokenizer_class.__mro__ if is_upstream_class(base, MODEL_MODULES)
    ]
    if model_classes:
        return any(is_upstream_class(base, _AFFECTED_MODULES) for base in model_classes)
    return tokenizer_class.__name__ == GENERIC_CLASS_V5 or not is_upstream_class(tokenizer_class)


def _has_explicit_inputs(settings: Kwargs) -> bool:
    return "model_input_names" in settings or "backend" in settings  # Only 5.x saves `backend`.


def _intercept_load(call: Call) -> HookWrapper | None:
    if not _is_affected_class(call.args[0]):
        return None
    context = get_load_context(call)
    if _has_explicit_inputs(context.settings):
        return None
    # 5.x also uses the generic class for models whose 4.x class returns no `token_type_ids`.
    is_generic = context.tokenizer_class.__name__ == GENERIC_CLASS_V5
    if is_generic and context.config.get("tokenizer_class") != GENERIC_CLASS_V4:
        return None
    return HookWrapper(_load_with_segments) if _has_segment_model(context) else None


def _has_segment_model(context: LoadContext) -> bool:
    """Return whether `config.json` describes a model that distinguishes at least two segments."""
    config = read_json(context.find_sibling_file("config.json")) or {}
    model_type = str(config.get("model_type"))
    if model_type in _RELATIVE_SEGMENT_MODELS:
        return True
    segment_count = config.get("type_vocab_size")
    if segment_count is None:
        segment_count = _get_default_segment_count(model_type)
    return type(segment_count) is int and segment_count > 1


def _get_default_segment_count(model_type: str) -> object:
    config_classes = import_module("transformers.models.auto.configuration_auto").CONFIG_MAPPING
    if model_type not in config_classes:
        return None
    config_class = config_classes[model_type]
    # The default is a dataclass field in later 5.x versions, and a parameter in earlier ones.
    parameter_default = get_default_value(config_class.__init__, "type_vocab_size")
    return getattr(config_class, "type_vocab_size", parameter_default)


def _load_with_segments(call_next: CallNext, call: Call) -> object:
    with set_temporarily(_pending_class, call.args[0]):
        return call_next(call)


def _intercept_constructor(call: Call) -> HookWrapper | None:
    """Act inside upstream's constructor, so that a subclass's constructor can override it."""
    if type(call.args[0]) is not _pending_class.get():
        return None
    _pending_class.set(None)
    return None if _has_explicit_inputs(call.kwargs) else HookWrapper(_add_token_type_ids)


def _add_token_type_ids(call_next: CallNext, call: Call) -> None:
    call_next(call)
    tokenizer = call.args[0]
    # `save_pretrained` writes only the attributes that are in `init_kwargs`.
    tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = list(_INPUT_NAMES)
    increment_counter(PATCH.name, WRONG_RESULT)


def _needs_reload(tokenizer: Tokenizer) -> bool:
    has_default_inputs = "model_input_names" not in vars(tokenizer).get("init_kwargs", ())
    is_affected = has_default_inputs and _is_affected_class(type(tokenizer))
    return is_affected and is_loaded_from_files(tokenizer)


PATCH = Patch(
    name="segment-ids",
    summary="tokenizers return token_type_ids for ALBERT, XLNet and other models that use them",
    targets=(
        FROM_PRETRAINED_TARGET,
        target_tokenizer("_from_pretrained", _intercept_load, "resolved_vocab_files"),
        Target(FAST_MODULE_V5, "TokenizersBackend.__init__", _intercept_constructor),
        Target(_SLOW_MODULE, "PythonBackend.__init__", _intercept_constructor),
        *target_models(_AFFECTED_MODELS, "__init__", _intercept_constructor),
    ),
    reproducer='Path(directory, "vocab.txt").write_text("<unk>\\n<cls>\\n<sep>\\na"); '
    """Path(directory, "config.json").write_text('{"model_type": "funnel"}'); """
    'FunnelTokenizerFast.from_pretrained(directory)("a", "a").get("token_type_ids")',
    expected=[2, 0, 0, 1, 1],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    changed_results="Without `token_type_ids`, the model read both texts of a pair as the first "
    "segment. The tokenizer returns them, as on 4.x.",
    upstream_issue=get_issue_url(48128),
    needs_reload=_needs_reload,
)
