"""The restored methods that encode target texts, where `self` is a tokenizer of 5.x."""

from __future__ import annotations

import warnings
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Iterator, Sequence

from shim.core.errors import InvalidArgumentError

from .._legacy_class import get_legacy_classes, get_upstream_family_name, has_backend
from .._legacy_families import Slot
from .resolution import is_overridden

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Tokenizer

# The frames between `warnings.warn` and the program: the method and the engine's wrappers.
_STACK_LEVEL = 4


def _switch_mode(tokenizer: Tokenizer, is_target: bool) -> None:
    method_name = "_switch_to_target_mode" if is_target else "_switch_to_input_mode"
    if hasattr(tokenizer, method_name):
        getattr(tokenizer, method_name)()
    tokenizer._in_target_context_manager = is_target


@contextmanager
def _use_target_mode(tokenizer: Tokenizer) -> Iterator[None]:
    legacy_class = get_legacy_classes(tokenizer)[0]
    template = legacy_class.family.template
    has_language_tokens = template is not None and Slot.SUFFIX_TOKENS in template.suffix
    if has_language_tokens and not hasattr(tokenizer, "_switch_to_target_mode"):
        raise InvalidArgumentError(
            f"{type(tokenizer).__name__} has no target language. Load the tokenizer with "
            f"{legacy_class.family_name}Tokenizer.from_pretrained, and pass text_target."
        )
    _switch_mode(tokenizer, is_target=True)
    try:
        yield
    finally:
        _switch_mode(tokenizer, is_target=False)


def as_target_tokenizer(self: Tokenizer) -> object:
    """Return a context manager in which the tokenizer encodes in the target language."""
    message = "`as_target_tokenizer` is deprecated. Pass `text_target` to the tokenizer instead."
    warnings.warn(message, stacklevel=_STACK_LEVEL)
    return _use_target_mode(self)


def _encode(tokenizer: Tokenizer, texts: str | Sequence[str], **options: object) -> BatchEncoding:
    """Encode `texts` as `__call__` did in 4.x."""
    if is_overridden(tokenizer, "__call__"):
        if has_backend(tokenizer) and not get_legacy_classes(tokenizer)[0].is_fast:
            raise InvalidArgumentError(
                f"prepare_seq2seq_batch cannot apply {type(tokenizer).__name__}.__call__ as a slow "
                "class of 4.x did. Call tokenizer(src_texts, text_target=tgt_texts)."
            )
        return tokenizer(texts, **options)
    is_batch = not isinstance(texts, str)
    if is_batch and options.get("is_split_into_words"):
        is_batch = bool(texts) and not isinstance(texts[0], str)
    options.setdefault("split_special_tokens", tokenizer.split_special_tokens)
    encode = tokenizer.batch_encode_plus if is_batch else tokenizer.encode_plus
    return encode(texts, **options)


def prepare_seq2seq_batch(self: Tokenizer, *args: Any, **kwargs: Any) -> BatchEncoding:
    """Encode `src_texts`, and add the ids of `tgt_texts` as "labels"."""
    message = "`prepare_seq2seq_batch` is deprecated. Pass `text_target` to the tokenizer instead."
    warnings.warn(message, FutureWarning, stacklevel=_STACK_LEVEL)
    # mBART had its own signature. The other multilingual classes still have theirs in 5.x.
    is_mbart = get_upstream_family_name(self) == "MBart"
    return (_prepare_mbart_batch if is_mbart else _prepare_batch)(self, *args, **kwargs)


def _prepare_batch(
    self: Tokenizer,
    src_texts: str | Sequence[str],
    tgt_texts: str | Sequence[str] | None = None,
    max_length: int | None = None,
    max_target_length: int | None = None,
    padding: bool | str = "longest",
    return_tensors: str | None = None,
    truncation: bool | str = True,
    **kwargs: object,
) -> BatchEncoding:
    for name in "src_lang", "tgt_lang":
        language = kwargs.pop(name, None)
        if language is not None:
            raise InvalidArgumentError(
                f"{type(self).__name__}.prepare_seq2seq_batch cannot apply {name}={language!r}. "
                f"Remove it, or set tokenizer.{name} if the tokenizer is multilingual."
            )
    kwargs.update(padding=padding, return_tensors=return_tensors, truncation=truncation)
    if not self._in_target_context_manager:
        _switch_mode(self, is_target=False)
    batch = _encode(self, src_texts, max_length=max_length, **kwargs)
    if tgt_texts is not None:
        target_length = max_length if max_target_length is None else max_target_length
        has_override = is_overridden(self, "as_target_tokenizer")
        with self.as_target_tokenizer() if has_override else _use_target_mode(self):
            labels = _encode(self, tgt_texts, max_length=target_length, **kwargs)
        batch["labels"] = labels["input_ids"]
    return batch


def _prepare_mbart_batch(
    self: Tokenizer,
    src_texts: str | Sequence[str],
    src_lang: str = "en_XX",
    tgt_texts: str | Sequence[str] | None = None,
    tgt_lang: str = "ro_RO",
    **kwargs: Any,
) -> BatchEncoding:
    self.src_lang, self.tgt_lang = src_lang, tgt_lang
    return _prepare_batch(self, src_texts, tgt_texts, **kwargs)
