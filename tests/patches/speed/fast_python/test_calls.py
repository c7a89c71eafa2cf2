"""Compares sequences of calls and edits on slow tokenizers with unpatched transformers."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import methodcaller

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken

import shim
from shim.patches.speed.fast_python import special_tokens
from tests.patches.speed.comparison import assert_same_outcome
from tests.support import capture_outcome, describe_value, is_version_in_range

from .subclasses import METHOD_NAMES, PROPERTY_NAMES, WordTokenizer, make_recording_class

PATCH_NAME = "fast-python"

FRAGMENTS = "a", "b", "ab", "A", "z", " ", " ", "<", "<s>", "</s>", "<pad>", "<new>", "<x>"
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join)
text_lists = st.lists(texts, max_size=3)
malformed_texts = st.sampled_from([None, 5, [5, 6], ("a", "b"), [["a"], ["b"]], ["a", None]])
encoding_arguments = st.one_of(
    st.tuples(texts),
    st.tuples(texts, texts),
    st.tuples(text_lists),
    st.tuples(text_lists, text_lists),
    st.lists(texts | text_lists | malformed_texts, max_size=3).map(tuple),
)
OPTION_VALUES = {
    "add_special_tokens": (True, False),
    "padding": (True, True, False, "longest", "max_length", "do_not_pad", "invalid"),
    "truncation": (True, True, False, None, "only_first", "only_second"),
    "max_length": (None, 0, 3, 4, 8),
    "stride": (0, 1),
    "is_split_into_words": (True, True, False),
    "pad_to_multiple_of": (None, 0, 4),
    "padding_side": (None, "left"),
    "return_tensors": (None, "np", "pt"),
    "return_token_type_ids": (None, True, False),
    "return_attention_mask": (None, True, False),
    "return_overflowing_tokens": (True, False),
    "return_special_tokens_mask": (True,),
    "return_offsets_mapping": (True, False),
    "return_length": (True,),
    "verbose": (False,),
    "split_special_tokens": (True, False),
    "text": ("a b",),
    "text_pair": (None, "b c"),
    "text_target": ("c",),
    "unknown_option": (1,),
}
option_items = st.one_of(
    st.tuples(st.just(name), st.sampled_from(values)) for name, values in OPTION_VALUES.items()
)
common_options = st.sampled_from(
    [
        {},
        {"padding": True, "truncation": True, "max_length": 4},
        {"padding": "max_length", "max_length": 8},
        {"truncation": True, "max_length": 3},
    ]
)
encoding_options = st.builds(
    lambda options, items: {**options, **dict(items)},
    common_options,
    st.lists(option_items, max_size=3),
)
ENCODING_METHODS = (
    "__call__",
    "__call__",
    "encode",
    "encode_plus" if is_version_in_range("4", "5") else "__call__",
)
encoding_calls = st.tuples(st.sampled_from(ENCODING_METHODS), encoding_arguments, encoding_options)

short_id_lists = st.lists(st.integers(0, 13), max_size=6)
preparation_calls = st.tuples(
    st.just("prepare_for_model"),
    st.lists(short_id_lists | st.sampled_from([None, (4, 5), [None]]), min_size=1, max_size=2),
    encoding_options
    | st.just({"max_length": 3})
    | st.just({"return_tensors": "np", "prepend_batch_axis": True}),
)

id_lists = st.builds(list.__mul__, short_id_lists, st.sampled_from([1, 16]))
decoding_options = st.fixed_dictionaries({"skip_special_tokens": st.booleans()})
decoding_calls = st.one_of(
    st.tuples(
        st.just("decode"),
        st.tuples(id_lists | st.integers(0, 13) | id_lists.map(np.array)),
        decoding_options,
    ),
    st.tuples(st.just("batch_decode"), st.tuples(st.lists(id_lists, max_size=2)), decoding_options),
)


def edit_added_token_content(tokenizer):
    token = AddedToken("<x>")
    tokenizer.add_special_tokens({"mask_token": token})
    token.content = "a"


EDITS = {
    "none": lambda tokenizer: None,
    "add_tokens": lambda tokenizer: tokenizer.add_tokens(["<new>", "ab", "b a"]),
    "add_stripping_token": lambda tokenizer: tokenizer.add_tokens(
        [AddedToken("<x>", lstrip=True, rstrip=True)]
    ),
    "add_special_tokens": lambda tokenizer: tokenizer.add_special_tokens(
        {"additional_special_tokens": ["<x>", "<s>", "b", "b"]}
    ),
    "set_pad_token": lambda tokenizer: setattr(tokenizer, "pad_token", "c"),
    "unset_pad_token": lambda tokenizer: setattr(tokenizer, "pad_token", None),
    "set_verbose": lambda tokenizer: setattr(tokenizer, "verbose", True),
    "set_input_names": lambda tokenizer: setattr(
        tokenizer, "model_input_names", ["ids", "attention_mask"]
    ),
    "set_max_length": lambda tokenizer: setattr(tokenizer, "model_max_length", 4),
    "set_truncation_side": lambda tokenizer: setattr(tokenizer, "truncation_side", "left"),
    "set_split_option": lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
    "edit_trie": lambda tokenizer: tokenizer.tokens_trie.add("b"),
    "edit_content": edit_added_token_content,
    "edit_decoder": lambda tokenizer: tokenizer._added_tokens_decoder.update(
        {4: AddedToken("<s>")}
    ),
    "edit_encoder": lambda tokenizer: tokenizer._added_tokens_encoder.pop("</s>"),
}
edit_names = st.just("none") | st.sampled_from(sorted(EDITS))
overridden_names = st.sets(st.sampled_from(METHOD_NAMES + PROPERTY_NAMES), max_size=4)
class_names = st.sampled_from(["RecordingTokenizer"] * 4 + ["RecordingTokenizerFast"])


def run_program(tokenizer_class, program):
    """Return the outcome and the recorded calls of each edit and call in `program`."""
    tokenizer, outcomes, call_logs = tokenizer_class(), [], []
    for edit_name, (method_name, args, kwargs) in copy.deepcopy(program):
        outcomes.append(capture_outcome(EDITS[edit_name], tokenizer))
        tokenizer.call_log.clear()
        outcomes.append(capture_outcome(getattr(tokenizer, method_name), *args, **kwargs))
        call_logs.append(tokenizer.call_log.copy())
    return outcomes, call_logs, sorted(vars(tokenizer))


def create_programs(calls):
    return st.lists(st.tuples(edit_names, calls), min_size=1, max_size=4)


@pytest.mark.parametrize(
    "calls",
    [encoding_calls, preparation_calls, decoding_calls],
    ids=["encoding", "preparation", "decoding"],
)
@given(data=st.data(), overridden_names=overridden_names, class_name=class_names)
def test_results_and_override_calls_equal_unpatched(calls, data, overridden_names, class_name):
    tokenizer_class = make_recording_class(overridden_names, class_name)
    program = data.draw(create_programs(calls))
    shim.only()
    expected = run_program(tokenizer_class, program)
    shim.only(PATCH_NAME)
    assert run_program(tokenizer_class, program) == expected


@given(
    program=create_programs(encoding_calls | preparation_calls | decoding_calls),
    overridden_names=overridden_names,
)
def test_other_patches_give_same_results_with_fast_path(program, overridden_names):
    tokenizer_class = make_recording_class(overridden_names)
    shim.enable()
    actual_outcomes, _, _ = run_program(tokenizer_class, program)
    shim.disable(PATCH_NAME)
    expected_outcomes, _, _ = run_program(tokenizer_class, program)
    assert actual_outcomes == expected_outcomes


@pytest.mark.parametrize("name", METHOD_NAMES + PROPERTY_NAMES)
def test_each_override_is_called_as_unpatched(name):
    calls = (
        ("__call__", ("a b",), {}),
        ("__call__", ("a b", "c"), {"padding": True, "truncation": True, "max_length": 4}),
        ("__call__", (["a", "b c"],), {"padding": True, "return_special_tokens_mask": True}),
        ("__call__", (["a", "b c"],), {"is_split_into_words": True}),
        ("encode", ("a</s>b",), {"padding": "max_length", "max_length": 8}),
        ("decode", ([2, 4, 5, 3] * 20,), {"skip_special_tokens": True}),
    )
    program = [(edit_name, call) for edit_name in ("none", "set_pad_token") for call in calls]
    tokenizer_class = make_recording_class([name])
    assert assert_same_outcome(lambda: run_program(tokenizer_class, program), PATCH_NAME)


@pytest.mark.parametrize(
    ("method_name", "args", "kwargs"),
    [
        ("__call__", ("a b",), {}),
        ("__call__", ("a b", "c"), {"padding": True, "return_tensors": "np"}),
        ("__call__", (["a", "b"],), {"is_split_into_words": True}),
        ("encode", ("a b",), {"add_special_tokens": False}),
        ("decode", ([4, 3] * 40,), {"skip_special_tokens": True}),
    ],
)
def test_common_calls_use_fast_path_with_all_patches(method_name, args, kwargs):
    call_method = partial(methodcaller(method_name, *args, **kwargs), WordTokenizer())
    assert assert_same_outcome(call_method, "all")[PATCH_NAME] == 1


@pytest.mark.parametrize("edit_name", ["add_special_tokens", "set_pad_token", "unset_pad_token"])
@pytest.mark.parametrize("method_name", ["_convert_id_to_token", "convert_tokens_to_string"])
def test_override_that_edits_special_tokens_during_decode(method_name, edit_name):
    def edit_and_convert(self, value):
        self.call_log.append(self.all_special_tokens)
        if len(self.call_log) == 2:
            EDITS[edit_name](self)
        self.all_special_tokens.clear()  # The caller owns each returned list.
        return getattr(WordTokenizer, method_name)(self, value)

    def decode_with_edit():
        tokenizer = type("Stateful", (WordTokenizer,), {method_name: edit_and_convert})()
        tokenizer.add_tokens(["<new>"])
        text = tokenizer.decode([4, 0, 5, 10, 6, 3] * 12, skip_special_tokens=True)
        return text, tokenizer.call_log

    assert assert_same_outcome(decode_with_edit, PATCH_NAME)


def test_decode_in_threads_and_decode_errors_leave_no_memo():
    tokenizer, token_ids = WordTokenizer(), [2, 4, 5, 3] * 100
    with ThreadPoolExecutor(4) as executor:
        decoded_texts = executor.map(lambda _: tokenizer.decode(token_ids, True), range(20))
    assert set(decoded_texts) == {" ".join(["a b"] * 100)}
    with pytest.raises(ValueError, match="invalid literal"):
        tokenizer.decode([*token_ids, "a"])
    assert special_tokens._memos == {}


def test_pickle_after_calls_equals_unpatched():
    def pickle_after_calls():
        tokenizer = WordTokenizer()
        encoding = tokenizer("a b </s>" * 40, padding=True)
        tokenizer.decode(encoding["input_ids"], skip_special_tokens=True)
        return pickle.dumps(tokenizer), describe_value(vars(encoding))

    assert assert_same_outcome(pickle_after_calls, PATCH_NAME)


def test_real_bert_equals_unpatched(slow_bert):
    text = "[CLS] The [MASK] is 50[SEP]x, na\u00efve [UNK[PAD]] \u4e2d\u6587. " * 8

    def encode_and_decode():
        encoding = slow_bert(text, text[:20], padding=True, truncation=True, max_length=99)
        return encoding, slow_bert.decode(encoding["input_ids"], skip_special_tokens=True)

    assert assert_same_outcome(encode_and_decode, PATCH_NAME)
