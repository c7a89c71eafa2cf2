"""Extracts the deterministic part of a call's result, which is the part that is compared."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.introspection import is_upstream_class
from shim.patches.common.features import get_tensor_type

from .operations import LOAD, TEXT_GENERATION

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_MASKING_COLLATORS = frozenset(
    ("DataCollatorForLanguageModeling", "DataCollatorForPermutationLanguageModeling")
)
_RANDOM_FIELDS = frozenset(("labels", "perm_mask", "target_mapping"))
_IGNORED_LABEL = -100
_LOAD_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "model_input_names")
_SPECIAL_TOKEN_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


def extract_comparable_result(call_name: str, receiver: object, result: Any) -> object:
    if call_name == LOAD:
        return _read_tokenizer_settings(result)
    if call_name == TEXT_GENERATION:
        # The other fields hold scores, whose last digits depend on the version and the hardware.
        return [row.get("generated_text", row.get("generated_token_ids")) for row in result]
    class_names = (cls.__name__ for cls in type(receiver).__mro__)
    if _MASKING_COLLATORS.intersection(class_names) and getattr(receiver, "mlm", True):
        return _undo_masking(result)
    return result


def is_sampling_tokenizer(tokenizer: object) -> bool:
    """Return whether BPE dropout or SentencePiece sampling makes tokenization random."""
    attributes = getattr(tokenizer, "__dict__", {})
    model = getattr(attributes.get("_tokenizer"), "model", None)
    sentencepiece_options = attributes.get("sp_model_kwargs") or {}
    return bool(getattr(model, "dropout", None) or sentencepiece_options.get("enable_sampling"))


def look_up_tokens(value: object, tokenizer: Tokenizer) -> dict[str, str | None]:
    """Return the token for each integer in `value`, which is parsed JSON."""
    backend = getattr(tokenizer, "__dict__", {}).get("_tokenizer")
    if backend is not None:
        return {str(token_id): backend.id_to_token(token_id) for token_id in _find_integers(value)}
    # A lookup on a class from another package would run the job's own code.
    if not is_upstream_class(type(tokenizer)):
        return {}
    vocabulary_size = len(tokenizer)
    token_ids = (token_id for token_id in _find_integers(value) if token_id < vocabulary_size)
    return {str(token_id): tokenizer.convert_ids_to_tokens(token_id) for token_id in token_ids}


def _find_integers(value: object) -> set[int]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return set().union(*map(_find_integers, value))
    return {value} if type(value) is int and 0 <= value < 2**31 else set()


def _read_tokenizer_settings(tokenizer: Tokenizer) -> dict[str, object]:
    # The defaults are for `RagTokenizer`, which only holds two other tokenizers.
    settings = {name: getattr(tokenizer, name, None) for name in _LOAD_SETTINGS}
    # Reading the id of an unset special token logs an error on some versions.
    special_tokens = getattr(tokenizer, "special_tokens_map", {})
    for role in _SPECIAL_TOKEN_ROLES:
        is_set = f"{role}_token" in special_tokens
        settings[f"{role}_token_id"] = getattr(tokenizer, f"{role}_token_id") if is_set else None
    settings["all_special_ids"] = sorted(set(getattr(tokenizer, "all_special_ids", ())) - {None})
    return settings


def _undo_masking(masked_batch: Any) -> dict[str, object]:
    batch = dict(masked_batch)
    input_ids, labels = batch["input_ids"], batch["labels"]
    library = libraries.torch if get_tensor_type(input_ids) == "pt" else libraries.numpy
    batch["input_ids"] = library.where(labels == _IGNORED_LABEL, input_ids, labels)
    for name in _RANDOM_FIELDS.intersection(batch):
        batch[name] = f"random, of shape {tuple(batch[name].shape)}"
    return batch
