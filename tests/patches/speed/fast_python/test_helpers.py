"""Compares the functions that fast-python replaces with upstream's."""

import inspect
import itertools
import sys
from collections import OrderedDict
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import BatchEncoding, tokenization_utils_base

from shim.core.patch import NewImplementation
from shim.engine.manager import manager
from shim.patches.speed.fast_python import trie as fast_trie
from tests.patches.speed.comparison import assert_same_outcome, run_patched, run_unpatched
from tests.support import capture_outcome, requires_version

from .subclasses import WordTokenizer

PATCH_NAME = "fast-python"
Trie = sys.modules[transformers.PreTrainedTokenizer.__module__].Trie
split_unpatched = inspect.unwrap(Trie.split)


def make_trie(tokens, trie_class=Trie):
    trie = trie_class()
    for token in tokens:
        trie.add(token)
    return trie


def list_strings(alphabet, max_length):
    products = (itertools.product(alphabet, repeat=length) for length in range(max_length + 1))
    return ["".join(characters) for characters in itertools.chain(*products)]


def test_split_equals_unpatched_for_all_short_token_pairs():
    assert Trie.split is not split_unpatched
    short_texts = list_strings("ab", 6)
    for tokens in itertools.combinations(list_strings("ab", 3), 2):
        trie = make_trie(tokens)
        for text in short_texts:
            assert trie.split(text) == split_unpatched(trie, text), (tokens, text)


@given(
    tokens=st.lists(st.text("abc<", max_size=5), max_size=8),
    texts=st.lists(st.text("abc<x\u4e00", max_size=30), max_size=8),
    first_character_count=st.sampled_from([0, 20]),
)
def test_split_equals_unpatched(tokens, texts, first_character_count):
    trie = make_trie([*tokens, *(chr(0x4E00 + index) for index in range(first_character_count))])
    for text in texts:
        assert capture_outcome(trie.split, text) == capture_outcome(split_unpatched, trie, text)


def test_split_keeps_upstream_match_across_a_wrong_character():
    trie = make_trie(["abc", "b"])
    assert trie.split("abxc") == ["abxc"]
    assert fast_trie._find_token_offsets(trie.data, "abxc") is None
    assert fast_trie._find_token_offsets(trie.data, "abx abc") == [0, 1, 2, 4, 7]


@pytest.mark.parametrize("text", ["", "a", "a<s>", None, 5, b"<s>", ["<", "s", ">"]])
def test_split_of_trie_subclass_or_invalid_text_equals_unpatched(text):
    subclass = type("OffsetTrie", (Trie,), {"cut_text": lambda self, text, offsets: offsets})
    for trie in make_trie(["<s>"]), make_trie(["<s>"], subclass):
        assert capture_outcome(trie.split, text) == capture_outcome(split_unpatched, trie, text)


@pytest.mark.parametrize("verbose", [False, True])
def test_attribute_reads_equal_unpatched(verbose):
    prefixes = "eos_token", "mask_token", "additional_special_tokens", "extra_special_tokens", "x"
    names = [prefix + suffix for prefix in prefixes for suffix in ("", "_id", "_ids", "_id_ids")]

    tokenizer = WordTokenizer(verbose=verbose, additional_special_tokens=["<x>", "a"])
    reads = [(tokenizer, name) for name in (*names, "all_special_tokens", "all_special_ids")]
    reads += [(object.__new__(WordTokenizer), name) for name in names]

    def read_attributes():
        return [capture_outcome(getattr, instance, name) for instance, name in reads]

    expected = run_unpatched(read_attributes)
    actual, _ = run_patched(read_attributes, PATCH_NAME)
    assert actual == expected


scalars = st.integers(-2, 9) | st.sampled_from([True, 1.5, None, 2**63, np.int32(3)])
id_lists = st.lists(st.integers(-2, 9), max_size=3)


@given(st.one_of(scalars, id_lists, st.lists(scalars | id_lists, max_size=3), id_lists.map(tuple)))
@example([2**63, -1])
def test_to_py_obj_equals_unpatched(value):
    to_py_obj = tokenization_utils_base.to_py_obj
    assert to_py_obj is not inspect.unwrap(to_py_obj)
    assert capture_outcome(to_py_obj, value) == capture_outcome(inspect.unwrap(to_py_obj), value)


def test_to_py_obj_copies_each_row():
    rows = [[1], [2]]
    tokenization_utils_base.to_py_obj(rows)[0].clear()
    tokenization_utils_base.to_py_obj(rows[1]).clear()
    assert rows == [[1], [2]]


@pytest.mark.parametrize("tensor_type", [None, "np", "invalid"])
@pytest.mark.parametrize("convert_data", [dict, OrderedDict, BatchEncoding, dict.items])
def test_batch_encoding_constructor_equals_unpatched(convert_data, tensor_type):
    def construct_batch(columns):
        data = convert_data(columns)
        batch = BatchEncoding(data, None, tensor_type, True, 2)
        batch["labels"] = [1]
        return vars(batch), repr(data)

    for columns in {"input_ids": [5, 6], "length": 2}, {0: [5]}, {}:
        assert_same_outcome(lambda columns=columns: construct_batch(columns), PATCH_NAME)


def test_batch_encoding_constructor_calls_replaced_conversion():
    BatchEncoding({"input_ids": [5]})
    with mock.patch.object(BatchEncoding, "convert_to_tensors") as convert_to_tensors:
        BatchEncoding({"input_ids": [5]})
    convert_to_tensors.assert_called_once_with(tensor_type=None, prepend_batch_axis=False)


@pytest.mark.slow
@requires_version("4.57")
def test_replaced_functions_compile_without_graph_break():
    tokenizer = WordTokenizer()

    def add_token_counts(tensor):
        batch = BatchEncoding({"counts": tensor + tokenizer.eos_token_id})
        pieces = tokenizer.tokens_trie.split("a<s>b")
        return batch["counts"] + len(tokenizer.all_special_ids) + len(pieces)

    assert add_token_counts(torch.zeros(1)).item() == 3 + 4 + 3
    compiled_function = torch.compile(add_token_counts, backend="eager", fullgraph=True)
    assert compiled_function(torch.zeros(1)).item() == 3 + 4 + 3


def test_no_other_target_shares_a_replaced_function():
    bindings = [binding for name in manager._bindings for binding in manager._get_bindings(name)]
    replaced = [
        attribute for target, attribute in bindings if isinstance(target.hook, NewImplementation)
    ]
    assert replaced
    assert [attribute for _, attribute in bindings if attribute in replaced] == replaced
