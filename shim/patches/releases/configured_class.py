"""On 5.x, `AutoTokenizer` can select a class that cannot read the directory's vocabulary.

For many model types, it prefers their default class to the class that the config names. It also
ignores `use_fast=False` for remote code. This is not fixed upstream. The patch selects the class of
4.57.6 if that is a slow class, or if the default class finds none of its files.
"""

from __future__ import annotations

from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper, ReturnValue
from shim.core.counters import WRONG_RESULT
from shim.core.introspection import MODEL_MODULES, is_upstream_class
from shim.core.patch import ErrorPattern, Patch, Target
from shim.core.targets import BASE_MODULE, target_tokenizer

from ._legacy_subclass import get_slow_class, has_v4_constructor
from ._load_context import (
    AUTO_MODULE,
    FROM_PRETRAINED_TARGET,
    LoadContext,
    get_load_context,
    read_json,
    repeat_load,
    set_temporarily,
)

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

# Whether the active call to `AutoTokenizer.from_pretrained` has `use_fast=False`.
_is_slow_requested: ContextVar[bool] = ContextVar("is_slow_requested", default=False)


def _intercept_auto_load(call: Call) -> HookWrapper | None:
    return None if call.kwargs.get("use_fast", True) else HookWrapper(_track_slow_request)


def _track_slow_request(call_next: CallNext, call: Call) -> object:
    with set_temporarily(_is_slow_requested, True):
        return call_next(call)


def _load_slow_class(call: Call) -> ReturnValue | None:
    """The hook on `from_pretrained`. It applies `use_fast=False` to a class written for 4.x."""
    fast_class = call.args[0]
    if not (_is_slow_requested.get() and call.kwargs.get("_from_auto")):
        return None
    slow_class = get_slow_class(fast_class) if has_v4_constructor(fast_class) else None
    if slow_class is None or hasattr(slow_class, "backend_tokenizer"):
        return None
    if fast_class._auto_class:  # `save_pretrained` then copies the remote code.
        slow_class.register_for_auto_class(fast_class._auto_class)
    with set_temporarily(_is_slow_requested, False):
        return ReturnValue(slow_class.from_pretrained(*call.args[1:], **call.kwargs))


def _load_configured_class(call: Call) -> ReturnValue | None:
    """The hook on `_from_pretrained`. It replaces the fast class that `AutoTokenizer` selected."""
    selected_class = call.args[0]
    if not is_upstream_class(selected_class) or not hasattr(selected_class, "backend_tokenizer"):
        return None
    context = get_load_context(call)
    if not context.is_auto_load or context.is_saved_by_v5 or call.kwargs.get("gguf_file"):
        return None
    has_files = any(map(context.files.get, ("tokenizer_file", "vocab_file")))
    configured_class = _find_configured_class(context, reads_model_config=not has_files)
    if configured_class is None or configured_class is selected_class:
        return None
    # A fast class would read the same files, and `tokenizer-file` applies its rules to them.
    if has_files and hasattr(configured_class, "backend_tokenizer"):
        return None
    vocabulary_name = configured_class.vocab_files_names.get("vocab_file")
    if vocabulary_name and not context.find_sibling_file(vocabulary_name):
        return None
    return ReturnValue(repeat_load(configured_class))


def _find_configured_class(
    context: LoadContext, reads_model_config: bool
) -> type[Tokenizer] | None:
    """Return the model's class that `tokenizer_config.json`, or else `config.json`, names."""
    class_name = context.config.get("tokenizer_class")
    if class_name is None and reads_model_config:
        model_config = read_json(context.find_sibling_file("config.json")) or {}
        class_name = model_config.get("tokenizer_class")
    if not isinstance(class_name, str) or class_name.startswith(f"{context.family}Tokenizer"):
        return None
    tokenizer_class = import_module(AUTO_MODULE).tokenizer_class_from_name(class_name)
    base_class = import_module(BASE_MODULE).PreTrainedTokenizerBase
    # If the class needs a package that is not installed, upstream returns a placeholder class.
    if tokenizer_class is None or not issubclass(tokenizer_class, base_class):
        return None
    return tokenizer_class if is_upstream_class(tokenizer_class, MODEL_MODULES) else None


PATCH = Patch(
    name="configured-class",
    summary="AutoTokenizer uses the class that the directory names if the model type's class "
    "cannot read it, and applies use_fast=False to remote code from 4.x",
    targets=(
        Target(AUTO_MODULE, "AutoTokenizer.from_pretrained", _intercept_auto_load),
        target_tokenizer("from_pretrained", _load_slow_class),
        FROM_PRETRAINED_TARGET,
        target_tokenizer("_from_pretrained", _load_configured_class, "resolved_vocab_files"),
    ),
    reproducer='backend.save(f"{directory}/tokenizer.json"); '
    'Path(directory, "vocab.txt").write_text("[UNK]\\n[CLS]\\n[SEP]\\na"); '
    """Path(directory, "config.json").write_text('{"model_type": "modernbert"}'); """
    'Path(directory, "tokenizer_config.json").write_text('
    """'{"tokenizer_class": "BertJapaneseTokenizer"}'); """
    'AutoTokenizer.from_pretrained(directory).tokenize("a b")',
    expected=["a", "[UNK]"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern(
            "Couldn't instantiate the backend tokenizer",
            only_if="the directory has the vocabulary files of the class that its config names",
        ),
    ),
    changed_results="A directory that names a slow class, such as `BertJapaneseTokenizer`, and "
    "also has a `tokenizer.json` was tokenized without that class's code. It returns the ids of "
    "4.57.6.",
    upstream_issue="https://github.com/kha-white/mokuro/issues/162",
)
