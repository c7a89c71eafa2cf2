"""Times encoding, decoding, padding and `len` on a tokenizer."""

import random
from concurrent.futures import ThreadPoolExecutor

import transformers

from tests.support import is_version_in_range, load_slow_bert, load_tokenizer, patches_disabled

from .inputs import SHORT_TEXT, add_float_masks, make_features, make_texts
from .timing import run_benchmark

TENSOR_OPTIONS = {"truncation": True, "max_length": 16, "return_tensors": "pt"}
OVERFLOW_OPTIONS = {"truncation": True, "max_length": 5, "return_overflowing_tokens": True}
CHAT_TEMPLATE = "{% for m in messages %}{{ m['role'] }}: {{ m['content'] }}\n{% endfor %}"


def benchmark_short_text(name):
    tokenizer = load_tokenizer(name)
    run_benchmark(f"tokenizer(5 words), {name}", lambda: tokenizer(SHORT_TEXT))
    run_benchmark(f"encode(5 words), {name}", lambda: tokenizer.encode(SHORT_TEXT))


def benchmark_threads(bert):
    def encode_repeatedly(options):
        return [bert(SHORT_TEXT, **options) for _ in range(200)]

    with ThreadPoolExecutor(2) as executor:

        def encode_in_two_threads(options):
            return list(executor.map(encode_repeatedly, (options, options)))

        run_benchmark("two threads, 400 calls of 5 words", lambda: encode_in_two_threads({}))
        run_benchmark("  truncated, to tensors", lambda: encode_in_two_threads(TENSOR_OPTIONS))


def benchmark_text_batch(bert, text_count, word_count):
    texts = make_texts(bert, text_count, word_count)
    run_benchmark(
        f"{text_count} texts of {word_count} words, to tensors",
        lambda: bert(texts, padding=True, return_tensors="pt"),
    )


def benchmark_encoding(bert):
    (page,) = make_texts(bert, text_count=1, word_count=400)
    for name in "bert", "gpt2", "xlmr":
        benchmark_short_text(name)
    run_benchmark("5 words, truncated, to tensors", lambda: bert(SHORT_TEXT, **TENSOR_OPTIONS))
    benchmark_threads(bert)
    run_benchmark("a page of text", lambda: bert(page))
    benchmark_text_batch(bert, text_count=8, word_count=12)
    benchmark_text_batch(bert, text_count=64, word_count=300)


def benchmark_other_methods(bert):
    input_ids, words = bert.encode(SHORT_TEXT), SHORT_TEXT.split()
    backend, slow_bert = bert.backend_tokenizer, load_slow_bert()
    run_benchmark("tokenize", lambda: bert.tokenize(SHORT_TEXT))
    run_benchmark("decode", lambda: bert.decode(input_ids))
    run_benchmark("batch_decode, 8 rows", lambda: bert.batch_decode([input_ids] * 8))
    if is_version_in_range("4.34"):
        messages = [{"role": "user", "content": SHORT_TEXT}]
        run_benchmark(
            "apply_chat_template",
            lambda: bert.apply_chat_template(messages, chat_template=CHAT_TEMPLATE),
        )
    run_benchmark("split into words", lambda: bert(words, is_split_into_words=True))
    run_benchmark(
        "  truncated, to tensors", lambda: bert(words, is_split_into_words=True, **TENSOR_OPTIONS)
    )
    run_benchmark("with overflow", lambda: bert(SHORT_TEXT, **OVERFLOW_OPTIONS))
    run_benchmark("with text_target", lambda: bert(SHORT_TEXT, text_target=SHORT_TEXT))
    run_benchmark("a Python tokenizer, 5 words", lambda: slow_bert(SHORT_TEXT))
    run_benchmark("backend.encode", lambda: backend.encode(SHORT_TEXT).ids)
    run_benchmark("backend.normalizer", lambda: backend.normalizer is None)


def benchmark_padding(bert):
    small_batch, large_batch = make_features(8, 32), make_features(64, 512)
    float_mask_batch = add_float_masks(large_batch)
    run_benchmark("pad one row", lambda: bert.pad(dict(small_batch[0])))
    run_benchmark("pad to lists, 8 x 32", lambda: bert.pad(small_batch))
    run_benchmark("pad to lists, 64 x 512", lambda: bert.pad(large_batch))
    run_benchmark(
        "pad with a float mask, 64 x 512", lambda: bert.pad(float_mask_batch, return_tensors="pt")
    )


def benchmark_tensor_conversion(bert, row_count, max_length):
    columns = dict(bert.pad(make_features(row_count, max_length)))
    run_benchmark(
        f"BatchEncoding to tensors, {row_count} x {max_length}",
        lambda: transformers.BatchEncoding(columns, None, "pt"),
    )


def benchmark_len():
    xlmr, extended_bert = load_tokenizer("xlmr"), load_tokenizer("bert")
    with patches_disabled():
        extended_bert.add_tokens([f"new{random.random()}" for _ in range(65_536)])
    run_benchmark("len(tokenizer), XLM-R", lambda: len(xlmr))
    run_benchmark("len(tokenizer), 65,536 added tokens", lambda: len(extended_bert))


def run_benchmarks():
    bert = load_tokenizer("bert")
    benchmark_encoding(bert)
    benchmark_other_methods(bert)
    benchmark_padding(bert)
    benchmark_tensor_conversion(bert, row_count=1, max_length=3)
    benchmark_tensor_conversion(bert, row_count=64, max_length=512)
    benchmark_len()
