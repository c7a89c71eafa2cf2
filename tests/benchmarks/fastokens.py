"""Times the shim, fastokens and both together, as speedups over unpatched transformers."""

import contextlib
import copy
import importlib.util
import io
import pickle
import statistics
from functools import partial
from pathlib import Path

import transformers

from tests.patches.speed.comparison import seed_random_generators
from tests.support import describe_value, patches_disabled

from .inputs import SHORT_TEXT, make_collator_cases
from .timing import ROUND_COUNT, is_row_selected, measure_mean_seconds

MODELS = {
    "GPT-2": "openai-community/gpt2",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "ModernBERT": "answerdotai/ModernBERT-base",
}
COLUMN_NAMES = "unpatched, us", "shim", "fastokens", "both", "both/fastokens"
TENSOR_OPTIONS = {"padding": True, "truncation": True, "max_length": 384, "return_tensors": "pt"}


def print_columns(label, *columns):
    print(f"{label:<52}" + "".join(f"{column:>15}" for column in columns), flush=True)


def load_tokenizers(repository):
    """Return the model's tokenizer with the default backend, and with that of fastokens."""
    import fastokens

    tokenizers = [transformers.AutoTokenizer.from_pretrained(repository)]
    with contextlib.redirect_stdout(io.StringIO()):
        fastokens.patch_transformers()
    try:
        tokenizers.append(transformers.AutoTokenizer.from_pretrained(repository))
    finally:
        fastokens.unpatch_transformers()
    for tokenizer in tokenizers:
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizers


def read_texts(text_count, max_word_count):
    """Return consecutive passages of this repository's docs, of half to all of `max_word_count`."""
    paths = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
    words = " ".join(path.read_text("utf-8") for path in paths).split()
    texts = []
    for index in range(text_count):
        start = index * max_word_count % (len(words) - max_word_count)
        word_count = max_word_count - index * 7 % (max_word_count // 2)
        texts.append(" ".join(words[start : start + word_count]))
    return texts


def compare_configurations(label, functions, summarize_result=None):
    """Time `functions`, one for each backend, without and with the shim."""
    if not is_row_selected(label):
        return
    configurations = [
        (function, context)
        for function in functions
        for context in (patches_disabled, contextlib.nullcontext)
    ]
    results = []
    for function, context in configurations:
        seed_random_generators()
        with context():
            result = function()
            results.append(describe_value(summarize_result(result) if summarize_result else result))
    assert results[::2] == results[1::2], f"the patched and unpatched results differ: {label}"

    durations = [[] for _ in configurations]
    for _ in range(ROUND_COUNT):
        for (function, context), samples in zip(configurations, durations):
            with context():
                samples.append(measure_mean_seconds(function))
    unpatched, shim_only, fastokens_only, both = map(statistics.median, durations)
    ratios = unpatched / shim_only, unpatched / fastokens_only, unpatched / both
    speedups = (f"{ratio:.2f}x" for ratio in (*ratios, fastokens_only / both))
    print_columns(label, f"{unpatched * 1e6:,.1f}", *speedups)


def benchmark_model(model_name, tokenizers):
    def compare_method(label, function, summarize_result=None):
        functions = [partial(function, tokenizer) for tokenizer in tokenizers]
        compare_configurations(f"{model_name}: {label}", functions, summarize_result)

    def compare_call(label, texts, **options):
        compare_method(label, lambda tokenizer: tokenizer(texts, **options))

    def encode_short_text(tokenizer):
        return tokenizer.encode(SHORT_TEXT)

    (sentence,) = read_texts(text_count=1, max_word_count=24)
    compare_call("5 words", SHORT_TEXT)
    compare_method("encode(5 words)", encode_short_text)
    compare_call("24 words", sentence)
    compare_call("24 words, truncated", sentence, truncation=True, max_length=20)
    compare_call("24 words, to tensors", sentence, **TENSOR_OPTIONS)
    for text_count, word_count in (6, 20), (48, 90), (300, 40):
        label = f"{text_count} texts of {word_count} words, padded tensors"
        compare_call(label, read_texts(text_count, word_count), **TENSOR_OPTIONS)
    compare_call("1 document of 3,000 words", read_texts(1, 3000)[0])
    compare_call("120 documents of 1,500 words", read_texts(120, 1500))
    input_ids = tokenizers[0].encode(sentence)
    compare_method("decode", lambda tokenizer: tokenizer.decode(input_ids))
    compare_method("pickle", pickle.dumps, bool)
    compare_method("copy.copy", copy.copy, encode_short_text)


def benchmark_collators(model_name, tokenizers):
    cases_by_backend = [make_collator_cases(tokenizer) for tokenizer in tokenizers]
    for collator_name, case in cases_by_backend[0].items():
        features = case.make_features(feature_count=48, max_length=384)
        functions = [partial(cases[collator_name].collator, features) for cases in cases_by_backend]
        compare_configurations(f"{model_name}: {collator_name} collator, 48 x 384", functions)


def run_benchmarks():
    if importlib.util.find_spec("fastokens") is None:
        print("The group `fastokens` is skipped, because fastokens is not installed.")
        return
    print_columns("beside fastokens", *COLUMN_NAMES)
    for model_name, repository in MODELS.items():
        tokenizers = load_tokenizers(repository)
        benchmark_model(model_name, tokenizers)
        if tokenizers[0].mask_token:  # The masked-LM collator requires this token.
            benchmark_collators(model_name, tokenizers)
