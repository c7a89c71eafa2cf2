"""On all versions, a slow (Python) tokenizer spends much of each call in its base classes.

This patch does their work with less overhead. It calls every method that a subclass overrides as
upstream does, and stores nothing in a tokenizer. `encoding` and `preparation` handle whole calls.
The other modules replace helpers, which also serves the calls that `encoding` leaves to upstream.
"""

from __future__ import annotations

from functools import partial

from shim.core.counters import SLOWER
from shim.core.patch import NewImplementation, Patch, Target
from shim.core.targets import BASE_MODULE, add_predicate, qualify_names, target_tokenizer

from . import containers, encoding, special_tokens, token_attributes, trie
from .preparation import MODULE_V4, MODULE_V5

_BASE_CLASS = "PreTrainedTokenizerBase"


def _target_special_tokens(
    storage: special_tokens.TokenStorage,
    *,
    class_name: str = "SpecialTokensMixin",
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
) -> Target:
    getter = NewImplementation(partial(special_tokens.create_getter, storage))
    path = f"{class_name}.all_special_tokens"
    return Target(BASE_MODULE, path, getter, None, min_version, max_version_exclusive)


_HELPER_TARGETS = (
    Target(
        MODULE_V4, "Trie.split", NewImplementation(trie.create_split), max_version_exclusive="5.0.0"
    ),
    Target(MODULE_V5, "Trie.split", NewImplementation(trie.create_split), min_version="5.0.0"),
    Target(BASE_MODULE, "BatchEncoding.__init__", NewImplementation(containers.create_constructor)),
    Target(BASE_MODULE, "to_py_obj", NewImplementation(containers.create_to_py_obj)),
    Target(
        BASE_MODULE,
        "SpecialTokensMixin.__getattr__",
        NewImplementation(token_attributes.create_getattr),
        min_version="4.47.0",
        max_version_exclusive="5.0.0",
    ),
    _target_special_tokens(special_tokens.STORAGE_V4_21, max_version_exclusive="4.34.0"),
    _target_special_tokens(
        special_tokens.STORAGE_V4_34, min_version="4.34.0", max_version_exclusive="4.47.0"
    ),
    _target_special_tokens(
        special_tokens.STORAGE_V4_47, min_version="4.47.0", max_version_exclusive="5.0.0"
    ),
    _target_special_tokens(special_tokens.STORAGE_V5, class_name=_BASE_CLASS, min_version="5.0.0"),
)
_ENCODING_TARGETS = add_predicate(
    encoding.has_no_trie,
    target_tokenizer(
        "encode_plus", partial(encoding.encode_plus_v4, False), max_version_exclusive="4.42.0"
    ),
    target_tokenizer(
        "encode_plus",
        partial(encoding.encode_plus_v4, True),
        min_version="4.42.0",
        max_version_exclusive="5.0.0",
    ),
    target_tokenizer("__call__", encoding.encode_to_batch_v5, min_version="5.0.0"),
    target_tokenizer("encode", encoding.encode_to_ids_v5, min_version="5.0.0"),
)
_DECODE_V4 = Target(
    MODULE_V4,
    "PreTrainedTokenizer._decode",
    special_tokens.intercept_decode,
    skip_if=special_tokens.has_few_ids_to_filter,
)
_DECODE_V5 = _DECODE_V4._replace(module=MODULE_V5, path="PythonBackend._decode")
_DECODING_TARGETS = (
    _DECODE_V4._replace(max_version_exclusive="5.0.0"),
    _DECODE_V5._replace(min_version="5.0.0", max_version_exclusive="5.8.0"),
    _DECODE_V5._replace(min_version="5.8.0", skip_if=special_tokens.has_few_ids),
)

PATCH = Patch(
    name="fast-python",
    summary="slow tokenizers encode and decode with less overhead in their base classes",
    targets=(*_HELPER_TARGETS, *_ENCODING_TARGETS, *_DECODING_TARGETS),
    reproducer='type("Words", (PreTrainedTokenizer,), {"__module__": "job", "vocab_size": 0, '
    '"get_vocab": lambda self: {}, "_tokenize": lambda self, text: text.split(), '
    '"_convert_token_to_id": lambda self, token: len(token)})()'
    '.encode("a bc", add_special_tokens=False)',
    expected=[1, 2],
    unpatched_outcome=SLOWER,
    includes=("slow-subclasses",),
    reimplements=(
        *qualify_names(MODULE_V5, ("split", "cut_text"), "Trie"),
        *qualify_names(MODULE_V5, ("_encode_plus", "prepare_for_model"), "PythonBackend"),
        *qualify_names(
            BASE_MODULE,
            (
                "__call__",
                "encode",
                "pad",
                "_pad",
                "_get_padding_truncation_strategies",
                "all_special_tokens",
            ),
            _BASE_CLASS,
        ),
        *qualify_names(BASE_MODULE, ("__init__", "__getitem__"), "BatchEncoding"),
        *qualify_names("transformers.utils.generic", ("to_py_obj",)),
    ),
)
