"""Times each of upstream's collators at several batch sizes."""

import random

import numpy as np
import torch
import transformers

from tests.support import is_version_in_range, load_tokenizer

from .inputs import make_collator_cases, make_features, make_texts
from .timing import run_benchmark

# Each shape is a feature count and a maximum length.
LIST_SHAPES = (1, 6), (2, 300), (8, 32), (37, 190), (64, 512), (640, 512)
ARRAY_SHAPES = (2, 8), (8, 32), (64, 512)
ARRAY_FACTORIES = {"tensors": torch.tensor, "arrays": np.array}


def benchmark_collator(label, collator, features):
    run_benchmark(label, lambda: collator(features))


def benchmark_list_features(cases):
    for feature_count, max_length in LIST_SHAPES:
        shape = f"{feature_count} x {max_length}"
        for name, case in cases.items():
            features = case.make_features(feature_count, max_length)
            benchmark_collator(f"{name} collator, {shape}", case.collator, features)
        id_lists = [feature["input_ids"] for feature in make_features(feature_count, max_length)]
        label = f"causal-LM collator, bare lists, {shape}"
        benchmark_collator(label, cases["causal-LM"].collator, id_lists)


def benchmark_array_features(cases):
    for name, case in cases.items():
        if name == "flattening" and not is_version_in_range("5"):
            continue  # Before 5.0, upstream's flattening collator mishandles arrays.
        for row_type, create_array in ARRAY_FACTORIES.items():
            for feature_count, max_length in ARRAY_SHAPES:
                features = case.make_features(feature_count, max_length, create_array)
                label = f"{name} collator, {row_type}, {feature_count} x {max_length}"
                benchmark_collator(label, case.collator, features)


def benchmark_tuple_features(cases):
    """Unpatched transformers cannot pad tuples, so these features have equal lengths."""
    for name in "padding", "default", "token", "causal-LM":
        case = cases[name]._replace(has_equal_lengths=True)
        features = case.make_features(8, 32, tuple)
        benchmark_collator(f"{name} collator, tuples, 8 x 32", case.collator, features)


def benchmark_other_tokenizers():
    """Time features that these tokenizers produce: pairs with a label, and left-padded ids."""
    bert, gpt2 = load_tokenizer("bert"), load_tokenizer("gpt2")
    gpt2.pad_token, gpt2.padding_side = gpt2.eos_token, "left"
    texts = [
        text[: random.randrange(len(text) // 2, len(text))] for text in make_texts(bert, 24, 60)
    ]
    pairs = [{**bert(text, text[:40]), "label": index % 2} for index, text in enumerate(texts)]
    benchmark_collator(
        "padding collator, 24 labelled pairs",
        transformers.DataCollatorWithPadding(bert, pad_to_multiple_of=8),
        pairs,
    )
    benchmark_collator(
        "masked-LM collator, 24 texts, special_tokens_mask",
        transformers.DataCollatorForLanguageModeling(bert),
        [dict(bert(text, return_special_tokens_mask=True)) for text in texts],
    )
    benchmark_collator(
        "causal-LM collator, 24 GPT-2 texts, left padding",
        transformers.DataCollatorForLanguageModeling(gpt2, mlm=False),
        [dict(gpt2(text)) for text in texts],
    )


def benchmark_multiple_choice(bert):
    collator = transformers.DataCollatorForMultipleChoice(bert)
    features = [
        {key: [row] * 4 for key, row in feature.items()} for feature in make_features(16, 128)
    ]
    # Some versions remove `label` from the features, so each call needs new dicts.
    run_benchmark(
        "multiple-choice collator, 16 x 4 x 128",
        lambda: collator([{**feature, "label": 1} for feature in features]),
    )


def run_benchmarks():
    bert = load_tokenizer("bert")
    cases = make_collator_cases(bert)
    benchmark_list_features(cases)
    benchmark_array_features(cases)
    benchmark_tuple_features(cases)
    benchmark_other_tokenizers()
    benchmark_collator(
        "default collator, floats, 8 x 16,000",
        transformers.default_data_collator,
        [{"input_values": np.random.rand(16_000).tolist()} for _ in range(8)],
    )
    if is_version_in_range("4.49"):
        benchmark_multiple_choice(bert)
    benchmark_collator(
        "permutation collator, 16 x 128",
        transformers.DataCollatorForPermutationLanguageModeling(bert),
        make_features(16, 128, has_equal_lengths=True),
    )
