"""Tokenizer classes from published packages, loaded as remote code.

The `published_code` nox session runs this module. It installs the packages at pinned versions.
"""

import pytest

from tests.support import ROOT, TRANSFORMERS_VERSION, run_python

from .classes.published_code import PACKAGES, list_published_tokenizers
from .classes.reading import is_error
from .reference_version import LAST_V4, run_on_version
from .remote_comparison import (
    count_equal_cases,
    find_differences,
    find_failures,
    find_regressions,
    find_wrong_values,
    observe_remote_cases,
)

# 4.34 calls a subclass before its constructor ends, and 4.45 passes `padding_side` to its `_pad`.
REFERENCE_VERSIONS = LAST_V4, "4.44.2", "4.33.3"
ASPECTS = "ids", "lifecycle"
# These raise when they are loaded: the first two on 4.34 as well, and the third overrides a method
# that `BertTokenizer` no longer calls.
UNSUPPORTED_NAMES = "deberta", "qwen", "smiles"
# `BartTokenizer` is fast on 5.x. Only the slow class put a space before each word of a word list.
KNOWN_WRONG_LABELS = {"ids": {"ofa-added": ["words"], "ofa-bare": ["words"]}, "lifecycle": {}}


def get_tokenizer_name(case_name):
    return case_name.rpartition("-")[0]


def install_packages():
    directory = ROOT / ".tokenizers" / "published-packages"
    run_python("-m", "uv", "pip", "install", "-q", "--no-deps", "--target", directory, *PACKAGES)
    return directory


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Each tokenizer is compared with the newest reference version on which it encodes a text."""
    function_path = "classes.published_code.build_and_observe_published_classes"
    packages_directory = str(install_packages())
    reference = {}
    for version in REFERENCE_VERSIONS:
        output_directory, results = run_on_version(version, function_path, packages_directory)
        covered_names = {get_tokenizer_name(directory.name) for directory in reference}
        for case_name, case in results.items():
            if get_tokenizer_name(case_name) not in covered_names:
                reference[output_directory / "remote" / case_name] = case
    return observe_remote_cases(reference, tmp_path_factory.mktemp("published"))


def test_every_tokenizer_has_a_reference(cases, capsys):
    counts = count_equal_cases(cases, "ids"), count_equal_cases(cases, *ASPECTS)
    with capsys.disabled():
        print(f"\n{TRANSFORMERS_VERSION}: ids {counts[0]}, all operations {counts[1]}")
    assert set(map(get_tokenizer_name, cases)) == set(list_published_tokenizers())


@pytest.mark.parametrize("aspect", ASPECTS)
def test_no_tokenizer_is_worse_than_unpatched(cases, aspect):
    assert find_failures(cases, find_regressions, aspect) == {}


@pytest.mark.parametrize("aspect", ASPECTS)
def test_tokenizer_returns_the_value_of_v4_or_raises(cases, aspect):
    assert find_failures(cases, find_wrong_values, aspect) == KNOWN_WRONG_LABELS[aspect]


def test_only_the_unsupported_tokenizers_raise(cases):
    raising_names = {
        get_tokenizer_name(name)
        for name, case in cases.items()
        for aspect in ASPECTS
        if any(map(is_error, find_differences(case.expected, case.patched, aspect).values()))
    }
    assert raising_names == set(UNSUPPORTED_NAMES)
