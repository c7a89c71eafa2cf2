"""Compares unusual and malformed calls, with all patches enabled, to unpatched transformers.

If the unpatched call returns, the patched call returns the same result, unless that result is
corrupt. If both raise, the error is the unpatched one, or that of the same features as lists.
"""

import contextlib
import copy

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from shim.cli.check.samples import make_bert_tokenizer
from tests.collating import collate_with_seed, make_features, parametrize_entry_points
from tests.support import capture_outcome, count_patch_calls, is_version_in_range, patches_disabled

CONVERTERS = [
    tuple,
    np.array,
    torch.tensor,
    lambda values: np.array(values, "int32"),
    lambda values: torch.tensor(values, dtype=torch.int32),
    lambda values: torch.tensor(values, dtype=torch.float64),
    lambda values: list(np.array(values, "int16")),
    lambda values: torch.tensor([values]),
    lambda values: list(map(float, values)),
]
INVALID_VALUES = [
    None,
    "text",
    1.5,
    True,
    {"a": 1},
    [None],
    ["a"],
    [[1], [1, 2]],
    [1],
    np.int64(1),
    2**70,
]
DELETE_KEY = KeyError
KEYS = ["input_ids", "attention_mask", "labels", "label", "label_ids", "extra", "offset_mapping"]
# Each mutation is a key, the features to change, and a converter, a new value or `DELETE_KEY`.
MUTATIONS = st.lists(
    st.tuples(
        st.sampled_from(KEYS),
        st.sampled_from([slice(None), slice(1), slice(1, None)]),
        st.sampled_from([*CONVERTERS, *CONVERTERS, *INVALID_VALUES, DELETE_KEY]),
    ),
    max_size=3,
)
# These patches correct results that did not raise, so their calls may differ from unpatched ones.
RESULT_CHANGING_PATCHES = {
    "empty-tensors",
    "empty-features",
    "empty-flattening",
    "empty-arrays",
    "float-labels",
}

TEXTS = st.sampled_from(
    [
        "a b",
        "",
        "a " * 20,
        ["a", "b c"],
        ("a",),
        [["a", "b"]],
        [("a", "b")],
        None,
        5,
        [5],
        [None],
        b"a",
    ]
)
ENCODE_KWARGS = st.fixed_dictionaries(
    {},
    optional={
        "text_pair": TEXTS,
        "text_target": TEXTS,
        "add_special_tokens": st.sampled_from([True, False, None]),
        "padding": st.sampled_from([True, False, "max_length", "longest", "invalid", None]),
        "truncation": st.sampled_from([True, False, None, "only_second", "invalid"]),
        "max_length": st.sampled_from([None, 4, 8, -1, 4.0]),
        "pad_to_multiple_of": st.sampled_from([None, 4, 3]),
        "is_split_into_words": st.booleans(),
        "return_tensors": st.sampled_from([None, "pt", "np", "invalid"]),
        "return_token_type_ids": st.sampled_from([None, True, False]),
        "return_attention_mask": st.sampled_from([None, True, False]),
        "return_special_tokens_mask": st.booleans(),
        "return_offsets_mapping": st.booleans(),
        "return_overflowing_tokens": st.booleans(),
        "return_length": st.booleans(),
        "verbose": st.booleans(),
    },
)


def mutate_features(features, mutations):
    for key, feature_slice, mutation in mutations:
        for feature in features[feature_slice]:
            values = feature.get(key, feature.get("input_ids"))
            if mutation is DELETE_KEY:
                feature.pop(key, None)
            elif not callable(mutation):
                feature[key] = mutation
            elif isinstance(values, list):
                # A converter raises if an earlier mutation has replaced the numbers.
                with contextlib.suppress(RuntimeError, TypeError, ValueError):
                    feature[key] = mutation(values)
    return features


def convert_to_lists(value):
    if isinstance(value, (list, tuple)):
        return list(map(convert_to_lists, value))
    if isinstance(value, dict):
        return {key: convert_to_lists(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def has_returned(outcome):
    return outcome[0][0] == "returned"


def format_columns(outcome):
    """Return the values of each column in `outcome` without their types, or None after an error."""
    if not has_returned(outcome):
        return None
    _, (_, columns) = outcome[0]
    return {key: format_values(column).replace(".0", "") for key, column in columns}


def format_values(description):
    """Format a result of `describe_value` as nested lists, without container types or dtypes."""
    type_name, *_, content = description
    if type_name == "np":
        return format_values(content)
    if type_name in ("list", "tuple"):
        return f"[{', '.join(map(format_values, content))}]"
    return str(content)


def describe_encoding(result):
    """Return `result` with the attributes of a `BatchEncoding` that `==` ignores."""
    encodings = getattr(result, "encodings", None) or []
    alignments = [
        (encoding.tokens, encoding.word_ids, encoding.offsets, encoding.sequence_ids)
        for encoding in encodings
    ]
    attribute_names = sorted(vars(result)) if encodings else []
    return result, alignments, attribute_names, getattr(result, "n_sequences", 0)


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = make_bert_tokenizer(model_max_length=16)
    with patches_disabled():
        tokenizer.pad([{"input_ids": [5]}], False, 4)  # This logs the one-time warnings.
    return tokenizer


@parametrize_entry_points
@settings(max_examples=settings().max_examples // 2)
@given(lengths=st.lists(st.sampled_from([2, 2, 4, 0]), min_size=1, max_size=3), mutations=MUTATIONS)
def test_collating_matches_unpatched(
    tokenizer, entry_point, make_collator, label_key, layout, lengths, mutations
):
    def collate_features(features):
        return capture_outcome(collate_with_seed, make_collator, tokenizer, copy.deepcopy(features))

    features = mutate_features(make_features(lengths, label_key, layout), mutations)
    with patches_disabled():
        expected = collate_features(features)
    with count_patch_calls() as call_counts:
        actual = collate_features(features)
    fix_names = {name for name in call_counts if not name.startswith("fast-")} - {"untouched-rows"}
    if actual == expected or fix_names & RESULT_CHANGING_PATCHES:
        return
    assert fix_names

    list_outcome = collate_features(convert_to_lists(features))
    has_object_dtype = "'object'" in str(expected)  # Old NumPy converts tensors to object arrays.
    if has_returned(expected) and any(lengths) and not has_object_dtype:
        # The result may change only if it was corrupt, as when `+` adds arrays elementwise.
        assert actual[0] == expected[0] or format_columns(expected) != format_columns(list_outcome)
    if has_returned(actual) and has_returned(list_outcome):
        assert format_columns(actual) == format_columns(list_outcome)
    if not has_returned(actual):
        assert actual[0] in (expected[0], list_outcome[0]) or len(mutations) > 1


@pytest.mark.parametrize("method", ["__call__", "encode", "tokenize", "encode_plus"])
@settings(max_examples=settings().max_examples * 3)
@given(text=TEXTS, kwargs=ENCODE_KWARGS, kwarg_count=st.integers(0, 6))
def test_encoding_matches_unpatched(tokenizer, method, text, kwargs, kwarg_count):
    if method == "encode_plus" and is_version_in_range("5"):
        pytest.skip("unpatched 5.x has no encode_plus")
    kwargs = dict(list(kwargs.items())[-kwarg_count:] if kwarg_count else [])

    def encode_on_copy():
        tokenizer_copy = copy.deepcopy(tokenizer)
        tokenizer_copy.deprecation_warnings = {}  # The one-time warnings are compared too.
        encode = getattr(tokenizer_copy, method)
        return capture_outcome(lambda: describe_encoding(encode(text, **kwargs)))

    with patches_disabled():
        expected = encode_on_copy()
    with count_patch_calls() as call_counts:
        actual = encode_on_copy()
    assert actual == expected or {"empty-tensors", "empty-arrays", "row-values"} & set(call_counts)


@pytest.mark.parametrize("value", [5, "ab", [5], [[5]], [None], {}, [{}], {"input_ids": 5}])
@pytest.mark.parametrize("return_tensors", [None, "pt"])
def test_non_batch_input_matches_unpatched(tokenizer, value, return_tensors):
    functions = [
        transformers.DataCollatorWithPadding(tokenizer),
        transformers.DataCollatorForSeq2Seq(tokenizer),
        transformers.DataCollatorForTokenClassification(tokenizer),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False),
        transformers.default_data_collator,
        tokenizer.batch_decode,
        lambda features: tokenizer.pad(features, return_tensors=return_tensors),
    ]
    for function in functions:
        with patches_disabled():
            expected, _, _ = capture_outcome(function, copy.copy(value))
        actual, _, _ = capture_outcome(function, copy.copy(value))
        assert actual == expected
