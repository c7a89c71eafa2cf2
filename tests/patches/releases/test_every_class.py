"""Tiny tokenizers return the token ids of 4.57.6. The `classes` nox session tests every family."""

import os
from collections import Counter
from typing import NamedTuple

import pytest

from shim.patches import NEWEST_VERIFIED
from shim.patches.releases.tokenizer_file.vocabulary_files import UNSUPPORTED_FAMILIES
from tests.support import (
    TRANSFORMERS_VERSION,
    is_version_in_range,
    patches_disabled,
    requires_version,
)

from .class_directories import build_class_directories
from .classes import reading
from .classes.reading import is_error
from .reference_version import run_on_version

HAS_ALL_FAMILIES = "OLD_RELEASE" in os.environ
IS_NEWEST_VERSION = str(TRANSFORMERS_VERSION) == NEWEST_VERIFIED

# The differences that the documentation lists.
FAMILIES_WITH_NEW_CALL_DEFAULTS = "code_llama", "seamless_m4t", "wav2vec2"
REMOVED_CLASS_CASES = "bloom.added class", "realm.added class", "retribert.added class"
FAMILIES_THAT_NEED_TOKENIZER_JSON = (*map(str.lower, UNSUPPORTED_FAMILIES), "umt5", "bloom")
# As on 4.57.6, a special token of this directory becomes an added token only after a save.
DIRECTORY_THAT_CHANGES_WHEN_SAVED = "byt5.oldslow"
FAMILIES_THAT_DROP_WHITESPACE = (
    *("albert", "camembert", "fnet", "mbart.", "rembert", "t5", "udop", "xlm-r", "xlnet"),
)


class LoadedCase(NamedTuple):
    tokenizer: object  # None if loading raised.
    results: object


@pytest.fixture(scope="module")
def patched_cases():
    parent_directory, reference = build_class_directories(HAS_ALL_FAMILIES)
    cases = {}
    for case, (special_tokens, _) in reference.items():
        directory_name, loader = case.split()
        try:
            tokenizer = reading.load_directory(parent_directory / directory_name, loader)
        except Exception as error:
            cases[case] = LoadedCase(None, f"!{error}")
        else:
            results = reading.observe_token_ids(tokenizer, special_tokens)
            cases[case] = LoadedCase(tokenizer, results)
    return cases


def find_differing_inputs(expected, actual):
    """Return the labels of the inputs whose ids differ. Inputs that 4.x rejects are ignored."""
    if is_error(actual):
        return {"loading"}
    return {
        label
        for label, (expected_ids, _) in expected.items()
        if expected_ids != actual[label][0]
        and not is_error(expected_ids)
        and "add_prefix_space=True to" not in str(actual[label][0])
    }


def is_correct(case, expected, actual):
    """Return whether `actual` equals `expected`, apart from the whitespace that 5.x drops."""
    labels = find_differing_inputs(expected, actual)
    if not labels:
        return True
    is_whitespace_only = all(label.startswith(("space", "special", "added")) for label in labels)
    if not is_whitespace_only or not any(name in case for name in FAMILIES_THAT_DROP_WHITESPACE):
        return False

    def join_tokens(results):
        # Letter case is ignored, because tokenizers 0.23 returns added tokens in normalized form.
        return ["".join(results[label][1]).replace("▁", "").lower() for label in labels]

    return join_tokens(expected) == join_tokens(actual)


def is_regression(expected, unpatched, patched):
    """Return whether the shim changes an input that is correct on unpatched transformers."""
    if is_error(unpatched):
        return False
    return bool(
        find_differing_inputs(expected, patched) - find_differing_inputs(expected, unpatched)
    )


def is_documented_difference(case):
    family_name, form = case.split()[0].rsplit(".", 1)
    if family_name in FAMILIES_WITH_NEW_CALL_DEFAULTS or case in REMOVED_CLASS_CASES:
        return True
    needs_file = family_name.replace("_", "") in FAMILIES_THAT_NEED_TOKENIZER_JSON
    return needs_file and form in ("bare", "slow", "oldslow")


def print_counts(counts, capsys):
    if HAS_ALL_FAMILIES:
        with capsys.disabled():
            print(f"\n{TRANSFORMERS_VERSION}: {dict(sorted(counts.items()))}")


@requires_version("5")
def test_token_ids_equal_those_of_v4(patched_cases, capsys):
    parent_directory, reference = build_class_directories(HAS_ALL_FAMILIES)
    with patches_disabled():
        unpatched_results = {
            case: reading.load_and_observe(
                parent_directory / case.split()[0], case.split()[1], special_tokens
            )
            for case, (special_tokens, _) in reference.items()
        }
    regressions, incorrect_cases, counts = set(), [], Counter()
    for case, (_, expected) in reference.items():
        unpatched, patched = unpatched_results[case], patched_cases[case].results
        if is_regression(expected, unpatched, patched):
            regressions.add(case)
        if case in regressions or not is_correct(case, expected, patched):
            incorrect_cases.append(case)
        has_file = case.split()[0].endswith(("fast", "added", "old"))
        group = "with tokenizer.json" if has_file else "without tokenizer.json"
        counts[f"{group}: cases"] += 1
        counts[f"{group}: correct with the shim"] += case not in incorrect_cases
        counts[f"{group}: correct unpatched"] += is_correct(case, expected, unpatched)
    print_counts(counts, capsys)

    assert len(reference) > 100
    # 4.x converts this model again, and by chance 5.0.0 is closer to that result than the file is.
    assert regressions <= {"t5-nonlegacy.old auto"}
    if IS_NEWEST_VERSION:
        assert [case for case in incorrect_cases if not is_documented_difference(case)] == []


@requires_version("5")
def test_saving_and_loading_preserves_token_ids(patched_cases, tmp_path):
    parent_directory, reference = build_class_directories(HAS_ALL_FAMILIES)
    changed_directories = []
    for case, (tokenizer, results) in patched_cases.items():
        name, loader = case.split()
        if loader != "auto" or tokenizer is None:
            continue
        reading.save_with_model_config(tokenizer, parent_directory / name, tmp_path / name)
        reloaded_results = reading.load_and_observe(tmp_path / name, loader, reference[case][0])
        if not find_differing_inputs(results, reloaded_results):
            continue
        if name == DIRECTORY_THAT_CHANGES_WHEN_SAVED:
            continue
        if not IS_NEWEST_VERSION and is_documented_difference(name):
            continue
        # Before 5.6, `AutoTokenizer` can select another class once `tokenizer.json` exists.
        if is_version_in_range("5.6") or type(reading.load_directory(tmp_path / name)) is type(
            tokenizer
        ):
            changed_directories.append(name)
    assert changed_directories == []


@requires_version("5")
def test_unrelated_keyword_and_forwarding_subclass_change_no_ids(patched_cases):
    parent_directory, reference = build_class_directories(HAS_ALL_FAMILIES)
    changed_cases = []
    for case, (tokenizer, results) in patched_cases.items():
        name, loader = case.split()
        if loader != "class" or tokenizer is None:
            continue

        class ForwardingTokenizer(type(tokenizer)):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)

        other = ForwardingTokenizer.from_pretrained(parent_directory / name, verbose=False)
        # FNet's class has no constructor, so only its subclass rebuilds the whitespace handling.
        if not is_correct(case, results, reading.observe_token_ids(other, reference[case][0])):
            changed_cases.append(case)
    assert changed_cases == []


@requires_version("4.40", "5")
def test_directories_saved_by_v5_give_the_same_ids_on_v4(capsys):
    v4_directory, _ = build_class_directories(HAS_ALL_FAMILIES)
    v5_directory, reference = run_on_version(
        NEWEST_VERIFIED, "classes.reading.save_and_observe_tokenizers", str(v4_directory)
    )
    incorrect_families = [
        name.split(".")[0]
        for name, (special_tokens, expected) in reference.items()
        if find_differing_inputs(
            expected, reading.load_and_observe(v5_directory / name, "auto", special_tokens)
        )
    ]
    correct_count = len(reference) - len(incorrect_families)
    print_counts({"saved by 5.x": len(reference), "correct": correct_count}, capsys)
    assert len(reference) > 20
    assert set(incorrect_families) <= set(FAMILIES_WITH_NEW_CALL_DEFAULTS)
