"""Calls and imports written for 4.x, on published tokenizers. It never imports the shim."""

import importlib

import transformers

from .observe import TEXTS, WHITESPACE_TEXTS, build_custom_tokenizers, download_hub_models
from .random_calls import to_plain_data

# The class that loads each published or custom tokenizer.
_CLASS_NAMES = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoTokenizer",
    "answerdotai/ModernBERT-base": "AutoTokenizer",
    "openai-community/gpt2": "AutoTokenizer",
    "google-bert/bert-base-uncased": "AutoTokenizer",
    "FacebookAI/roberta-base": "RobertaTokenizerFast",
    "FacebookAI/xlm-roberta-base": "AutoTokenizer",
    "facebook/bart-large-cnn": "BartTokenizerFast",
    "google/flan-t5-small": "AutoTokenizer",
    "sentence-transformers/all-mpnet-base-v2": "AutoTokenizer",
    "llama": "AutoTokenizer",
    "generic": "AutoTokenizer",
}
_IMPORTS = (
    ("tokenization_utils", "BatchEncoding"),
    ("tokenization_utils", "PaddingStrategy"),
    ("tokenization_utils", "PreTrainedTokenizerBase"),
    ("tokenization_utils", "Trie"),
    ("tokenization_utils", "TruncationStrategy"),
    ("tokenization_utils_fast", "convert_slow_tokenizer"),
    ("models.bert.tokenization_bert", "BasicTokenizer"),
    ("models.bert.tokenization_bert", "whitespace_tokenize"),
    ("models.bert.tokenization_bert_fast", "BertTokenizerFast"),
    ("models.electra.tokenization_electra", "ElectraTokenizer"),
    ("models.gpt2.tokenization_gpt2", "bytes_to_unicode"),
    ("models.gpt2.tokenization_gpt2", "get_pairs"),
    ("models.llama.tokenization_llama", "SPIECE_UNDERLINE"),
    ("models.xlm_roberta.tokenization_xlm_roberta_fast", "XLMRobertaTokenizerFast"),
)
_MASK_OPTIONS = {"return_token_type_ids": True, "return_attention_mask": True}


def observe_text_methods(tokenizer):
    first_length = len(tokenizer.encode(TEXTS[1], add_special_tokens=False))
    truncation = {"truncation": "only_second", "max_length": first_length + 8}
    padding = {"padding": "max_length", "max_length": 40} if tokenizer.pad_token else {}
    with tokenizer.as_target_tokenizer():
        target = tokenizer("a b", **_MASK_OPTIONS)
    results = {
        "single": tokenizer.encode_plus(TEXTS[1], **_MASK_OPTIONS, **padding),
        "pair": tokenizer.encode_plus(*TEXTS[1:3], True, False, **truncation, **_MASK_OPTIONS),
        "tensors": tokenizer.encode_plus("a", return_tensors="np", **_MASK_OPTIONS),
        "batch": tokenizer.batch_encode_plus(TEXTS[:3], **_MASK_OPTIONS, **padding),
        "pairs": tokenizer.batch_encode_plus([("a", "b"), ("c", "d")], **_MASK_OPTIONS),
        "target": target,
        "seq2seq": tokenizer.prepare_seq2seq_batch(
            ["a"], ["b c"], 9, padding=False, **_MASK_OPTIONS
        ),
        "cleanup": tokenizer.clean_up_tokenization("a , b ' c do n't . it 's ?"),
    }
    return to_plain_data(results)


def observe_string_list(tokenizer):
    """Two strings are a pair for a fast class, and two tokens for a slow one."""
    return to_plain_data(tokenizer.encode_plus(["a", "b"], **_MASK_OPTIONS))


def observe_id_methods(tokenizer):
    ids, pair_ids = (tokenizer.encode(text, add_special_tokens=False) for text in TEXTS[1:3])
    truncation = {"truncation": "only_second", "max_length": len(ids) + 8}
    overflow = {"truncation": True, "return_overflowing_tokens": True, "stride": 1, **_MASK_OPTIONS}
    results = [
        tokenizer.build_inputs_with_special_tokens([]),
        tokenizer.prepare_for_model(ids, pair_ids, **truncation, **_MASK_OPTIONS),
        tokenizer.prepare_for_model(ids, max_length=5, return_length=True, **_MASK_OPTIONS),
        tokenizer.prepare_for_model(ids, max_length=6, **overflow),
        tokenizer.prepare_for_model(ids, max_length=99, **overflow),
    ]
    for second_ids in None, pair_ids:
        results.append(tokenizer.build_inputs_with_special_tokens(ids, second_ids))
        results.append(tokenizer.create_token_type_ids_from_sequences(ids, second_ids))
        results.append(tokenizer.truncate_sequences(ids, second_ids, 3))
    return to_plain_data(results)


def observe_special_tokens(tokenizer):
    """Read the restored attributes, and then add a special token."""
    additional = zip(tokenizer.additional_special_tokens, tokenizer.additional_special_tokens_ids)
    results = {
        "sanitized": [tokenizer.sanitize_special_tokens() >= 0, len(tokenizer)],
        "additional": sorted(additional),
        "extended": sorted(map(str, tokenizer.all_special_tokens_extended)),
        "map": sorted(tokenizer.special_tokens_map_extended),
        "added count": tokenizer.add_special_tokens(
            {"additional_special_tokens": ["<new>"]}, replace_additional_special_tokens=False
        ),
        "after adding": sorted(tokenizer.additional_special_tokens),
    }
    return to_plain_data(results)


def observe_imports():
    imported = {
        name: getattr(importlib.import_module(f"transformers.{module_name}"), name)
        for module_name, name in _IMPORTS
    }
    basic_tokenizer = imported["BasicTokenizer"]()
    results = {
        "bytes": imported["bytes_to_unicode"](),
        "pairs": sorted(imported["get_pairs"](("a", "b", "c"))),
        "basic": [basic_tokenizer.tokenize(text) for text in (*TEXTS, *WHITESPACE_TEXTS)],
        "words": imported["whitespace_tokenize"](" a  b "),
        "underline": imported["SPIECE_UNDERLINE"],
        "padding": [strategy.value for strategy in imported["PaddingStrategy"]],
        "fast": imported["BertTokenizerFast"] is transformers.BertTokenizerFast,
    }
    return to_plain_data(results)


def _observe_methods(tokenizer):
    return {
        "text": observe_text_methods(tokenizer),
        "string list": observe_string_list(tokenizer),
        "ids": observe_id_methods(tokenizer),
        "special tokens": observe_special_tokens(tokenizer),
    }


def collect_v4_results(output_directory):
    directories = download_hub_models()
    directories.update((name, path) for name, path, _ in build_custom_tokenizers(output_directory))
    cases = {}
    for name, class_name in _CLASS_NAMES.items():
        directory = str(directories[name])
        tokenizer = getattr(transformers, class_name).from_pretrained(directory)
        cases[name] = directory, class_name, _observe_methods(tokenizer)
    return {
        "cases": cases,
        "slow": _observe_methods(transformers.ByT5Tokenizer()),
        "imports": observe_imports(),
    }
