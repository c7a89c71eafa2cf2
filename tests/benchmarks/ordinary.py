"""Times the overhead of each wrapped function, on input that needs no fix.

No fast path was designed for these inputs. `timing.py` defines the budget for the overhead.
"""

import copy
import pickle

import numpy as np
import torch
import transformers
from transformers import BatchEncoding, BatchFeature

from tests.support import (
    download_tokenizer,
    is_version_in_range,
    load_slow_bert,
    load_tokenizer,
    patches_disabled,
)

from .inputs import SHORT_TEXT, add_float_masks, make_features
from .timing import run_benchmark

CHAT_TEMPLATE = (
    "{% for m in messages %}{{ m['role'] }}: {% if m['role'] == 'assistant' %}{% generation %}"
    "{{ m['content'] }}{% endgeneration %}{% else %}{{ m['content'] }}{% endif %} {% endfor %}"
)


class OverridingTokenizer(transformers.BertTokenizerFast):
    def _encode_plus(self, *args, **kwargs):
        return super()._encode_plus(*args, **kwargs)


def benchmark_rare_arguments(bert):
    text = SHORT_TEXT
    run_benchmark("a call with padding_side", lambda: bert(text, padding=True, padding_side="left"))
    run_benchmark("a call with split_special_tokens", lambda: bert(text, split_special_tokens=True))
    run_benchmark("a tuple of texts", lambda: bert((text, text)))
    run_benchmark("a list of pairs", lambda: bert([(text, text)]))
    run_benchmark("options by position", lambda: bert(text, None, None, None, True, False, True, 9))
    run_benchmark("encode to tensors", lambda: bert.encode(text, return_tensors="pt"))


def benchmark_subclasses():
    bert_directory, xlmr_directory = download_tokenizer("bert"), download_tokenizer("xlmr")
    overriding = OverridingTokenizer.from_pretrained(bert_directory)
    mbart = transformers.MBartTokenizerFast.from_pretrained(xlmr_directory, tgt_lang="ro_RO")
    layoutlm = transformers.LayoutLMv2TokenizerFast.from_pretrained(bert_directory)
    words = SHORT_TEXT.split()
    boxes = [[0, 0, 1, 1]] * len(words)
    run_benchmark("a subclass that overrides _encode_plus", lambda: overriding(SHORT_TEXT))
    run_benchmark("a translation, with a target", lambda: mbart(SHORT_TEXT, text_target=SHORT_TEXT))
    run_benchmark("LayoutLM, with boxes", lambda: layoutlm(words, boxes=boxes))


def benchmark_slow_tokenizer(input_ids):
    slow_bert = load_slow_bert()
    run_benchmark("a Python tokenizer, one text", lambda: slow_bert(SHORT_TEXT))
    run_benchmark(
        "  padded, to tensors",
        lambda: slow_bert([SHORT_TEXT, "a"], padding=True, return_tensors="pt"),
    )
    run_benchmark(
        "prepare_for_model, padded",
        lambda: slow_bert.prepare_for_model(input_ids, padding="max_length", max_length=32),
    )


def benchmark_masks_and_decoding(bert, input_ids):
    messages = [{"role": role, "content": SHORT_TEXT} for role in ("user", "assistant") * 4]
    run_benchmark(
        "assistant masks that are right",
        lambda: bert.apply_chat_template(
            messages,
            chat_template=CHAT_TEMPLATE,
            return_dict=True,
            return_assistant_tokens_mask=True,
        ),
    )
    run_benchmark(
        "get_special_tokens_mask", lambda: bert.get_special_tokens_mask(input_ids, None, True)
    )
    run_benchmark("batch_decode, one row", lambda: bert.batch_decode([input_ids]))


def benchmark_padding(bert):
    features = make_features(8, 32)
    float_mask_features = add_float_masks(features)
    feature = features[1]
    columns = {key: [feature[key] for feature in features] for key in features[0]}
    run_benchmark("pad one row to max_length", lambda: bert.pad(dict(feature), "max_length", 64))
    run_benchmark(
        "  to tensors", lambda: bert.pad(dict(feature), "max_length", 64, return_tensors="pt")
    )
    run_benchmark(
        "  held in a BatchEncoding", lambda: bert.pad(BatchEncoding(feature), "max_length", 64)
    )
    run_benchmark("pad columns to lists", lambda: bert.pad(dict(columns)))
    run_benchmark(
        "pad with a float mask, 8 x 32", lambda: bert.pad(float_mask_features, return_tensors="pt")
    )
    run_benchmark("pad rows longer than max_length", lambda: bert.pad(features, "max_length", 20))


def benchmark_audio_padding():
    extractor = transformers.Wav2Vec2FeatureExtractor()
    clips = [{"input_values": np.ones(sample_count, "float32")} for sample_count in (1600, 800)]
    run_benchmark("audio pad, two clips", lambda: extractor.pad(clips, return_tensors="pt"))
    run_benchmark(
        "  as columns", lambda: extractor.pad({"input_values": [[0.5] * 160, [0.5] * 80]})
    )


def benchmark_tensor_conversion():
    integers = {"input_ids": [[1, 2, 3]], "attention_mask": [[1, 1, 1]]}
    floats = {"x": [[0.5] * 3]}
    arrays = {"pixel_values": [np.ones((3, 8, 8), "float32")] * 2}
    run_benchmark("BatchEncoding 1 x 3, pt", lambda: BatchEncoding(integers, None, "pt"))
    run_benchmark("BatchFeature of floats, pt", lambda: BatchFeature(floats, "pt"))
    run_benchmark("BatchEncoding 1 x 3, np", lambda: BatchEncoding(integers, None, "np"))
    run_benchmark("BatchFeature of floats, np", lambda: BatchFeature(floats, "np"))
    run_benchmark("BatchFeature of arrays", lambda: BatchFeature(arrays, "pt"))
    run_benchmark("BatchEncoding, not converted", lambda: BatchEncoding(integers))
    tensor_batch = BatchEncoding(integers, None, "pt")
    run_benchmark("BatchEncoding.to", lambda: tensor_batch.to("cpu"))


def benchmark_collators(bert):
    default_collator = transformers.default_data_collator
    floats = [{"x": [0.5] * 16, "label": 0.5}] * 8
    images = [{"pixel_values": torch.ones(3, 8, 8), "label": 1}] * 8
    nested_lists = [{"boxes": [[1, 2, 3, 4]] * 8, "label_ids": [1] * 8}] * 8
    run_benchmark("default collator on floats, 8 x 16", lambda: default_collator(floats))
    run_benchmark("default collator on images", lambda: default_collator(images))
    full_images = [{"pixel_values": torch.ones(3, 224, 224), "label": 1}] * 8
    run_benchmark("default collator on images of 224 x 224", lambda: default_collator(full_images))
    run_benchmark("default collator on nested lists", lambda: default_collator(nested_lists))

    token_collator = transformers.DataCollatorForTokenClassification(bert)
    float_labels = [
        {**feature, "labels": [1.0] * len(feature["input_ids"])} for feature in make_features(8, 32)
    ]
    run_benchmark("token collator on whole floats, 8 x 32", lambda: token_collator(float_labels))

    causal_collator = transformers.DataCollatorForLanguageModeling(bert, mlm=False)
    id_tensors = [torch.tensor(feature["input_ids"]) for feature in make_features(8, 32)]
    run_benchmark("causal-LM collator on bare tensors, 8 x 32", lambda: causal_collator(id_tensors))

    column_remover = transformers.trainer_utils.RemoveColumnsCollator(len, ["x"])
    run_benchmark("the Trainer's removal of columns", lambda: column_remover(floats))


def benchmark_tokenizer_state():
    bert = load_tokenizer("bert")
    backend = bert.backend_tokenizer
    run_benchmark("pickle a tokenizer", lambda: pickle.dumps(bert), len)
    run_benchmark(
        "copy.copy of one", lambda: copy.copy(bert), lambda tokenizer: tokenizer.encode(SHORT_TEXT)
    )
    run_benchmark("add_tokens, a known one", lambda: bert.add_tokens(["[MASK]"]), lambda _: None)
    run_benchmark("backend.no_truncation", lambda: backend.no_truncation())
    run_benchmark("deprecation_warnings", lambda: bert.deprecation_warnings is None)
    if is_version_in_range("5"):
        gpt2 = load_tokenizer("gpt2")
        run_benchmark("add_eos_token = False", lambda: setattr(gpt2, "add_eos_token", False))


def run_benchmarks():
    bert = load_tokenizer("bert")
    with patches_disabled():
        bert.pad([{"input_ids": [5]}])  # On 4.x, the first call logs a one-time warning.
    input_ids = bert.encode(SHORT_TEXT, add_special_tokens=False)
    benchmark_rare_arguments(bert)
    benchmark_subclasses()
    benchmark_slow_tokenizer(input_ids)
    benchmark_masks_and_decoding(bert, input_ids)
    benchmark_padding(bert)
    benchmark_audio_padding()
    benchmark_tensor_conversion()
    benchmark_collators(bert)
    benchmark_tokenizer_state()
