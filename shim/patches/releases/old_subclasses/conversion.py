"""Builds a backend from a slow tokenizer, and repairs the converter classes that this needs."""

from __future__ import annotations

from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from shim.core.call import Call, Kwargs, ReturnValue
from shim.core.errors import InvalidArgumentError
from shim.core.patch import NewAttribute, Target
from shim.patches.releases._legacy_class import has_backend

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, Tokenizer

_CONVERTER_MODULE = "transformers.convert_slow_tokenizer"


def has_converter(slow_class: type) -> bool:
    """Return whether `slow_class` is written in Python and has a registered converter."""
    converters = import_module(_CONVERTER_MODULE).SLOW_TO_FAST_CONVERTERS
    return slow_class.__name__ in converters and not hasattr(slow_class, "backend_tokenizer")


def convert_slow_tokenizer(slow_tokenizer: Tokenizer) -> Backend:
    """Return the backend for `slow_tokenizer`. On 5.x, `GPT2Tokenizer` and others have one."""
    if has_backend(slow_tokenizer):
        return slow_tokenizer.backend_tokenizer
    return import_module(_CONVERTER_MODULE).convert_slow_tokenizer(slow_tokenizer)


def convert_tiktoken_file(tokenizer_class: type, kwargs: Kwargs) -> Backend:
    """Return the backend of a class that has no `tokenizer_file` and no slow class."""
    if not kwargs.get("vocab_file"):
        raise InvalidArgumentError(
            f"{tokenizer_class.__name__} has no slow_tokenizer_class and no vocab_file, so it "
            "needs a tokenizer_file and from_slow=False."
        )
    special_tokens = kwargs.get("additional_special_tokens") or []
    source = SimpleNamespace(vocab_file=kwargs["vocab_file"], extra_special_tokens=special_tokens)
    return import_module(_CONVERTER_MODULE).convert_slow_tokenizer(source, from_tiktoken=True)


def _extract_with_scores(call: Call) -> ReturnValue | None:
    """Accept the 4.x argument `vocab_scores`, which `SpmConverter` of 5.x also still passes."""
    has_model_type = len(call.args) > 1 or "model_type" in call.kwargs
    if has_model_type and not isinstance(call.first_argument, (list, tuple, dict)):
        return None
    generate_merges = import_module("transformers.tokenization_utils_base").generate_merges
    scores = call.kwargs.get("vocab_scores", call.first_argument)
    pieces = call.args[0].proto.pieces
    vocabulary = {piece.piece: token_id for token_id, piece in enumerate(pieces)}
    return ReturnValue((vocabulary, generate_merges(vocabulary, scores)))


class _ProcessorAttribute:
    """The `sp` attribute of `SentencePieceExtractor`. A subclass can still assign its own."""

    def __get__(self, extractor: Any, cls: type) -> object:
        if extractor is None:
            return self
        processor_class = import_module("sentencepiece").SentencePieceProcessor
        extractor.sp = processor_class(model_proto=extractor.proto.SerializeToString())
        return extractor.sp


def _rename_special_tokens(call: Call) -> Call | None:
    """`TikTokenConverter` of 5.x accepts `additional_special_tokens`, and ignores it."""
    special_tokens = call.kwargs.get("additional_special_tokens")
    if special_tokens is None or call.get("extra_special_tokens") is not None:
        return None
    return call.replace(extra_special_tokens=special_tokens)


TARGETS = (
    Target(_CONVERTER_MODULE, "SentencePieceExtractor.extract", _extract_with_scores),
    Target(_CONVERTER_MODULE, "SentencePieceExtractor.sp", NewAttribute(_ProcessorAttribute())),
    Target(_CONVERTER_MODULE, "TikTokenConverter.__init__", _rename_special_tokens),
)
