"""A tokenizer with custom Python components can be deep-copied, and is never partly saved."""

import copy
import pickle

import pytest
from tokenizers import pre_tokenizers

from tests.support import (
    capture_outcome,
    make_custom_backend,
    patches_disabled,
    requires_version,
    wrap_backend,
)


@pytest.fixture
def tokenizer():
    return wrap_backend(make_custom_backend())


def test_deep_copy_is_independent(tokenizer):
    tokenizer("a", truncation=True, max_length=8)
    tokenizer_copy = copy.deepcopy(copy.deepcopy(tokenizer))
    tokenizer_copy.add_tokens(["new"])
    assert tokenizer_copy("a-b")["input_ids"] == [5, 6]
    assert len(tokenizer_copy) == len(tokenizer) + 1
    assert tokenizer_copy.backend_tokenizer.truncation is None
    assert copy.copy(tokenizer).backend_tokenizer is tokenizer.backend_tokenizer


@requires_version("4.36")
def test_deep_copy_keeps_encode_special_tokens(tokenizer):
    tokenizer.backend_tokenizer.encode_special_tokens = True
    assert copy.deepcopy(tokenizer).backend_tokenizer.encode_special_tokens


def test_serializing_raises_unpatched_error_before_writing_files(tokenizer, tmp_path):
    def save_tokenizer(tokenizer):
        tokenizer.save_pretrained(tmp_path / "saved")

    for serialize in pickle.dumps, save_tokenizer:
        outcome = capture_outcome(serialize, tokenizer)
        _, _, error_message = outcome[0]
        assert "cannot be serialized" in error_message
        assert not list(tmp_path.iterdir())
        with patches_disabled():
            assert capture_outcome(serialize, tokenizer) == outcome
    assert tokenizer("a-b")["input_ids"] == [5, 6]


def test_copy_can_be_saved_with_builtin_component(tokenizer, tmp_path):
    tokenizer_copy = copy.deepcopy(tokenizer)
    tokenizer_copy.backend_tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer_copy.save_pretrained(tmp_path)
    loaded = type(tokenizer).from_pretrained(tmp_path)
    loaded.backend_tokenizer.pre_tokenizer = tokenizer.backend_tokenizer.pre_tokenizer
    assert loaded("a-b")["input_ids"] == [5, 6]
