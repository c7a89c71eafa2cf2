"""The keywords of 4.x take effect on 5.x. `test_random_calls.py` also compares them with 4.44.2."""

import copy

import pytest
import transformers
from tokenizers import normalizers, pre_tokenizers

from shim.patches.releases.old_keywords import prefix_space
from tests.support import (
    download_tokenizer,
    is_version_in_range,
    load_tokenizer,
    only_patches,
    requires_version,
)

from . import old_code
from .random_calls import REAL_CLASS_PREFIXES
from .reference_version import run_on_version

pytestmark = requires_version("5")

IDS_WITH_SPACE, IDS_WITHOUT_SPACE = [0, 2201, 16, 2], [0, 32826, 16, 2]  # For "Paris is".
WITH_OFFSETS = {"add_prefix_space": True, "return_offsets_mapping": True}


@pytest.fixture(scope="module")
def roberta():
    return load_tokenizer("roberta")


def test_add_prefix_space_applies_to_one_call(roberta):
    spaced_roberta = load_tokenizer("roberta", add_prefix_space=True)
    with only_patches("old-keywords"):
        assert roberta.encode("Paris is", add_prefix_space=True) == IDS_WITH_SPACE
        encoding = roberta("Paris is", **WITH_OFFSETS)
        assert (encoding["input_ids"], encoding["offset_mapping"][2]) == (IDS_WITH_SPACE, (6, 8))
        assert roberta.encode("Paris is") == IDS_WITHOUT_SPACE
        assert spaced_roberta.encode("Paris is", add_prefix_space=False) == IDS_WITHOUT_SPACE


def test_replica_is_rebuilt_only_after_the_backend_changes(roberta, monkeypatch):
    tokenizer, replicas = copy.deepcopy(roberta), []
    assemble_backend = prefix_space.assemble_backend

    def record_replica(*args, **kwargs):
        replicas.append(assemble_backend(*args, **kwargs))
        return replicas[-1]

    def tokenize(text):
        return tokenizer(text, add_special_tokens=False, **WITH_OFFSETS).tokens()

    monkeypatch.setattr(prefix_space, "assemble_backend", record_replica)
    assert tokenize("Paris") == tokenize("Paris") == ["ĠParis"]
    assert len(replicas) == 1
    tokenizer.backend_tokenizer.add_tokens(["aris"])
    assert tokenize("Paris") == ["ĠP", "aris"]
    tokenizer.add_special_tokens({"extra_special_tokens": ["<new>"]})
    assert tokenize("<new>") == ["<new>"]
    tokenizer.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert tokenize("Red") == ["Ġred"]
    assert len(replicas) == 4


def test_add_prefix_space_with_a_composite_pre_tokenizer():
    tokenizer = transformers.GPT2Tokenizer({"a": 0, "Ġ": 1}, [])
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    assert tokenizer.tokenize("a", add_prefix_space=True) == ["Ġ", "a"]
    with pytest.raises(ValueError, match="Prepend a space to the text"):
        tokenizer("a", **WITH_OFFSETS)


def test_constructors_read_vocabulary_files():
    for name in REAL_CLASS_PREFIXES:
        download_tokenizer(name)
    version = old_code.LAST_WITH_OLD_KEYWORDS
    _, expected = run_on_version(version, "old_code.encode_with_constructors")
    results = old_code.encode_with_constructors(None)
    # Before 5.3, upstream reads a positional path itself, and defaults to do_lower_case=False.
    if is_version_in_range(max_version_exclusive="5.3"):
        del results["bert"][1], expected["bert"][1]
    assert results == expected


def test_missing_vocabulary_file_raises():
    with pytest.raises(ValueError, match=r"no vocabulary file at 'missing\.txt'"):
        transformers.BertTokenizer(vocab_file="missing.txt")
