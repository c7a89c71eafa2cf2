"""The functions and collators with which transformers batches features, and features for each."""

import random
from functools import partial

import numpy as np
import pytest
import torch
import transformers

from tests.support import is_version_in_range


def _list_entry_points(return_tensors):
    """Map each name to a factory that takes a tokenizer, the labels' key, and the ids' layout."""

    def get_factory(class_suffix, **kwargs):
        collator_class = getattr(transformers, f"DataCollator{class_suffix}")
        return partial(collator_class, return_tensors=return_tensors, **kwargs)

    def make_pad_function(tokenizer):
        return lambda features: tokenizer.pad(features, return_tensors=return_tensors)

    def make_default_collator(tokenizer):
        return transformers.DefaultDataCollator(return_tensors)

    def make_flattening_collator(tokenizer):
        return transformers.DataCollatorWithFlattening(return_tensors=return_tensors)

    entry_points = {
        "pad": (make_pad_function, "label", "ragged"),
        "default": (make_default_collator, "label", "even"),
        "default label_ids": (make_default_collator, "label_ids", "even"),
        "padding": (get_factory("WithPadding"), "label", "ragged"),
        "tokens": (get_factory("ForTokenClassification"), "labels", "ragged"),
        "seq2seq": (get_factory("ForSeq2Seq"), "labels", "ragged"),
        "causal": (get_factory("ForLanguageModeling", mlm=False), None, "ragged"),
        "masked": (get_factory("ForLanguageModeling"), None, "ragged"),
        "permutation": (get_factory("ForPermutationLanguageModeling"), None, "ragged"),
    }
    if is_version_in_range(max_version_exclusive="5"):
        entry_points["whole word"] = get_factory("ForWholeWordMask"), None, "ragged"
    if is_version_in_range("4.44"):
        entry_points["flattening"] = make_flattening_collator, "labels", "ragged"
    if is_version_in_range("4.49") and return_tensors == "pt":
        entry_points["choices"] = get_factory("ForMultipleChoice"), "label", "choices"
    return entry_points


parametrize_entry_points = pytest.mark.parametrize(
    ("entry_point", "make_collator", "label_key", "layout"),
    [
        pytest.param(name, *details, id=f"{name}-{return_tensors}")
        for return_tensors in ("pt", "np")
        for name, details in _list_entry_points(return_tensors).items()
    ],
)


def make_features(lengths, label_key, layout):
    """Return one seeded feature for each length.

    With the `layout` "even", all have the first length. With "choices", each has two rows of ids.
    """
    rng, features = random.Random(len(lengths)), []
    if layout == "even":
        lengths = lengths[:1] * len(lengths)
    for length in lengths:
        feature = {"input_ids": rng.choices(range(5, 10), k=length), "attention_mask": [1] * length}
        if layout == "choices":
            feature = {key: [row, row[::-1]] for key, row in feature.items()}
        if label_key == "label":
            feature[label_key] = rng.randrange(2)
        elif label_key:
            feature[label_key] = rng.choices(range(3), k=length)
        features.append(feature)
    return features


def collate_with_seed(make_collator, tokenizer, features):
    """Seed every generator that the masking collators use, and collate `features`."""
    for set_seed in torch.manual_seed, np.random.seed, random.seed:
        set_seed(0)
    return make_collator(tokenizer)(features)
