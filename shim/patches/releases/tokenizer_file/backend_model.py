"""Restores the type and the options of the model in `tokenizer.json`, and its added tokens."""

from __future__ import annotations

import json
from contextvars import Context
from itertools import repeat
from typing import TYPE_CHECKING

from shim.core.call import Kwargs
from shim.patches.common.backend import get_component_state
from shim.patches.releases._components import PIPELINE_COMPONENTS
from shim.patches.releases._load_context import read_json

from .comparison import ConstructorComparison
from .pending_load import PendingLoad
from .token_ids import get_unknown_token_option, translate_post_processor

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer, JsonObject

# The options of each model type, with the values that apply if the file omits them.
_DEFAULT_OPTIONS: dict[str, dict[str, object]] = {
    "BPE": {
        "dropout": None,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "byte_fallback": False,
        "ignore_merges": False,
    },
    "WordPiece": {
        "unk_token": None,
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
}
# Classes that reorder a Unigram vocabulary move their special tokens to the start.
_COMPARED_UNIGRAM_TOKEN_COUNT = 200


def _get_model_type(model: JsonObject) -> str:
    """Return the type of a serialized model. Files from early versions have no "type" entry."""
    if "type" in model:
        return str(model["type"])
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "continuing_subword_prefix" in model else "WordLevel"


def _get_declared_type(tokenizer_class: type[FastTokenizer]) -> str | None:
    return getattr(tokenizer_class.model, "__name__", None)


def has_vocabulary(tokenizer_json: JsonObject) -> bool:
    model = tokenizer_json.get("model")
    return isinstance(model, dict) and isinstance(model.get("vocab"), (dict, list))


def is_supported(model: JsonObject, tokenizer_class: type[FastTokenizer]) -> bool:
    """Return whether the `model` attribute of `tokenizer_class` allows the file's model type."""
    return _get_declared_type(tokenizer_class) in (None, _get_model_type(model))


def is_accepted(model: JsonObject, upstream_class: type[FastTokenizer]) -> bool:
    """Return whether the constructor of `upstream_class` builds a model of the file's type."""
    model_type = _get_declared_type(upstream_class) or _find_built_type(upstream_class)
    return model_type in (None, _get_model_type(model))


def _find_built_type(upstream_class: type[FastTokenizer]) -> str | None:
    """Return the model type of a class that has no `model` attribute, such as CamemBERT's."""
    try:
        probe = Context().run(upstream_class)  # In a new context, no hook sees the pending load.
    except Exception:  # The class builds no model of its own.
        return None
    return type(probe.backend_tokenizer.model).__name__


def get_kwargs(model: JsonObject, tokenizer_class: type[FastTokenizer]) -> Kwargs:
    """Return the `vocab` and `merges` arguments, or no vocabulary for an unsupported `model`."""
    if not is_supported(model, tokenizer_class):
        return {"vocab": None}
    vocabulary = model["vocab"]
    kwargs = {"vocab": list(map(tuple, vocabulary)) if type(vocabulary) is list else vocabulary}
    if _get_declared_type(tokenizer_class) == "BPE":
        merges = model["merges"]
        if set(map(type, merges)) == {str}:  # Before 0.20, tokenizers saved a merge as one string.
            merges = map(str.split, merges, repeat(" "))
        kwargs["merges"] = list(map(tuple, merges))
    return kwargs


def is_stale(model: JsonObject, vocabulary_path: str) -> bool:
    """Return whether a `vocab.txt` or `vocab.json` assigns other ids than `model` does."""
    token_ids = model["vocab"]
    if isinstance(token_ids, list):
        token_ids = {entry[0]: index for index, entry in enumerate(token_ids)}
    if vocabulary_path.endswith(".txt"):
        with open(vocabulary_path, encoding="utf-8") as lines:
            return bool({line.rstrip("\n"): index for index, line in enumerate(lines)} != token_ids)
    return vocabulary_path.endswith(".json") and bool(read_json(vocabulary_path) != token_ids)


def restore_model(
    tokenizer: FastTokenizer, load: PendingLoad, comparison: ConstructorComparison
) -> list[str]:
    """Reload the backend if its model or an added token's id differs from the file's."""
    backend = tokenizer.backend_tokenizer
    model = saved_model = load.tokenizer_json.get("model")
    is_same_model = model is None or _has_model(tokenizer, model)
    if model and not is_same_model and comparison.has_changed_unknown_token():
        model = {**model, **get_unknown_token_option(backend.model)}
        is_same_model = _has_model(tokenizer, model)

    added_tokens = backend.get_added_tokens_decoder()
    keeps_added_tokens = "added_tokens_decoder" in load.caller_kwargs or all(
        str(added_tokens.get(entry["id"])) == entry["content"]
        for entry in load.tokenizer_json.get("added_tokens", ())
    )
    if is_same_model and keeps_added_tokens:
        return []

    if model is saved_model:
        new_backend = type(backend).from_file(load.tokenizer_path)
    else:
        new_backend = type(backend).from_str(json.dumps({**load.tokenizer_json, "model": model}))
    for name in PIPELINE_COMPONENTS:  # `pipeline` compares these with the file next.
        setattr(new_backend, name, getattr(backend, name))
    new_backend.add_tokens([added_tokens[token_id] for token_id in sorted(added_tokens)])
    new_backend.post_processor = translate_post_processor(backend, new_backend, load.tokenizer_json)
    new_backend.encode_special_tokens = backend.encode_special_tokens
    vars(new_backend).update(vars(backend))  # Upstream stores `fix_mistral_regex` there.
    tokenizer._tokenizer = new_backend
    return ["added tokens" if is_same_model else "model"]


def _has_model(tokenizer: FastTokenizer, model: JsonObject) -> bool:
    """Return whether the backend of `tokenizer` has a model that is equivalent to `model`."""
    backend, model_type = tokenizer.backend_tokenizer, _get_model_type(model)
    if type(backend.model).__name__ != model_type:
        return False
    if backend.get_vocab_size(with_added_tokens=False) != len(model["vocab"]):
        return False
    if model_type == "Unigram":
        return _has_unigram_model(backend, model)

    options = dict(_DEFAULT_OPTIONS.get(model_type, {}))
    if model_type == "BPE" and not _has_every_byte(model):
        options["unk_token"] = None
        if backend.model.unk_token:
            options["fuse_unk"] = False
    has_same_options = all(
        (getattr(backend.model, name) or None) == (model.get(name, default) or None)
        for name, default in options.items()
    )
    return has_same_options and _has_merges(tokenizer, model)


def _has_unigram_model(backend: Backend, model: JsonObject) -> bool:
    first_entries = model["vocab"][:_COMPARED_UNIGRAM_TOKEN_COUNT]
    if any(
        backend.model.id_to_token(index) != entry[0] for index, entry in enumerate(first_entries)
    ):
        return False
    # The options have no getters. They precede and follow the vocabulary in the serialized model.
    state = backend.model.__getstate__()
    has_unknown_id = f'"unk_id":{json.dumps(model.get("unk_id"))},'.encode() in state[:100]
    has_byte_fallback = b'"byte_fallback":true' in state[-100:]
    return has_unknown_id and has_byte_fallback == bool(model.get("byte_fallback"))


def _has_merges(tokenizer: FastTokenizer, model: JsonObject) -> bool:
    """Upstream passes the merges only to a class that declares a BPE model."""
    if not model.get("merges") or _get_declared_type(type(tokenizer)) == "BPE":
        return True
    built_model = get_component_state(tokenizer.backend_tokenizer.model)
    return len(built_model["merges"]) == len(model["merges"])


def _has_every_byte(model: JsonObject) -> bool:
    """Return whether every text can be encoded, so that the `unk_token` options have no effect."""
    from tokenizers.pre_tokenizers import ByteLevel

    if model.get("byte_fallback"):
        return all(f"<0x{byte:02X}>" in model["vocab"] for byte in range(256))
    return all(token in model["vocab"] for token in ByteLevel.alphabet())
