"""On 5.x, `AutoTokenizer` selects a class that can read the directory, as on 4.57.6."""

import shutil

import pytest
import transformers

from tests.support import only_patches, patches_disabled, requires_version

from .fast_reference import get_expected, get_parent_directory
from .fast_scenarios import load_remote_code, observe_ids

pytestmark = requires_version("5")


@pytest.mark.parametrize(
    "name",
    [
        "modernbert",
        "mistral",
        "fast-class",
        "model-config",
        "slow-class-with-file",
        "bpe-camembert",
    ],
)
def test_directory_gives_the_ids_of_v4(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_parent_directory() / name)
    assert observe_ids(tokenizer) == get_expected("auto")[name]


def test_keywords_reach_the_configured_class():
    directory = get_parent_directory() / "modernbert"
    with only_patches("configured-class"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, padding_side="left")
    assert (type(tokenizer).__name__, tokenizer.padding_side) == ("BertJapaneseTokenizer", "left")


def test_slow_class_without_its_vocabulary_is_not_selected(tmp_path):
    source = get_parent_directory() / "slow-class-with-file"
    directory = shutil.copytree(source, tmp_path / "copy", ignore=shutil.ignore_patterns("*.txt"))
    with patches_disabled():
        expected = type(transformers.AutoTokenizer.from_pretrained(directory))
    assert type(transformers.AutoTokenizer.from_pretrained(directory)) is expected


def test_class_that_the_caller_names_is_kept():
    directory = get_parent_directory() / "slow-class-with-file"
    assert transformers.PreTrainedTokenizerFast.from_pretrained(directory).is_fast


def test_use_fast_false_selects_the_slow_class_of_remote_code(tmp_path, remote_code_cache):
    tokenizer = load_remote_code(get_parent_directory(), use_fast=False)
    assert not tokenizer.is_fast
    assert observe_ids(tokenizer) == get_expected("remote-slow")
    tokenizer.save_pretrained(tmp_path / "pieces")
    assert observe_ids(load_remote_code(tmp_path, use_fast=False)) == get_expected("remote-slow")
