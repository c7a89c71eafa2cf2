"""A tokenizer that an older version pickled behaves as it did there, or raises on unpickling."""

import pickle

import pytest

from tests.support import (
    count_patch_calls,
    download_tokenizer,
    is_version_in_range,
    patches_disabled,
    requires_version,
)

from .old_code import LAST_WITH_OLD_KEYWORDS, observe_tokenizer
from .reference_version import LAST_V4, run_on_version


@pytest.fixture(
    params=[
        pytest.param(LAST_WITH_OLD_KEYWORDS, marks=requires_version("4.47")),
        pytest.param(LAST_V4, marks=requires_version("5")),
    ]
)
def pickles(request):
    """The directory of an older version's pickles, and that version's results for each."""
    for name in "bert", "roberta", "gpt2", "t5":
        download_tokenizer(name)
    return run_on_version(request.param, "old_code.write_pickles")


def test_unpickled_tokenizer_keeps_its_results_when_saved(pickles, tmp_path):
    directory, results = pickles
    for name, expected in results.items():
        tokenizer = pickle.loads((directory / name).read_bytes())
        assert observe_tokenizer(tokenizer) == expected, name
        tokenizer.save_pretrained(tmp_path / name)
        loaded_tokenizer = type(tokenizer).from_pretrained(tmp_path / name)
        assert observe_tokenizer(loaded_tokenizer) == expected, name
        if is_version_in_range("5") and name in ("llama", "mistral"):
            with patches_disabled():
                unpatched_tokenizer = type(tokenizer).from_pretrained(tmp_path / name)
            assert unpatched_tokenizer.tokenize("a a") == ["▁a", "▁a"]


@requires_version("5")
def test_unpickled_tokenizer_stands_for_the_fast_class(pickles):
    tokenizer = pickle.loads((pickles[0] / "bert").read_bytes())
    assert tokenizer.encode_plus(("cat", "dog")) == tokenizer("cat", "dog")


@requires_version("5")
def test_slow_tokenizer_of_v4_raises_on_unpickling(pickles):
    with pytest.raises(pickle.UnpicklingError, match=r"on 4\.x, call save_pretrained"):
        pickle.loads((pickles[0] / "slow").read_bytes())


def test_pickle_of_the_installed_version_is_unchanged(tiny_bert):
    with patches_disabled():
        expected_bytes = pickle.dumps(tiny_bert)
        expected_attributes = set(vars(pickle.loads(expected_bytes)))
    with count_patch_calls() as call_counts:
        assert pickle.dumps(tiny_bert) == expected_bytes
        assert set(vars(pickle.loads(expected_bytes))) == expected_attributes
    assert call_counts == {}
