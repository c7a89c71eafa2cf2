"""A RoFormer tokenizer and its copies keep their custom pre-tokenizer, which segments Chinese."""

import copy
import pickle

import pytest
import transformers

from tests.support import patches_disabled, requires_version

TEXT = "天气非常好"
WORDS = ["天气", "非常", "好"]


@pytest.fixture
def roformer(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    (tmp_path / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    tokenizer = transformers.RoFormerTokenizerFast.from_pretrained(tmp_path)
    assert tokenizer.tokenize(TEXT) == WORDS
    return tokenizer


def test_deep_copy_keeps_segmentation_and_omits_call_settings(roformer):
    roformer(TEXT, truncation=True, max_length=3)
    roformer_copy = copy.deepcopy(roformer)
    assert roformer_copy.backend_tokenizer.truncation is None
    assert roformer.tokenize(TEXT) == roformer_copy.tokenize(TEXT) == WORDS


def test_pickle_keeps_segmentation(roformer):
    pickled_tokenizer = pickle.dumps(roformer)
    with patches_disabled():
        unpickled = pickle.loads(pickled_tokenizer)
    assert roformer.tokenize(TEXT) == unpickled.tokenize(TEXT) == WORDS


@requires_version("4.37")
def test_save_keeps_segmentation(roformer, tmp_path):
    roformer.save_pretrained(tmp_path / "saved")
    assert type(roformer).from_pretrained(tmp_path / "saved").tokenize(TEXT) == WORDS
    with patches_disabled():
        loaded = type(roformer).from_pretrained(tmp_path / "saved")
    assert roformer.tokenize(TEXT) == loaded.tokenize(TEXT) == WORDS
