"""Pickling, copying or saving a RoFormer tokenizer removes its Chinese word segmentation.

Its pre-tokenizer is written in Python and cannot be serialized. 4.x replaces it on the original
tokenizer and never restores it, and 5.x raises in `__getstate__`. The patch runs those methods on
a shallow copy that has its own backend. 5.x also passes the path of `vocab.txt` to the
pre-tokenizer as its vocabulary, so the patch reads that file. Neither bug is fixed upstream.
"""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import RAISES, WRONG_RESULT, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target
from shim.core.proxies import run_on_shallow_copy
from shim.core.targets import target_models
from shim.patches.common.backend import find_custom_components, get_backend

from ._copying import copy_backend
from ._wrappers import is_upstream_call
from .shared_settings.serialization import copy_persistent_settings

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer

_MODELS = ("roformer",)
_MODULE = "transformers.models.roformer.tokenization_roformer"


def _preserve_pre_tokenizer(unpatched_outcome: str, call: Call) -> HookWrapper | None:
    is_custom = "pre_tokenizer" in find_custom_components(get_backend(call.args[0]))
    # Another library's replacement for the method may need the custom pre-tokenizer.
    if not is_custom or not is_upstream_call(call):
        return None
    increment_counter(PATCH.name, unpatched_outcome)
    return HookWrapper(_serialize_shallow_copy)


def _serialize_shallow_copy(call_next: CallNext, call: Call) -> object:
    from tokenizers.pre_tokenizers import BertPreTokenizer

    def serialize_tokenizer(shallow_copy: FastTokenizer) -> object:
        return call_next(call.replace(self=shallow_copy))

    tokenizer = call.args[0]
    backend_copy = copy_backend(tokenizer._tokenizer)
    backend_copy.pre_tokenizer = BertPreTokenizer()
    if call.name.endswith("__getstate__"):
        copy_persistent_settings(tokenizer._tokenizer, backend_copy)
    return run_on_shallow_copy(tokenizer, serialize_tokenizer, _tokenizer=backend_copy)


def _read_vocabulary_file(call: Call) -> Call | None:
    from tokenizers.models import WordPiece

    vocab = call.first_argument
    is_path = type(vocab) is str and os.path.isfile(vocab)
    return call.with_first_argument(WordPiece.read_file(vocab)) if is_path else None


_V4_HOOK = partial(_preserve_pre_tokenizer, WRONG_RESULT)
_V5_HOOK = partial(_preserve_pre_tokenizer, RAISES)

PATCH = Patch(
    name="roformer-state",
    summary="a RoFormer tokenizer keeps its word segmentation when it is copied, pickled or saved",
    targets=(
        *target_models(_MODELS, "__getstate__", _V4_HOOK, max_version_exclusive="5.0.0"),
        *target_models(_MODELS, "save_pretrained", _V4_HOOK, max_version_exclusive="5.0.0"),
        *target_models(_MODELS, "__getstate__", _V5_HOOK, min_version="5.0.0"),
        Target(
            _MODULE,
            "RoFormerTokenizer.__init__",
            _read_vocabulary_file,
            first_parameter="vocab",
            min_version="5.0.0",
        ),
    ),
    reproducer="import rjieba; "
    'Path(directory, "vocab.txt").write_text("[UNK]\\n[CLS]\\n[SEP]\\n今天\\n天气", "utf-8"); '
    "roformer = RoFormerTokenizerFast.from_pretrained(directory); pickle.dumps(roformer); "
    'len(roformer.tokenize("今天天气")) > 1',
    expected=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern("Custom PreTokenizer cannot be serialized", raised_in=("__getstate__",)),
    ),
    changed_results="After a copy or a save, the original tokenizer no longer segmented Chinese "
    "text into words, and returned `[UNK]`. On 5.x, so did a tokenizer loaded from `vocab.txt`. "
    "Both now segment the text.",
    uses_backend=True,
    fastokens_limit="it does not apply, because fastokens rejects RoFormer's WordPiece model",
)
