"""Programs whose input is close to that of a bug, but which are correct without the shim."""

import copy
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers
from transformers import BatchEncoding, BatchFeature, default_data_collator

from ._common import (
    TEXT,
    TOKENIZER_DIRECTORY,
    BertTokenizerFast,
    load_bert,
    load_gpt2,
    print_outcome,
    require_version,
)


def render_chat_template_with_side_effect():
    require_version("4.43")
    kwargs = {
        "chat_template": "a {{ log_render() }}{% generation %}b{% endgeneration %} c",
        "log_render": lambda: print("rendered") or "",
        "return_dict": True,
        "return_assistant_tokens_mask": True,
    }
    for tensor_type in None, "pt":
        messages = [{"role": "user", "content": ""}]
        print_outcome(
            load_bert().apply_chat_template, messages, return_tensors=tensor_type, **kwargs
        )


def set_flags_on_tokenizer_without_special_tokens():
    tokenizer = load_gpt2()
    for flag, value in ("add_bos_token", True), ("add_eos_token", True), ("add_bos_token", False):
        setattr(tokenizer, flag, value)
        print_outcome(tokenizer, "a b", "c")
    print_outcome(pickle.loads(pickle.dumps(tokenizer)), "a")


def pass_large_and_invalid_max_length():
    tokenizer = load_bert()
    for max_length in 10**9, -1, "5", float("nan"):
        print_outcome(tokenizer, TEXT, truncation=True, max_length=max_length)


def use_backend_wrapper_directly():
    wrapper = tokenizers.BertWordPieceTokenizer(str(TOKENIZER_DIRECTORY / "bert" / "vocab.txt"))
    print_outcome(wrapper.enable_truncation, 4, stride=1)
    print_outcome(wrapper.enable_truncation, 4, unknown_keyword=1)
    print(wrapper.encode(TEXT).ids, copy.deepcopy(wrapper).truncation)


def collate_labels_of_mixed_types():
    for labels in [1, 2.0], [True, False], [0.5, 1], [torch.tensor(1), torch.tensor(2)], [1, "a"]:
        for tensor_type in "pt", "np":
            features = [{"label": label} for label in labels]
            print_outcome(default_data_collator, features, tensor_type)


def pad_bounding_boxes_of_equal_length():
    tokenizer = load_bert(transformers.LayoutLMv2TokenizerFast)
    features = [{"input_ids": [5, 6], "bbox": np.ones((2, 4), "int32")} for _ in range(2)]
    padded_boxes = tokenizer.pad(features)["bbox"]
    print([boxes is feature["bbox"] for boxes, feature in zip(padded_boxes, features)])
    print_outcome(tokenizer.pad, features, return_tensors="np")


def pad_audio_of_each_dtype():
    extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    for dtype in torch.float16, torch.float64, torch.int16:
        waveforms = [torch.ones(length, dtype=dtype) for length in (1, 2)]
        features = [BatchFeature({"input_values": waveform}) for waveform in waveforms]
        print_outcome(extractor.pad, features)
    print_outcome(extractor, [np.zeros(2), np.zeros(3)], sampling_rate=16000, padding=True)


def move_batch_to_device():
    batch = load_bert()(TEXT, return_tensors="pt")
    print(batch.to("cpu") is batch, batch.word_ids())
    print_outcome(batch.to, "invalid_device")
    print_outcome(batch.to, torch.float16)


def convert_ragged_float_column_to_numpy():
    columns = {"input_ids": [[5], [6, 7]], "weights": [[], [0.5]]}
    print_outcome(BatchEncoding, columns, tensor_type="np")


def copy_roformer_with_builtin_pre_tokenizer():
    Path("vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb")
    tokenizer = transformers.RoFormerTokenizerFast.from_pretrained(".")
    tokenizer.backend_tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    print(copy.deepcopy(tokenizer).tokenize("a b"), tokenizer.tokenize("a b"))


def print_saved_files():
    for name in "bert", "gpt2":
        tokenizer = transformers.AutoTokenizer.from_pretrained(str(TOKENIZER_DIRECTORY / name))
        tokenizer.add_special_tokens({"additional_special_tokens": ["<x>"]})
        tokenizer.save_pretrained(name)
        print(Path(name, "tokenizer_config.json").read_text())
        print({**json.loads(Path(name, "tokenizer.json").read_text()), "model": None})
        print_outcome(transformers.AutoTokenizer.from_pretrained(name), "a <x>  1")


def load_subclass_that_defines_encode_plus():
    class CustomTokenizer(BertTokenizerFast):
        def __init__(self, *args, **kwargs):
            print("constructed with", sorted(kwargs))
            super().__init__(*args, **kwargs)

        def encode_plus(self, text):
            return "overridden"

    directory = shutil.copytree(TOKENIZER_DIRECTORY / "bert", "copy")
    print(CustomTokenizer.from_pretrained(directory).encode_plus("a"))
