"""5.0 changed how `PreTrainedTokenizer` calls a subclass, so older subclasses give other ids.

The base class no longer applies `do_lower_case` or a special token's `lstrip`, hides
`is_split_into_words`, renames constructor keywords, and ignores overrides of `encode_plus` and
related methods. Most remote-code tokenizers are such subclasses. Not fixed upstream.

The patch marks a tokenizer during construction, and treats a marked one as 4.57.6 did. It never
marks one that passes a keyword of 5.x to the base class, that 5.x saved, or whose class derives
from a model's tokenizer class. Any other tokenizer is marked if it is loaded from files, or if its
class defines something that only the base class of 4.x applied.
"""

from __future__ import annotations

from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, NewOverride, Patch
from shim.core.targets import add_predicate, target_tokenizer

from .._legacy_subclass import MODE_METHODS
from ..removed_methods.private_methods import PRIVATE_METHODS, target_slow_tokenizer
from . import construction, decoding, properties, routing, saving, tokenization, type_ids
from .marker import PATCH_NAME, has_no_marker

_LIFECYCLE_TARGETS = (
    target_tokenizer("_from_pretrained", construction.intercept_load, "resolved_vocab_files"),
    target_tokenizer("convert_to_native_format", construction.intercept_keywords),
    target_slow_tokenizer("__init__", construction.intercept_constructor),
    target_tokenizer(
        "__setattr__", construction.mark_on_assignment, skip_if=construction.is_other_attribute
    ),
    target_slow_tokenizer("__getattr__", NewOverride(properties.create_getattr)),
    target_slow_tokenizer("special_tokens_map", NewOverride(properties.create_special_tokens_map)),
    target_tokenizer("save_chat_templates", saving.intercept_config, skip_if=has_no_marker),
)
_ENCODING_TARGETS = (
    *(target_slow_tokenizer(name, method) for name, method in PRIVATE_METHODS.items()),
    target_tokenizer("__call__", routing.route_call, skip_if=routing.needs_no_routing),
    target_tokenizer("encode", routing.route_encode, skip_if=routing.needs_no_routing),
    target_slow_tokenizer("_encode_plus", tokenization.tokenize_words, tokenization.has_no_words),
    target_slow_tokenizer("tokenize", tokenization.apply_lower_case, tokenization.keeps_case),
    target_slow_tokenizer(
        "create_token_type_ids_from_sequences",
        type_ids.intercept_type_ids,
        type_ids.has_upstream_template,
    ),
)
_DECODING_TARGETS = (
    target_tokenizer(
        "decode", decoding.pass_clean_up_argument, skip_if=decoding.needs_no_clean_up_argument
    ),
    *add_predicate(
        decoding.needs_no_correction,
        target_slow_tokenizer("_decode", decoding.decode_empty_sequence),
        target_slow_tokenizer("_decode", decoding.intercept_source_option),
        target_slow_tokenizer("_decode", decoding.separate_added_tokens),
    ),
)

PATCH = Patch(
    name=PATCH_NAME,
    summary="a subclass of PreTrainedTokenizer that was written for 4.x gives the ids of 4.57.6",
    targets=(*_LIFECYCLE_TARGETS, *_ENCODING_TARGETS, *_DECODING_TARGETS),
    dependencies=("removed-methods",),
    reproducer='type("Words", (PreTrainedTokenizer,), {"__module__": "job", "do_lower_case": True, '
    '"get_vocab": lambda self: {}, "_tokenize": lambda self, text: text.split()})(unk_token="?")'
    '.tokenize("A b")',
    expected=["a", "b"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=tuple(
        ErrorPattern(f"has no attribute {name}", only_if="the class is a slow subclass for 4.x")
        for name in (*PRIVATE_METHODS, *sorted(MODE_METHODS), "_decode_use_source_tokenizer")
    ),
    changed_results="For a subclass that was written for 4.x, `do_lower_case`, "
    "`is_split_into_words`, the options of special tokens and overrides of `encode_plus` had no "
    "effect, and decoding could change an added token. The results are now those of 4.57.6.",
    needs_reload=construction.needs_reload,
)
