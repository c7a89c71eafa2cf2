"""A `skip_if` predicate of the rows, empty and padding groups skips only what its hook ignores."""

import collections
import contextlib
import copy
import itertools
import random
import warnings
from functools import partial

import numpy as np
import pytest
import torch
import transformers
from transformers import BatchEncoding, BatchFeature
from transformers.trainer_utils import RemoveColumnsCollator

from shim.cli.check import samples
from shim.core.patch import Patch
from shim.engine.manager import manager
from shim.patches import PATCHES
from tests.collating import make_features, parametrize_entry_points
from tests.support import (
    download_tokenizer,
    get_patch_state,
    is_version_in_range,
    make_tensordict,
    only_patches,
)

from .containers import CONVERTERS

CHECKED_PATCHES = [patch for patch in PATCHES if patch.group in ("rows", "empty", "padding")]
LENGTH_LISTS = [], [0], [2], [0, 0], [2, 2], [0, 2], [4, 0, 2], [2, 4]
# Each function receives the length of a feature's ids and its index, and returns more fields.
EXTRA_FIELDS = (
    lambda length, index: {},
    lambda length, index: {"label": (1, 0.5, 2)[index]},
    lambda length, index: {"label": None, "label_ids": [1, index / 2]},
    lambda length, index: {"labels": [0.5] * length},
    lambda length, index: {"labels": (np.ones(length, int) if index else [1] * length)},
    lambda length, index: {"offset_mapping": [(0, 1)] * length},
    lambda length, index: {"global_attention_mask": [1] * length},
    lambda length, index: {"token_type_ids": (tuple if index else list)([0] * length)},
    lambda length, index: {"input_ids": (torch.tensor if index else list)([5, 6])},
    lambda length, index: {"next": make_tensordict([5])},
    lambda length, index: {"uid": "u1", "weights": torch.ones(2), "score": np.array(1.0)},
)
COLUMNS = (
    *([], (), [[]], [[], []], [5], [[5]], [[5], [6]], [[5], []], [[], [5]], ((5,), ()), [[[]]]),
    *([torch.ones(2)] * 2, (torch.ones(2),), [np.array(5)] * 2, [np.ones(2)] * 2, torch.ones(2)),
)
TEXTS = None, "a", [], (), ["a"], ("a",), np.array(["a"]), np.array([])


def try_call(function, *args, **kwargs):
    """Many of the generated inputs are invalid, so ignore the errors and warnings that follow."""
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        function(*args, **kwargs)


@contextlib.contextmanager
def observe_predicates():
    """Yield, for each patch and predicate, the set of observed `(is_skipped, hook_acts)` pairs."""
    outcomes = collections.defaultdict(set)

    def record_outcome(patch_name, target, call):
        is_skipped = target.skip_if(call.first_argument, call.args, call.kwargs)
        key = patch_name, target.skip_if.__name__
        # A hook that raises also differs from a skipped one.
        try:
            hook_acts = target.hook(call) is not None
        except Exception:
            hook_acts = True
        outcomes[key].add((bool(is_skipped), hook_acts))

    observer_targets = tuple(
        target._replace(hook=partial(record_outcome, patch.name, target), skip_if=None)
        for patch in CHECKED_PATCHES
        if get_patch_state(patch.name) != "not needed"
        for target in patch.targets
        if target.skip_if
    )
    observer = Patch("predicate-observer", "", observer_targets, "", None)
    with only_patches(*(patch.name for patch in CHECKED_PATCHES)):
        manager.add_observer(observer)
        try:
            yield outcomes
        finally:
            manager.remove_observer(observer)


def generate_feature_lists(rng, label_key, layout):
    """Yield dict features with each set of extra fields, and features in each container."""
    for get_extra_fields in EXTRA_FIELDS:
        for lengths in [2, 4], rng.choice(LENGTH_LISTS):
            features = make_features(lengths, label_key, layout)
            for index, feature in enumerate(features):
                feature.update(get_extra_fields(len(feature["input_ids"]), index))
            yield features
    for convert_features in CONVERTERS.values():
        yield convert_features(make_features(rng.choice(LENGTH_LISTS[1:]), label_key, layout))
    for lengths in LENGTH_LISTS:
        features = make_features(lengths, label_key, layout)
        yield features
        yield [feature["input_ids"] for feature in features]


def call_collators(rng, tokenizer):
    for parameters in parametrize_entry_points.args[1]:
        _, make_collator, label_key, layout = parameters.values
        for features in generate_feature_lists(rng, label_key, layout):
            try_call(make_collator(tokenizer), features)
    collators = [
        RemoveColumnsCollator(transformers.DataCollatorWithPadding(tokenizer), []),
        transformers.DataCollatorForSeq2Seq(tokenizer),
    ]
    if is_version_in_range("4.57"):
        options = {"whole_word_mask": True, "mask_replace_prob": 1, "random_replace_prob": 0}
        collators.append(transformers.DataCollatorForLanguageModeling(tokenizer, **options))
    for collator in collators:
        for features in generate_feature_lists(rng, None, "ragged"):
            try_call(collator, features)


def call_pad_with_mappings(rng, tokenizer):
    for features in generate_feature_lists(rng, None, "ragged"):
        if type(features) is list and features and type(features[0]) is dict:
            columns = {key: [feature[key] for feature in features] for key in features[0]}
            for encoded_inputs in features[0], columns:
                try_call(tokenizer.pad, encoded_inputs, pad_to_multiple_of=3, return_tensors="pt")


def call_pad_overrides(tokenizer):
    feature = {"input_ids": [5, 6], "labels": np.array([1, 0])}
    layout_class = transformers.LayoutLMv2TokenizerFast
    layout_tokenizer = layout_class.from_pretrained(download_tokenizer("bert"))
    older_tokenizer = copy.copy(tokenizer)
    older_tokenizer._pad = lambda encoded_inputs: encoded_inputs
    for overriding_tokenizer in layout_tokenizer, older_tokenizer:
        try_call(overriding_tokenizer.pad, feature, pad_to_multiple_of=3)


def call_tensor_conversion():
    variants = itertools.product((BatchEncoding, BatchFeature), COLUMNS, ("pt", "np"))
    for batch_class, column, tensor_type in variants:
        try_call(batch_class, {"x": [[5]], "input_ids": column}, tensor_type=tensor_type)


def call_batch_to():
    for column in (*COLUMNS, BatchEncoding({"x": torch.ones(1)})):
        try_call(BatchEncoding({"x": torch.ones(1), "input_ids": column}).to, "cpu")


def call_tokenizer(tokenizer):
    for text, second_text in itertools.product(TEXTS, repeat=2):
        try_call(tokenizer, text, second_text)
        try_call(tokenizer, text, text_target=second_text)
        try_call(tokenizer, text=text, text_pair=second_text)


def call_feature_extractor():
    extractor = transformers.Wav2Vec2FeatureExtractor()
    bfloat16 = torch.ones(2, dtype=torch.bfloat16)
    for waveform in [0.5], np.ones(2), torch.ones(2), bfloat16, [bfloat16], (bfloat16,):
        try_call(extractor.pad, [{"input_values": waveform}])
        try_call(extractor.pad, {"input_values": [waveform]})


@pytest.fixture(scope="module")
def outcomes():
    rng, tokenizer = random.Random(0), samples.make_bert_tokenizer()
    # From 5.0, model-columns recognizes LED's tokenizer by this class name.
    tokenizer.__class__ = type("RobertaTokenizer", (type(tokenizer),), {})
    with observe_predicates() as observed_outcomes:
        call_collators(rng, tokenizer)
        call_pad_with_mappings(rng, tokenizer)
        call_pad_overrides(tokenizer)
        call_tensor_conversion()
        call_batch_to()
        call_tokenizer(tokenizer)
        call_feature_extractor()
    return observed_outcomes


def test_hook_ignores_every_call_that_its_predicate_skips(outcomes):
    assert [key for key, pairs in outcomes.items() if (True, True) in pairs] == []


def test_inputs_exercise_both_results_of_every_predicate(outcomes):
    required_pairs = {(True, False), (False, True)}
    unexercised = [name for (_, name), pairs in outcomes.items() if not required_pairs <= pairs]
    # The language-model collator has the option `whole_word_mask` only from 4.57.
    assert unexercised == ([] if is_version_in_range("4.57") else ["_is_whole_word_mask_disabled"])
    assert len(outcomes) >= 18
