"""fast-pad returns the same batches as upstream's `pad`, and handles all supported input itself."""

import copy
import functools
import random

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from transformers import BatchEncoding

from tests.support import (
    capture_outcome,
    describe_value,
    is_version_in_range,
    requires_version,
    run_script,
)

from .comparison import assert_same_outcome, make_warmed_up_tokenizer, run_patched, run_unpatched
from .strategies import EDGE_CASE_VALUES, MAPPING_CLASSES, PADDING_SIDES, TENSOR_TYPES_WITH_ENUM

PADDING_FLAG = "Asking-to-pad-a-fast-tokenizer"

# Each of these functions converts a list of integers to another representation of a row.
SUPPORTED_ROW_CONVERTERS = (
    list,
    lambda row: np.array(row, dtype="int64"),
    lambda row: np.array(row, dtype="uint16"),
    lambda row: np.array(row[::-1], dtype="int32")[::-1],
    lambda row: torch.tensor(row, dtype=torch.int64),
    lambda row: torch.tensor(row, dtype=torch.int32),
)
ALL_ROW_CONVERTERS = (
    *SUPPORTED_ROW_CONVERTERS,
    tuple,
    lambda row: [bool(value) for value in row],
    lambda row: [float(value) for value in row],
    lambda row: list(np.array(row, dtype="int32")),
    lambda row: [[value] for value in row],
    lambda row: row[:-1],
    lambda row: np.array(row, dtype="uint64"),
    lambda row: np.array(row, dtype="bool"),
    lambda row: torch.tensor(row, dtype=torch.float32),
    lambda row: torch.tensor(row, dtype=torch.bool),
    lambda row: torch.tensor(row, dtype=torch.int64)[:, None],
)
# For each column that `pad` pads: a function from a random generator and a length to a row.
ROW_FACTORIES = {
    "input_ids": lambda rng, length: [
        rng.randrange(rng.choice((90, 30000))) for _ in range(length)
    ],
    "attention_mask": lambda rng, length: [1] * length,
    "token_type_ids": lambda rng, length: sorted(rng.randrange(2) for _ in range(length)),
    "special_tokens_mask": lambda rng, length: [
        int(index in (0, length - 1)) for index in range(length)
    ],
}
# For each column that `pad` does not pad: the values that a feature can have.
CONVERTIBLE_EXTRA_COLUMNS = {
    "label": (0, 1, 2),
    "score": (0.5, 1),
    "flag": (True, False),
    "numpy": (np.int32(1), np.int32(2)),
    "tensor": (torch.tensor(1), torch.tensor(2)),
    "reward": (torch.tensor(0.5), torch.tensor(0.25)),
    "pair": ([1, 2], [3, 4]),
}
ALL_EXTRA_COLUMNS = {
    **CONVERTIBLE_EXTRA_COLUMNS,
    "text": ("a",),
    "ragged": ([1], [1, 2]),
    "none": (None,),
    "empty": ([],),
}


@st.composite
def generate_pad_input(draw, is_irregular=False):
    """Return a list of features or a mapping of columns, with one anomaly if `is_irregular`.

    Hypothesis chooses the shapes. The values come from a seeded generator, which is much faster.
    """
    rng = random.Random(draw(st.integers(0, 2**16)))
    lengths = draw(st.lists(st.integers(0, 12), min_size=1, max_size=6))
    if not is_irregular:
        lengths[-1] = lengths[-1] or 1
    if draw(st.booleans()):
        lengths = [lengths[-1]] * len(lengths)
    extra_columns = ALL_EXTRA_COLUMNS if is_irregular else CONVERTIBLE_EXTRA_COLUMNS
    all_keys = [*ROW_FACTORIES, *extra_columns]
    keys = draw(st.lists(st.sampled_from(all_keys), unique=True, max_size=4))
    keys = draw(st.permutations(list(dict.fromkeys(["input_ids", *keys]))))
    padded_keys = [key for key in keys if key in ROW_FACTORIES]

    def make_value(key, length):
        if key in ROW_FACTORIES:
            return ROW_FACTORIES[key](rng, length)
        return rng.choice(extra_columns[key])

    features = [{key: make_value(key, length) for key in keys} for length in lengths]

    anomaly = draw(st.sampled_from(("column", "row", "value", "key"))) if is_irregular else None
    anomalous_feature, anomalous_key = rng.choice(features), draw(st.sampled_from(padded_keys))
    convert_row = draw(st.sampled_from(SUPPORTED_ROW_CONVERTERS))
    convert_anomalous_row = draw(st.sampled_from(ALL_ROW_CONVERTERS))
    for feature in features:
        has_anomaly = anomaly == "column" or (anomaly == "row" and feature is anomalous_feature)
        for key in padded_keys:
            convert = convert_anomalous_row if has_anomaly and key == anomalous_key else convert_row
            feature[key] = convert(feature[key])
    anomalous_row = anomalous_feature[anomalous_key]
    if anomaly == "value" and convert_row is list and anomalous_row:
        anomalous_row[rng.randrange(len(anomalous_row))] = draw(st.sampled_from(EDGE_CASE_VALUES))

    mapping_class = draw(MAPPING_CLASSES)
    if anomaly == "key":
        del anomalous_feature[rng.choice(keys)]
    elif is_irregular and len(features) == 1:
        return features[0]
    elif draw(st.booleans()):
        return mapping_class({key: [feature[key] for feature in features] for key in keys})
    return list(map(mapping_class, features))


def generate_keywords(**strategies):
    """Return a strategy for any subset of these keywords that the installed `pad` accepts."""
    if not is_version_in_range("4.45"):
        strategies.pop("padding_side")
    return st.fixed_dictionaries({}, optional=strategies)


REGULAR_INPUTS = generate_pad_input()
IRREGULAR_INPUTS = generate_pad_input(is_irregular=True)
SUPPORTED_OPTIONS = st.builds(
    lambda strategy, tensor_type, keywords: {**strategy, "return_tensors": tensor_type, **keywords},
    st.sampled_from(
        ({}, {"padding": "longest"}, {"max_length": 3}, {"padding": "max_length", "max_length": 13})
    ),
    TENSOR_TYPES_WITH_ENUM,
    generate_keywords(pad_to_multiple_of=st.integers(1, 8), padding_side=PADDING_SIDES),
)
ARBITRARY_OPTIONS = generate_keywords(
    padding=st.sampled_from((True, False, "longest", "max_length", "do_not_pad", "invalid", 1)),
    max_length=st.sampled_from((None, 0, 4, 13, np.int64(13), 13.0)),
    pad_to_multiple_of=st.sampled_from((None, 0, 3, -2)),
    padding_side=st.sampled_from((None, "left", "middle", "")),
    return_attention_mask=st.sampled_from((None, True, False)),
    return_tensors=st.sampled_from((None, "pt", "pt", "np", "np", "invalid")),
    verbose=st.booleans(),
)


@pytest.fixture(scope="module")
def tokenizer():
    return make_warmed_up_tokenizer(pad_token="d", model_max_length=16)


def assert_same_padding(pad, inputs):
    """Compare `pad(inputs)` and its effect on `inputs`, and return the fast paths' call counts."""

    def pad_copy():
        inputs_copy = copy.deepcopy(inputs)
        return capture_outcome(pad, inputs_copy), describe_value(inputs_copy)

    expected_outcome, expected_inputs = run_unpatched(pad_copy)
    (outcome, final_inputs), call_counts = run_patched(pad_copy, "fast-pad", "fast-tensors")
    assert outcome == expected_outcome
    # If the ids are arrays, upstream replaces the caller's columns with lists. fast-pad does not.
    assert final_inputs == expected_inputs or final_inputs == describe_value(inputs)
    return call_counts


@given(REGULAR_INPUTS, SUPPORTED_OPTIONS, PADDING_SIDES)
def test_supported_batch_uses_fast_path(tokenizer, inputs, options, padding_side):
    tokenizer.padding_side = padding_side
    assert "fast-pad" in assert_same_padding(functools.partial(tokenizer.pad, **options), inputs)


@given(IRREGULAR_INPUTS, SUPPORTED_OPTIONS)
def test_irregular_batch_matches_upstream(tokenizer, inputs, options):
    assert_same_padding(functools.partial(tokenizer.pad, **options), inputs)


@given(REGULAR_INPUTS, ARBITRARY_OPTIONS)
def test_arbitrary_options_match_upstream(tokenizer, inputs, options):
    assert_same_padding(functools.partial(tokenizer.pad, **options), inputs)


@given(IRREGULAR_INPUTS, ARBITRARY_OPTIONS)
def test_irregular_batch_with_arbitrary_options_matches_upstream(tokenizer, inputs, options):
    assert_same_padding(functools.partial(tokenizer.pad, **options), inputs)


@given(REGULAR_INPUTS, ARBITRARY_OPTIONS)
def test_single_feature_matches_upstream(tokenizer, inputs, options):
    feature = inputs[0] if isinstance(inputs, list) else {key: inputs[key][0] for key in inputs}
    feature = {key: np.asarray(value).tolist() for key, value in feature.items()}
    assert_same_padding(lambda argument: (tokenizer.pad(argument, **options), argument), feature)


@given(
    st.dictionaries(
        st.sampled_from(("attention_mask", "token_type_ids", "special_tokens_mask", "labels")),
        st.just([1, 0]),
    ),
    st.fixed_dictionaries(
        {},
        optional={
            "padding": st.sampled_from((True, False, "max_length")),
            "max_length": st.sampled_from((1, 2, 5)),
            "pad_to_multiple_of": st.just(4),
            "return_attention_mask": st.booleans(),
            "return_tensors": st.sampled_from(("pt", "np")),
        },
    ),
    PADDING_SIDES,
    MAPPING_CLASSES,
)
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_single_feature_is_mutated_only_without_untouched_rows(
    bert, columns, options, padding_side, mapping_class
):
    def pad_feature():
        feature = mapping_class({"input_ids": [5, 6], **columns})
        bert.padding_side = padding_side
        try:
            return bert.pad(feature, **options), feature
        finally:
            bert.padding_side = "right"

    run_unpatched(pad_feature)  # This call emits any one-time warnings.
    assert_same_outcome(pad_feature, "fast-pad")
    (_, feature), _ = run_patched(pad_feature, "all")
    assert feature == {"input_ids": [5, 6], **columns}


@given(st.sampled_from(("", "a", "a b c")), ARBITRARY_OPTIONS)
def test_slow_tokenizer_call_matches_upstream(slow_bert, text, options):
    encode = functools.partial(slow_bert, **options)
    run_unpatched(lambda: capture_outcome(encode, text))  # This call emits any one-time warnings.
    assert_same_padding(encode, text)


@pytest.mark.parametrize(
    "columns",
    [{}, {"attention_mask": [1, 0]}, {"offset_mapping": [(0, 1)] * 2}, {"input_ids": [[5], [6]]}],
)
def test_call_that_only_adds_mask_matches_upstream(slow_bert, columns):
    options = dict.fromkeys(("max_length", "pad_to_multiple_of", "padding_side"))
    options.update(padding="do_not_pad", return_attention_mask=True)
    assert_same_outcome(lambda: slow_bert.pad({"input_ids": [5, 6], **columns}, **options), "all")


@pytest.fixture(scope="module")
def large_batch():
    """A list of features that is too large for `TensorBuilder` to read in one block."""
    rng = random.Random(0)
    lengths = [rng.randrange(900) for _ in range(90)]
    return [
        {key: make_row(rng, length) for key, make_row in ROW_FACTORIES.items()}
        for length in lengths
    ]


@pytest.mark.parametrize("convert_row", SUPPORTED_ROW_CONVERTERS)
@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_large_batch_uses_fast_path(tokenizer, large_batch, convert_row, padding_side):
    tokenizer.padding_side = padding_side

    def convert_features():
        return [{key: convert_row(row) for key, row in feature.items()} for feature in large_batch]

    features, original_features = convert_features(), convert_features()
    expected = run_unpatched(lambda: capture_outcome(tokenizer.pad, features, return_tensors="pt"))
    outcome, call_counts = run_patched(
        lambda: capture_outcome(tokenizer.pad, features, return_tensors="pt"), "fast-pad"
    )
    assert outcome == expected
    assert "fast-pad" in call_counts
    for feature, original in zip(features, original_features):
        assert list(feature) == list(original)
        for key, row in feature.items():
            assert type(row) is type(original[key]) and np.array_equal(row, original[key])


@pytest.mark.parametrize("edge_case", EDGE_CASE_VALUES, ids=repr)
@pytest.mark.parametrize("tensor_type", ["pt", "np"])
def test_edge_case_value_in_long_row_matches_upstream(tokenizer, edge_case, tensor_type):
    for value, index in (1, 0), (1, 300), (7, 599), (3000, 300):
        row = [value] * 600
        row[index] = edge_case
        columns = {"input_ids": [row, [value] * 600]}
        assert_same_padding(functools.partial(tokenizer.pad, return_tensors=tensor_type), columns)
        assert_same_padding(functools.partial(BatchEncoding, tensor_type=tensor_type), columns)


# In `marshal` format, an empty string, tuple or bytes object has the same size as an integer.
@pytest.mark.parametrize("value", [True, None, 1.5, np.int64(1), 2**31, "a", "", (), b"", 1.0])
@pytest.mark.parametrize("key", ["input_ids", "attention_mask"])
def test_non_int32_element_matches_upstream(tokenizer, value, key):
    features = [{"input_ids": [5, 6, 7], "attention_mask": [1, 1, 1]} for _ in range(30)]
    features[1][key][1] = value
    assert_same_outcome(lambda: tokenizer.pad(features, return_tensors="pt"))
    assert_same_outcome(lambda: transformers.default_data_collator(features))


@pytest.mark.parametrize("convert_row", SUPPORTED_ROW_CONVERTERS)
@pytest.mark.parametrize(("row_count", "row_length"), [(1, 4), (3, 600), (20, 3000)])
def test_result_owns_its_memory(tokenizer, convert_row, row_count, row_length):
    features = [{"input_ids": convert_row([5] * row_length)} for _ in range(row_count)]
    original_features = describe_value(features)
    array = tokenizer.pad(features, return_tensors="np")["input_ids"]
    assert array.flags.c_contiguous and array.flags.owndata
    tensor = tokenizer.pad(features, return_tensors="pt")["input_ids"]
    assert tensor.is_contiguous() and tensor._base is None
    array[:] = tensor[:] = 0
    tensor.resize_(100, 3000)
    assert describe_value(features) == original_features


@requires_version("4.26")
@pytest.mark.parametrize("create_array", [torch.tensor, np.array])
def test_two_dimensional_column_uses_fast_path(tokenizer, create_array):
    columns = {"input_ids": create_array([[5, 6], [7, 8]]), "label": create_array([0.5, 1])}
    pad = functools.partial(tokenizer.pad, pad_to_multiple_of=4)
    assert "fast-pad" in assert_same_padding(pad, columns)


@pytest.mark.parametrize(
    "value", [0, 1, 255, 256, -1, -100, -(2**63) - 1, 2**31, 2**62, 2**63 - 1, 2**63, True]
)
@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_integer_at_limit_of_a_reader_matches_upstream(tokenizer, value, padding_side):
    tokenizer.padding_side = padding_side
    for row in [1] * 4, [1, -100, 1], [1] * 600, [1, -100] * 300:
        features = [{"input_ids": row}, {"input_ids": [value, 1, value]}]
        assert_same_padding(functools.partial(tokenizer.pad, return_tensors="np"), features)


@pytest.mark.parametrize("second_row", [(7, 8), [7, 8], (7,), (7, 0.5)])
def test_only_unpadded_integer_tuples_use_fast_path(tokenizer, second_row):
    features = [{"input_ids": (5, 6)}, {"input_ids": second_row}]
    pad = functools.partial(tokenizer.pad, return_tensors="pt")
    assert ("fast-pad" in assert_same_padding(pad, features)) == (second_row == (7, 8))


@pytest.mark.parametrize("argument_count", range(9))
@pytest.mark.parametrize("kwargs", [{}, {"max_length": 4}, {"padding_side": "left"}])
def test_positional_options_match_upstream(tokenizer, argument_count, kwargs):
    args = ("max_length", 5, 2, None, False, "np", True, None)[:argument_count]
    for inputs in {"input_ids": [5, 6]}, [{"input_ids": [5, 6]}]:
        assert_same_padding(lambda argument: tokenizer.pad(argument, *args, **kwargs), inputs)


def test_overridden_pad_token_type_id_is_used(tokenizer, monkeypatch):
    monkeypatch.setattr(type(tokenizer), "pad_token_type_id", property(lambda self: 3))
    features = [{"input_ids": [5], "token_type_ids": [0]}]
    pad = functools.partial(tokenizer.pad, pad_to_multiple_of=2, return_tensors="pt")
    assert "fast-pad" in assert_same_padding(pad, features)


class TestFallback:
    """In each of these conditions, fast-pad passes the call to upstream."""

    FEATURES = ({"input_ids": [5] * 600}, {"input_ids": [6]})

    def assert_fallback(self, tokenizer):
        pad = functools.partial(tokenizer.pad, return_tensors="pt")
        assert "fast-pad" not in assert_same_padding(pad, self.FEATURES)

    @pytest.mark.parametrize("owner", ["instance", "class", "base class"])
    def test_overridden_pad_method_is_called(self, tokenizer, monkeypatch, owner):
        base_class = transformers.PreTrainedTokenizerBase
        original_pad = base_class._pad

        @functools.wraps(original_pad)
        def pad_and_add_marker(self, *args, **kwargs):
            return {**original_pad(self, *args, **kwargs), "marker": 1}

        tokenizer = copy.copy(tokenizer)
        if owner == "instance":
            tokenizer._pad = pad_and_add_marker.__get__(tokenizer)
        else:
            owner_class = base_class if owner == "base class" else type(tokenizer)
            monkeypatch.setattr(owner_class, "_pad", pad_and_add_marker)
        self.assert_fallback(tokenizer)

    def test_missing_pad_token_raises_upstream_error(self, gpt2):
        run_unpatched(lambda: capture_outcome(gpt2.pad, self.FEATURES))  # Emits one-time warnings.
        self.assert_fallback(gpt2)

    def test_default_device_is_respected(self, tokenizer):
        with torch.device("meta"):
            assert tokenizer.pad(self.FEATURES, return_tensors="pt")["input_ids"].is_meta

    def test_torch_without_numpy_support_falls_back(self, tokenizer, monkeypatch):
        def raise_numpy_error(array):
            raise RuntimeError("Numpy is not available")

        monkeypatch.setattr(torch, "from_numpy", raise_numpy_error)
        self.assert_fallback(tokenizer)

    def test_first_call_logs_upstream_warning(self, tokenizer):
        def pad_with_reset_warnings(features):
            tokenizer.deprecation_warnings = {}
            return tokenizer.pad(features, return_tensors="pt")

        assert_same_padding(pad_with_reset_warnings, self.FEATURES)


@pytest.mark.slow
def test_numpy_output_does_not_import_torch():
    run_script("""
        import importlib.util, sys, shim

        # transformers imports torch whenever it is installed, so hide it.
        find_spec = importlib.util.find_spec
        importlib.util.find_spec = (
            lambda name, *args: None if name == "torch" else find_spec(name, *args)
        )
        from shim.cli.check.samples import make_bert_tokenizer
        tokenizer = make_bert_tokenizer()
        for _ in range(2):
            tokenizer.pad([{"input_ids": [5] * 600}, {"input_ids": [6]}], return_tensors="np")
        assert "torch" not in sys.modules
    """)


@requires_version("4.37")
@pytest.mark.parametrize("has_override", [False, True])
@pytest.mark.parametrize("initial_flags", [{}, {PADDING_FLAG: False}, {PADDING_FLAG: True}])
def test_collator_sets_warning_flag_as_upstream(tokenizer, initial_flags, has_override):
    def collate_twice():
        tokenizer_copy, observed_flags = copy.copy(tokenizer), []
        tokenizer_copy.deprecation_warnings = dict(initial_flags)

        def record_flags(features, **kwargs):
            observed_flags.append(dict(tokenizer_copy.deprecation_warnings))
            return features[0]

        if has_override:
            tokenizer_copy.pad = record_flags
        collator = transformers.DataCollatorWithPadding(tokenizer_copy)
        batches = [collator([{"input_ids": [5]}]) for _ in range(2)]
        return batches, observed_flags, dict(tokenizer_copy.deprecation_warnings)

    assert_same_outcome(collate_twice, "all")
