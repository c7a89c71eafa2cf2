"""The `datasets` hash of a tokenizer is that of unpatched transformers, before any call."""

import copy

import pytest
import tokenizers
import transformers

from shim.cli.check.samples import make_word_level_backend
from tests.support import load_tokenizer, patches_disabled, wrap_backend

from .helpers import CALL_KWARGS, TEXT, TRUNCATION_KWARGS

datasets = pytest.importorskip("datasets", exc_type=ImportError)


def compute_hashes(tokenizer):
    values = tokenizer, tokenizer.pad, tokenizer.backend_tokenizer
    return [datasets.fingerprint.Hasher.hash(value) for value in values]


def build_tokenizer(origin, directory):
    """Return a tokenizer whose backend truncates to 3 tokens, unless `origin` is "none"."""
    backend = make_word_level_backend()
    if origin in ("tokenizer_object", "file"):
        backend.enable_truncation(3)
    if origin == "file":
        backend.save(str(directory / "tokenizer.json"))
        path = str(directory / "tokenizer.json")
        return transformers.PreTrainedTokenizerFast(tokenizer_file=path, pad_token="[PAD]")
    tokenizer = wrap_backend(backend, pad_token="[PAD]")
    if origin == "backend":
        tokenizer.backend_tokenizer.enable_truncation(3)
    return tokenizer


@pytest.mark.parametrize("is_copy", [False, True], ids=["original", "deepcopy"])
@pytest.mark.parametrize("origin", ["none", "file", "tokenizer_object", "backend"])
def test_calls_do_not_change_hash_and_hash_does_not_change_save(origin, is_copy, tmp_path):
    def create_tokenizer():
        tokenizer = build_tokenizer(origin, tmp_path)
        return copy.deepcopy(tokenizer) if is_copy else tokenizer

    with patches_disabled():
        expected = compute_hashes(create_tokenizer())
    tokenizer = create_tokenizer()
    assert compute_hashes(tokenizer) == expected
    for kwargs in CALL_KWARGS:
        tokenizer(TEXT, **kwargs)
        assert compute_hashes(tokenizer) == expected

    tokenizer.save_pretrained(tmp_path / "saved")
    backend = tokenizers.Tokenizer.from_file(str(tmp_path / "saved" / "tokenizer.json"))
    is_user_setting = origin in ("tokenizer_object", "backend")
    assert len(backend.encode(TEXT)) == (3 if is_user_setting else 10)


def test_second_identical_map_hits_cache(tmp_path):
    datasets.Dataset.from_dict({"text": [TEXT * 60, "a"]}).save_to_disk(str(tmp_path))
    dataset, tokenizer = datasets.load_from_disk(str(tmp_path)), load_tokenizer("bert")

    def encode_row(row):
        truncated_ids = tokenizer.encode(row["text"], **TRUNCATION_KWARGS)
        return {**tokenizer(row["text"]), "truncated_ids": truncated_ids}

    with patches_disabled():
        fingerprint = datasets.fingerprint.Hasher.hash(tokenizer.pad)
    assert datasets.fingerprint.Hasher.hash(tokenizer.pad) == fingerprint
    assert dataset.map(encode_row).cache_files == dataset.map(encode_row).cache_files
    assert len(list(tmp_path.glob("cache-*"))) == 1
