"""`deprecation_warnings` behaves as a dict, and its pickle has only the user's flags."""

import copy
import json
import pickle
import sys

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from shim.cli.check.samples import make_bert_tokenizer
from tests.support import capture_outcome, patches_disabled

LONG_TEXT = "a b c d e"
LENGTH_FLAG = "sequence-length-is-longer-than-the-specified-maximum"
PADDING_FLAG = "Asking-to-pad-a-fast-tokenizer"

# Each function receives the dict and a key.
MUTATIONS = {
    "del": lambda flags, key: flags.__delitem__(key),
    "pop": lambda flags, key: flags.pop(key),
    "popitem": lambda flags, key: flags.popitem(),
    "clear": lambda flags, key: flags.clear(),
    "setdefault": lambda flags, key: flags.setdefault(key, True),
    "assign True": lambda flags, key: flags.__setitem__(key, True),
    "assign False": lambda flags, key: flags.__setitem__(key, False),
    "update": lambda flags, key: flags.update(iter([(key, True)])),
    "update by keyword": lambda flags, key: flags.update(**{key: True}),
}
if sys.version_info >= (3, 9):
    MUTATIONS["|="] = lambda flags, key: flags.__ior__({key: True}) is flags


@pytest.fixture(scope="module")
def short_tokenizer():
    return make_bert_tokenizer(model_max_length=4)


@pytest.fixture
def tokenizer(short_tokenizer):
    return copy.deepcopy(short_tokenizer)


def get_pickled_flags(tokenizer):
    flags = pickle.loads(pickle.dumps(tokenizer)).deprecation_warnings
    assert copy.deepcopy(tokenizer).deprecation_warnings == flags
    return flags


def count_length_warnings(tokenizer):
    _, _, log_messages = capture_outcome(tokenizer, LONG_TEXT)
    return sum("longer" in message for message in log_messages)


def test_warning_is_logged_once_and_only_user_flag_is_pickled(tokenizer):
    tokenizer.deprecation_warnings["custom"] = True
    assert [count_length_warnings(tokenizer) for _ in range(2)] == [1, 0]
    assert get_pickled_flags(tokenizer) == {"custom": True}
    assert json.loads(json.dumps(tokenizer.deprecation_warnings)) == {
        "custom": True,
        LENGTH_FLAG: True,
    }


@given(
    operations=st.lists(
        st.tuples(st.sampled_from([*MUTATIONS, "call"]), st.sampled_from([LENGTH_FLAG, "custom"])),
        max_size=8,
    )
)
def test_every_mutation_matches_dict_and_reaches_copies(short_tokenizer, operations):
    tokenizer = copy.deepcopy(short_tokenizer)
    expected, user_flags = {}, {}
    for name, key in operations:
        if name == "call":
            assert count_length_warnings(tokenizer) == (not expected.get(LENGTH_FLAG))
            expected[LENGTH_FLAG] = True
            continue
        is_write = name.startswith(("assign", "update", "|="))
        is_write |= name == "setdefault" and key not in expected
        outcome = capture_outcome(MUTATIONS[name], tokenizer.deprecation_warnings, key)
        assert outcome == capture_outcome(MUTATIONS[name], expected, key)
        user_flags = {flag: user_flags[flag] for flag in user_flags if flag in expected}
        if is_write:
            user_flags[key] = expected[key]
        assert list(tokenizer.deprecation_warnings.items()) == list(expected.items())
        assert get_pickled_flags(tokenizer) == user_flags


def test_flag_that_user_set_survives_collating(tokenizer):
    tokenizer.deprecation_warnings[PADDING_FLAG] = True
    transformers.DataCollatorForSeq2Seq(tokenizer)([{"input_ids": [5], "labels": [6]}])
    assert get_pickled_flags(tokenizer) == {PADDING_FLAG: True}


def test_shallow_copy_shares_flags(tokenizer):
    shallow_copy = copy.copy(tokenizer)
    assert [count_length_warnings(tokenizer), count_length_warnings(shallow_copy)] == [1, 0]
    shallow_copy.deprecation_warnings.clear()
    assert count_length_warnings(tokenizer) == 1


def test_mutation_through_assigned_dict_takes_effect(tokenizer):
    tokenizer.deprecation_warnings = assigned_flags = {LENGTH_FLAG: True}
    assert count_length_warnings(tokenizer) == 0
    assigned_flags.clear()
    assert count_length_warnings(tokenizer) == 1


def test_user_flags_remain_when_patch_is_disabled(tokenizer):
    tokenizer.deprecation_warnings[LENGTH_FLAG] = True
    with patches_disabled():
        assert count_length_warnings(tokenizer) == 0


def test_collator_accepts_tokenizer_without_flags(tiny_bert):
    del tiny_bert.deprecation_warnings
    assert transformers.DataCollatorWithPadding(tiny_bert)([{"input_ids": [5]}])["input_ids"] == 5
