"""The collators' fast paths return upstream's batches, and consume the same random numbers."""

import copy
import functools
import inspect
import random

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import capture_outcome, describe_value, is_version_in_range, requires_version

from .comparison import (
    assert_same_outcome,
    is_error_outcome,
    make_warmed_up_tokenizer,
    run_patched,
    run_unpatched,
    seed_random_generators,
)
from .strategies import COLUMNS, EDGE_CASE_VALUES, MAPPING_CLASSES, PADDING_SIDES, TENSOR_TYPES

EXTRA_COLUMNS = {"score": 0.5, "index": 3, "pair": [1, 2], "name": "a", "none": None}

MULTIPLES = st.sampled_from((None, 1, 8))
LENGTH_OPTIONS = st.sampled_from(
    ({}, {"padding": "max_length", "max_length": 14}, {"max_length": 3})
)
SCALAR_LABELS = st.lists(
    st.sampled_from((0, 1, 1, 0.5, True, None, 2**70, "a")), min_size=1, max_size=2
)
ROW_CONVERTERS = st.sampled_from(
    (list, np.array, torch.tensor, lambda row: np.array(row, "float32"))
)


@st.composite
def generate_batch(draw, label_key="labels", has_equal_lengths=False):
    """Return a list of features, and whether it is free of `EDGE_CASE_VALUES`."""
    rng = random.Random(draw(st.integers(0, 999)))
    lengths = draw(st.lists(st.integers(1, 12), min_size=1, max_size=5))
    if has_equal_lengths:
        lengths = [lengths[0]] * len(lengths)
    features = []
    for length in lengths:
        feature = {"input_ids": rng.choices(range(10), k=length), "attention_mask": [1] * length}
        if label_key:
            feature[label_key] = rng.choices((-100, 0, 1, 300), k=length)
        features.append(feature)

    extra_key = draw(st.sampled_from((None, None, *EXTRA_COLUMNS)))
    keys = draw(st.permutations([*features[0], extra_key] if extra_key else [*features[0]]))
    features = [{key: {**EXTRA_COLUMNS, **feature}[key] for key in keys} for feature in features]
    has_edge_case = draw(st.integers(0, 3)) == 0
    if has_edge_case:
        row = rng.choice(features)[rng.choice(("input_ids", label_key or "input_ids"))]
        row[rng.randrange(len(row))] = draw(st.sampled_from(EDGE_CASE_VALUES))
    return list(map(draw(MAPPING_CLASSES), features)), not has_edge_case


@pytest.fixture(scope="module")
def tokenizer():
    return make_warmed_up_tokenizer(pad_token="d")


def assert_same_collation(collator, features, is_supported, patch_name="fast-collate"):
    """Compare the outcome, the features afterwards and the next random numbers with upstream's.

    If `is_supported` is true and upstream succeeds, the call must also use the patch `patch_name`.
    """

    def collate_copy():
        seed_random_generators()
        features_copy = copy.deepcopy(features)
        outcome = capture_outcome(collator, features_copy)
        return outcome, describe_value(features_copy), torch.rand(1).item(), np.random.rand()

    expected = run_unpatched(collate_copy)
    actual, call_counts = run_patched(collate_copy, "speed")
    assert actual == expected
    if is_supported and not is_error_outcome(expected[0]):
        assert patch_name in call_counts


@given(
    generate_batch("labels", has_equal_lengths=True)
    | generate_batch("label_ids", has_equal_lengths=True),
    TENSOR_TYPES,
)
def test_default_collator_matches_upstream(batch, tensor_type):
    assert_same_collation(transformers.DefaultDataCollator(tensor_type), *batch)


@given(
    generate_batch(label_key=None, has_equal_lengths=True),
    ROW_CONVERTERS,
    st.tuples(ROW_CONVERTERS, ROW_CONVERTERS),
    SCALAR_LABELS,
    TENSOR_TYPES,
)
def test_default_collator_with_arrays_and_scalar_labels_matches_upstream(
    batch, convert_ids, mask_converters, labels, tensor_type
):
    features, is_supported = batch
    for index, feature in enumerate(features):
        if is_supported:
            feature["input_ids"] = convert_ids(feature["input_ids"])
            feature["attention_mask"] = mask_converters[index % 2](feature["attention_mask"])
        feature["label"] = labels[index % len(labels)]
    collator = transformers.DefaultDataCollator(tensor_type)
    assert_same_collation(collator, features, is_supported=False)


def serialize_tensor(tensor):
    """Return the dtype, shape and bytes of `tensor`, which is much faster than `describe_value`."""
    values = tensor.numpy()
    return str(tensor.dtype), values.shape, np.where(np.isnan(values), np.nan, values).tobytes()


@given(
    st.lists(st.floats(), min_size=1, max_size=4),
    st.sampled_from((0.2, 1, True, "abcd", np.float64(1), 2**70, [0.5], 1j)),
    st.sampled_from((100, 5000)),
    st.sampled_from((torch.float32, torch.float32, torch.float64)),
)
def test_default_collator_with_float_lists_matches_upstream(
    floats, last_value, repeat_count, default_dtype
):
    features = [{"values": [*floats * repeat_count, 0.1]} for _ in range(4)]
    features[-1]["values"][-1] = last_value

    def collate_features():
        batch = transformers.default_data_collator(features)
        return {key: serialize_tensor(tensor) for key, tensor in batch.items()}

    torch.set_default_dtype(default_dtype)
    try:
        call_counts = assert_same_outcome(collate_features)
    finally:
        torch.set_default_dtype(torch.float32)
    is_supported = type(last_value) is float and default_dtype is torch.float32
    assert ("fast-collate" in call_counts) == is_supported


@given(COLUMNS, st.sampled_from(("values", "label", "label_ids")), TENSOR_TYPES)
def test_default_collator_with_any_column_matches_upstream(column, key, tensor_type):
    features = [{"index": 1, key: value} for value in column]
    collator = transformers.DefaultDataCollator(tensor_type)
    assert_same_collation(collator, features, is_supported=False)


@requires_version("4.25")
@given(
    generate_batch(),
    TENSOR_TYPES if is_version_in_range("5.16") else st.just("pt"),
    PADDING_SIDES,
    MULTIPLES,
    LENGTH_OPTIONS,
    st.sampled_from((-100, 0, 7)),
)
def test_token_collator_matches_upstream(
    tokenizer, batch, tensor_type, padding_side, multiple, length_options, pad_value
):
    tokenizer.padding_side = padding_side
    collator = transformers.DataCollatorForTokenClassification(
        tokenizer,
        pad_to_multiple_of=multiple,
        label_pad_token_id=pad_value,
        return_tensors=tensor_type,
        **length_options,
    )
    assert_same_collation(collator, *batch)


@requires_version("4.25")
@pytest.mark.parametrize("convert_labels", [tuple, np.array, torch.tensor])
@pytest.mark.parametrize("lengths", [(3, 3), (3, 1)])
def test_token_collator_with_other_label_types_matches_upstream(tokenizer, convert_labels, lengths):
    features = [
        {"input_ids": [5] * length, "labels": convert_labels([2] * length)} for length in lengths
    ]
    is_supported = convert_labels is not tuple or len(set(lengths)) == 1
    collator = transformers.DataCollatorForTokenClassification(tokenizer)
    assert_same_collation(collator, features, is_supported)


class StubSeq2SeqModel:
    def prepare_decoder_input_ids_from_labels(self, labels):
        return labels + 1


@requires_version("4.42")
@given(
    generate_batch(),
    TENSOR_TYPES,
    PADDING_SIDES,
    MULTIPLES,
    LENGTH_OPTIONS,
    st.sampled_from((None, StubSeq2SeqModel())),
)
def test_seq2seq_collator_matches_upstream(
    tokenizer, batch, tensor_type, padding_side, multiple, length_options, model
):
    features, is_supported = batch
    features[0]["labels"].append(5)  # Seq2Seq labels can differ in length from the input ids.
    tokenizer.padding_side = padding_side
    collator = transformers.DataCollatorForSeq2Seq(
        tokenizer, model, pad_to_multiple_of=multiple, return_tensors=tensor_type, **length_options
    )
    assert_same_collation(collator, features, is_supported)


@given(
    generate_batch(label_key=None),
    TENSOR_TYPES,
    PADDING_SIDES,
    MULTIPLES,
    st.booleans(),
    st.booleans(),
)
def test_language_model_collator_matches_upstream(
    tokenizer, batch, tensor_type, padding_side, multiple, is_masked_lm, has_only_ids
):
    features, is_supported = batch
    if has_only_ids:
        features = [feature["input_ids"] for feature in features]
    tokenizer.padding_side = padding_side
    collator = transformers.DataCollatorForLanguageModeling(
        tokenizer, mlm=is_masked_lm, pad_to_multiple_of=multiple, return_tensors=tensor_type
    )
    padding_patch_name = "fast-collate" if has_only_ids else "fast-pad"
    patch_name = "fast-masking" if is_masked_lm else padding_patch_name
    assert_same_collation(collator, features, is_supported, patch_name)


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=4),
    st.sampled_from((torch.int64, torch.int64, torch.int32)),
    st.sampled_from(((), (), (1,), (2,))),
    PADDING_SIDES,
    MULTIPLES,
)
def test_language_model_collator_with_id_tensors_matches_upstream(
    tokenizer, lengths, dtype, trailing_shape, padding_side, multiple
):
    examples = [torch.full((length, *trailing_shape), length, dtype=dtype) for length in lengths]
    tokenizer.padding_side = padding_side
    collator = transformers.DataCollatorForLanguageModeling(
        tokenizer, mlm=False, pad_to_multiple_of=multiple
    )
    is_supported = dtype is torch.int64 and not trailing_shape and all(lengths)
    assert_same_collation(collator, examples, is_supported)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [((), {"unknown": 1}), (("pt",), {"return_tensors": "pt"}), (("pt",) * 3, {})],
)
def test_invalid_arguments_raise_upstream_error(tokenizer, args, kwargs):
    features = [{"input_ids": [5, 6], "labels": [1, 2]}]
    functions = (
        transformers.DataCollatorForSeq2Seq(tokenizer),
        transformers.DataCollatorForTokenClassification(tokenizer).torch_call,
        transformers.data.data_collator.torch_default_data_collator,
    )
    for function in functions:
        assert not assert_same_outcome(functools.partial(function, features, *args, **kwargs))


@requires_version("4.44")
@given(
    generate_batch("labels") | generate_batch(label_key=None),
    st.fixed_dictionaries(
        {},
        optional={
            "return_tensors": TENSOR_TYPES,
            "separator_id": st.sampled_from((-100, 0)),
            "position_ids_start": st.sampled_from((0, 2)),
            "return_position_ids": st.booleans(),
            "return_seq_idx": st.booleans(),
            "return_flash_attn_kwargs": st.booleans(),
        },
    ),
    st.sampled_from((list, np.array, torch.tensor)),
)
def test_flattening_collator_matches_upstream(batch, options, convert_row):
    features, is_supported = batch
    if is_supported and is_version_in_range("5"):
        for feature in features:
            for key in feature.keys() & {"input_ids", "labels"}:
                feature[key] = convert_row(feature[key])
    collator_class = transformers.DataCollatorWithFlattening
    parameters = {"return_tensors", *inspect.signature(collator_class.__init__).parameters}
    collator = collator_class(**{name: options[name] for name in options.keys() & parameters})
    assert_same_collation(collator, features, is_supported)
