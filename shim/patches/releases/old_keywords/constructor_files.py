"""Reads the `vocab_file` and `merges_file` that a tokenizer's constructor receives."""

from __future__ import annotations

import os
from functools import partial

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.errors import InvalidArgumentError
from shim.core.introspection import get_parameters

from .._load_context import LoadContext
from ..tokenizer_file import vocabulary_files

_BACKEND_SOURCES = "tokenizer_file", "tokenizer_object", "gguf_file"


def read_vocabulary_files(call: Call) -> HookWrapper | None:
    """Act on the paths that the constructor of 5.x would ignore or reject."""
    if "vocab" not in call.positions or "_tokenizer" in vars(call.args[0]):
        return None
    if any(call.get(name) is not None for name in _BACKEND_SOURCES):
        return None
    vocab = call.get("vocab")
    vocab_path = call.kwargs.get("vocab_file", vocab)
    if not isinstance(vocab_path, (str, os.PathLike)):
        return None
    is_merges_file_ignored = "merges_file" in call.kwargs and call.get("merges") is None
    # As `vocab`, 5.x reads a `vocab.txt` or a `vocab.json`, but not a SentencePiece model.
    is_sentencepiece_model = str(vocab_path).endswith(".model")
    if vocab is None or (
        vocab is vocab_path and (is_merges_file_ignored or is_sentencepiece_model)
    ):
        return HookWrapper(partial(_construct_from_files, os.fspath(vocab_path)), is_counted=True)
    return None


def _construct_from_files(vocab_path: str, call_next: CallNext, call: Call) -> None:
    tokenizer, merges_path = call.args[0], call.kwargs.get("merges_file")
    files = {"vocab_file": vocab_path, "merges_file": merges_path and os.fspath(merges_path)}
    for parameter, path in files.items():
        if path and not os.path.isfile(path):
            raise InvalidArgumentError(f"There is no vocabulary file at {path!r} ({parameter}).")
    context = LoadContext(type(tokenizer), files, call.kwargs)
    provided_kwargs = {
        name: value
        for name, value in {**call.kwargs, **files}.items()
        if value is not None and name != "vocab"
    }
    converted_kwargs = type(tokenizer).convert_to_native_format(**provided_kwargs)
    vocabulary_files.prepare_kwargs(converted_kwargs, provided_kwargs, context)
    positional_names = set(get_parameters(call.wrapped).positional[: len(call.args)]) - {"vocab"}
    replacements = {
        name: value for name, value in converted_kwargs.items() if name not in positional_names
    }
    call_next(call.replace(**replacements))
    vocabulary_files.restore_components(tokenizer, context)
