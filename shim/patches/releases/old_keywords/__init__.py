"""Applies the keywords of 4.x that transformers 5.x accepts and then ignores.

On 5.x, `add_prefix_space` and `pad_to_max_length` have no effect on a call, `truncation_strategy`
raises, and a constructor that receives `vocab_file` builds a tokenizer with only its special
tokens. With this patch, each keyword has the effect that it had in 4.44.2.
"""

from __future__ import annotations

from shim.core.call import Args, Call, Kwargs
from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch, Target
from shim.core.targets import FAST_MODULE_V5, add_predicate, target_constructors, target_tokenizer

from .._legacy_class import LEGACY_CLASS_TARGETS
from .._legacy_keywords import translate_length_keywords
from .constructor_files import read_vocabulary_files
from .prefix_space import REPLICA_TARGETS, apply_prefix_space, clear_replicas

_OLD_LENGTH_KEYWORDS = "pad_to_max_length", "truncation_strategy"
_NEW_LENGTH_KEYWORDS = "padding", "truncation", "max_length"
_OLD_CALL_KEYWORDS = frozenset((*_OLD_LENGTH_KEYWORDS, "add_prefix_space"))


def _has_no_old_keywords(text: object, args: Args, kwargs: Kwargs) -> bool:
    return _OLD_CALL_KEYWORDS.isdisjoint(kwargs)


def _replace_length_keywords(call: Call) -> Call | None:
    old_kwargs = {name: call.kwargs[name] for name in _OLD_LENGTH_KEYWORDS if name in call.kwargs}
    if not old_kwargs.get("pad_to_max_length") and "truncation_strategy" not in old_kwargs:
        return None
    new_kwargs = {
        name: call.get(name) for name in _NEW_LENGTH_KEYWORDS if call.get(name) is not None
    }
    translated_kwargs = translate_length_keywords({**new_kwargs, **old_kwargs})
    if translated_kwargs == new_kwargs and "truncation_strategy" not in old_kwargs:
        return None
    translated_call = call.replace(**translated_kwargs)
    for name in old_kwargs:
        del translated_call.kwargs[name]
    return translated_call


_CALL_TARGETS = add_predicate(
    _has_no_old_keywords,
    target_tokenizer("__call__", _replace_length_keywords),
    target_tokenizer("__call__", apply_prefix_space),
    target_tokenizer("encode", _replace_length_keywords),
    target_tokenizer("encode", apply_prefix_space),
    Target(FAST_MODULE_V5, "TokenizersBackend.tokenize", apply_prefix_space),
)
_, _MODEL_CONSTRUCTOR_TARGET = target_constructors(read_vocabulary_files)

PATCH = Patch(
    name="old-keywords",
    summary="add_prefix_space, pad_to_max_length, truncation_strategy, vocab_file and merges_file "
    "have the effects that they had in 4.x",
    targets=(*_CALL_TARGETS, _MODEL_CONSTRUCTOR_TARGET, *REPLICA_TARGETS, *LEGACY_CLASS_TARGETS),
    reproducer='Path(directory, "vocab.txt").write_text("[UNK]\\n[CLS]\\n[SEP]\\na"); '
    'BertTokenizerFast(vocab_file=f"{directory}/vocab.txt").tokenize("a")',
    expected=["a"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern("got multiple values for keyword argument 'truncation_strategy'"),
    ),
    changed_results="A call ignored `add_prefix_space` and `pad_to_max_length`, and a tokenizer "
    "constructed with `vocab_file=` had only its special tokens. These keywords now take effect.",
    uses_backend=True,
    fastokens_limit="add_prefix_space=False on a call raises if the tokenizer adds that space",
    on_toggle=clear_replicas,
)
