"""On 5.x, `AutoTokenizer` first builds the model's config, and fails if that raises.

4.x does not read `config.json` if `tokenizer_config.json` names a class. Not fixed upstream. If the
config cannot be built, the patch substitutes an empty one with the same `model_type` and
`tokenizer_class`, which is all that `AutoTokenizer` reads.
"""

from __future__ import annotations

from contextvars import ContextVar
from functools import partial
from types import ModuleType

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import RAISES, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target

from ._load_context import AUTO_MODULE, set_temporarily

_NAME_PARAMETER = "pretrained_model_name_or_path"
# After one of these errors from `AutoConfig`, `AutoTokenizer` retries with `PreTrainedConfig`.
_RETRIED_ERRORS = OSError, ValueError

# The call to `AutoTokenizer.from_pretrained` that has not obtained its model's config yet.
_pending_call: ContextVar[Call | None] = ContextVar("pending_call", default=None)


def _intercept_auto_tokenizer(call: Call) -> HookWrapper | None:
    skips_config = any(call.get(name) for name in ("config", "gguf_file", "tokenizer_type"))
    return None if skips_config else HookWrapper(_track_auto_tokenizer)


def _track_auto_tokenizer(call_next: CallNext, call: Call) -> object:
    with set_temporarily(_pending_call, call):
        return call_next(call)


def _intercept_config(
    retried_errors: tuple[type[Exception], ...], call: Call
) -> HookWrapper | None:
    auto_call = _pending_call.get()
    if auto_call is None or call.first_argument is not auto_call.first_argument:
        return None
    return HookWrapper(partial(_load_config, auto_call, retried_errors))


def _load_config(
    auto_call: Call, retried_errors: tuple[type[Exception], ...], call_next: CallNext, call: Call
) -> object:
    _pending_call.set(None)  # Remote code that loads the config itself gets upstream's error.
    try:
        return call_next(call)
    except retried_errors:
        _pending_call.set(auto_call)
        raise
    except Exception:
        config = _build_placeholder_config(auto_call.module, call)
        if config is None:
            raise
    increment_counter(PATCH.name, RAISES)
    return config


def _build_placeholder_config(auto_module: ModuleType, call: Call) -> object:
    """Return a config that selects the tokenizer class, or None if the files do not identify it."""
    name_or_path = call.first_argument
    options = {name: value for name, value in call.kwargs.items() if name != "trust_remote_code"}
    try:
        entries = auto_module.PreTrainedConfig.get_config_dict(name_or_path, **options)[0]
    except (OSError, TypeError):  # The file is missing, or is not a JSON object.
        entries = {}
    entries = entries if isinstance(entries, dict) else {}
    model_type, class_name = str(entries.get("model_type", "")), entries.get("tokenizer_class")
    if not _has_configured_class(auto_module, name_or_path, options):
        class_name = class_name or auto_module.TOKENIZER_MAPPING_NAMES.get(model_type)
        if not class_name:
            return None
    config = auto_module.PreTrainedConfig()
    vars(config).update(
        model_type=model_type, tokenizer_class=class_name, _name_or_path=str(name_or_path)
    )
    return config


def _has_configured_class(auto_module: ModuleType, name_or_path: object, options: Kwargs) -> bool:
    try:
        tokenizer_config = auto_module.get_tokenizer_config(name_or_path, **options)
    except (OSError, ValueError):
        return False
    return "tokenizer_class" in tokenizer_config or "auto_map" in tokenizer_config


PATCH = Patch(
    name="model-config",
    summary="AutoTokenizer loads a tokenizer even if the model's config.json is invalid",
    targets=(
        Target(
            AUTO_MODULE, "AutoTokenizer.from_pretrained", _intercept_auto_tokenizer, _NAME_PARAMETER
        ),
        Target(
            "transformers.models.auto.configuration_auto",
            "AutoConfig.from_pretrained",
            partial(_intercept_config, _RETRIED_ERRORS),
            _NAME_PARAMETER,
        ),
        Target(
            "transformers.configuration_utils",
            "PreTrainedConfig.from_pretrained",
            partial(_intercept_config, ()),
            _NAME_PARAMETER,
        ),
    ),
    reproducer='tokenizer.save_pretrained(directory); Path(directory, "config.json").write_text('
    """'{"model_type": "bert", "id2label": 3}'); """
    'AutoTokenizer.from_pretrained(directory).tokenize("a b")',
    expected=["a", "b"],
    min_version="5.0.0",
    is_regression=True,
    error_patterns=(
        ErrorPattern("'PreTrainedConfig' object has no attribute 'max_position_embeddings'"),
        ErrorPattern("tokenization_auto.py...Missing required keys in `rope_"),
        ErrorPattern("tokenization_auto.py...configuration_utils.py...id2label"),
        ErrorPattern("tokenization_auto.py...configuration_auto.py...StrictDataclass"),
    ),
    upstream_issue="https://github.com/NVIDIA/TensorRT-LLM/issues/14261",
)
