"""Builds the benchmarks' texts, features and collators. `__main__` seeds the random generator."""

import random
from typing import Callable, NamedTuple

import transformers

from tests.support import is_version_in_range

SHORT_TEXT = "What time is it there?"


def make_texts(tokenizer, text_count, word_count):
    words = sorted(token for token in tokenizer.get_vocab() if token.isalpha() and token.isascii())
    return [" ".join(random.choices(words, k=word_count)) for _ in range(text_count)]


def make_features(
    feature_count, max_length, convert_row=list, has_labels=False, has_equal_lengths=False
):
    """Return features with three columns and optional labels.

    Their lengths range from half of `max_length` to `max_length`, unless `has_equal_lengths`.
    """
    min_length = max_length if has_equal_lengths else max_length // 2
    other_lengths = [random.randint(min_length, max_length) for _ in range(feature_count - 1)]
    features = [
        {
            "input_ids": [random.randrange(1000, 30000) for _ in range(length)],
            "token_type_ids": [0] * length,
            "attention_mask": [1] * length,
        }
        for length in (max_length, *other_lengths)
    ]
    if has_labels:
        for feature in features:
            labels = [random.randrange(-1, 9) for _ in feature["input_ids"]]
            feature["labels"] = [-100 if label < 0 else label for label in labels]
    return [{key: convert_row(row) for key, row in feature.items()} for feature in features]


def add_float_masks(features):
    """Return copies of `features` whose attention masks are lists of floats."""
    return [
        {**feature, "attention_mask": [1.0] * len(feature["input_ids"])} for feature in features
    ]


class CollatorCase(NamedTuple):
    """A collator, and the properties that its features must have."""

    collator: Callable
    has_labels: bool = False
    has_equal_lengths: bool = False

    def make_features(self, feature_count, max_length, convert_row=list):
        return make_features(
            feature_count, max_length, convert_row, self.has_labels, self.has_equal_lengths
        )


def make_collator_cases(tokenizer):
    """Return a `CollatorCase` for each common collator, by the name that row labels use."""
    token_collator = transformers.DataCollatorForTokenClassification(tokenizer)
    language_model_collator = transformers.DataCollatorForLanguageModeling
    cases = {
        "padding": CollatorCase(transformers.DataCollatorWithPadding(tokenizer)),
        "default": CollatorCase(
            transformers.default_data_collator, has_labels=True, has_equal_lengths=True
        ),
        "Seq2Seq": CollatorCase(transformers.DataCollatorForSeq2Seq(tokenizer), has_labels=True),
        "token": CollatorCase(token_collator, has_labels=True),
        "masked-LM": CollatorCase(language_model_collator(tokenizer)),
        "causal-LM": CollatorCase(language_model_collator(tokenizer, mlm=False)),
    }
    if is_version_in_range("4.44"):
        cases["flattening"] = CollatorCase(transformers.DataCollatorWithFlattening())
    return cases
