"""Replacements for well-known names and keywords that transformers has removed.

The tables contain no versions: the installed transformers determines whether a name is missing.
"""

from __future__ import annotations

import re
from typing import Iterable

from . import installed_source
from .symbols import Attribute, Instance, Module, Usage

_USE_DATASETS = "Use the `datasets` library."
_USE_NEWER_CACHE = "Use `DynamicCache` or `StaticCache`."
_USE_GENERATE = "Use the model's `generate`, or the `text-generation` pipeline."
_USE_HUB_CACHE = "Use `huggingface_hub.constants.HF_HUB_CACHE`."
_USE_HUB_DOWNLOAD = "Use `huggingface_hub.hf_hub_download`."
_USE_ONNX_EXPORTER = "Export with the `optimum-onnx` package, or with `torch.onnx.export`."
_USE_PYTORCH = "Use the PyTorch class: transformers no longer supports TensorFlow or Flax."
_USE_QUANTIZATION_CONFIG = "Use `quantization_config=BitsAndBytesConfig({}=True)`."
_USE_HUB_MODEL_ID = "Use `hub_model_id`."
_REMOVE_ARGUMENT = "Remove it."
_TENSORFLOW_OR_FLAX_CLASS = re.compile(r"(TF|Flax)[A-Z]")

MODULE_REPLACEMENTS = {
    "transformers.convert_graph_to_onnx": _USE_ONNX_EXPORTER,
    "transformers.data.datasets": _USE_DATASETS,
    "transformers.deepspeed": "Use `transformers.integrations.deepspeed`.",
    "transformers.generation_utils": "Use `transformers.generation`.",
    "transformers.onnx": _USE_ONNX_EXPORTER,
}

NAME_REPLACEMENTS = {
    "AdamW": "Use `torch.optim.AdamW`, with `eps=1e-6, weight_decay=0.0` for the same defaults.",
    "AutoModelWithLMHead": (
        "Use `AutoModelForCausalLM`, `AutoModelForMaskedLM` or `AutoModelForSeq2SeqLM`."
    ),
    "BeamSearchScorer": "Use `generate(num_beams=...)`.",
    "BloomTokenizerFast": "Use `AutoTokenizer`.",
    "DataCollatorForSOP": "Write a collator for sentence order prediction.",
    "DataCollatorForWholeWordMask": "Use `DataCollatorForLanguageModeling(whole_word_mask=True)`.",
    "HybridCache": _USE_NEWER_CACHE,
    "LineByLineTextDataset": _USE_DATASETS,
    "PYTORCH_PRETRAINED_BERT_CACHE": _USE_HUB_CACHE,
    "PYTORCH_TRANSFORMERS_CACHE": _USE_HUB_CACHE,
    "SequenceSummary": "Use the copy in the model's module, such as `XLNetSequenceSummary`.",
    "SinkCache": _USE_NEWER_CACHE,
    "SlidingWindowCache": _USE_NEWER_CACHE,
    "SpecialTokensMixin": "Use `PreTrainedTokenizerBase`.",
    "SummarizationPipeline": _USE_GENERATE,
    "TRANSFORMERS_CACHE": _USE_HUB_CACHE,
    "Text2TextGenerationPipeline": _USE_GENERATE,
    "TextDataset": _USE_DATASETS,
    "TranslationPipeline": _USE_GENERATE,
    "Wav2Vec2Tokenizer": "Use `Wav2Vec2Processor`.",
    "cached_path": _USE_HUB_DOWNLOAD,
    "download_url": _USE_HUB_DOWNLOAD,
    "is_torch_tpu_available": "Use `is_torch_xla_available`.",
    "send_example_telemetry": "Remove the import and the call, which only sent usage statistics.",
    "top_k_top_p_filtering": "Use `TopKLogitsWarper` and `TopPLogitsWarper`.",
}

# The outer keys are classes. An inner key is an attribute or a keyword of the constructor, or has
# the form "method(keyword)".
MEMBER_REPLACEMENTS = {
    "DynamicCache": {
        "from_legacy_cache": "Pass the tuples to the constructor: `DynamicCache(past_key_values)`.",
        "get_usable_length": "Use `get_seq_length`.",
        "key_cache": "Use `layers[index].keys`.",
        "seen_tokens": "Use `get_seq_length()`.",
        "to_legacy_cache": "Use `[(layer.keys, layer.values) for layer in cache.layers]`.",
        "value_cache": "Use `layers[index].values`.",
    },
    "PreTrainedModel": {
        "from_pretrained(load_in_4bit)": _USE_QUANTIZATION_CONFIG.format("load_in_4bit"),
        "from_pretrained(load_in_8bit)": _USE_QUANTIZATION_CONFIG.format("load_in_8bit"),
        "from_pretrained(resume_download)": _REMOVE_ARGUMENT,
        "from_pretrained(use_auth_token)": "Use `token`.",
        "from_pretrained(use_flash_attention_2)": 'Use `attn_implementation="flash_attention_2"`.',
        "get_extended_attention_mask": "Use the functions of `transformers.masking_utils`.",
        "get_head_mask": "Remove `head_mask`, which the models no longer support.",
        "invert_attention_mask": "Use the functions of `transformers.masking_utils`.",
    },
    "PreTrainedTokenizerBase": {
        "add_special_tokens(replace_additional_special_tokens)": (
            "Use `replace_extra_special_tokens`."
        ),
        "additional_special_tokens": "Use `extra_special_tokens`.",
        "additional_special_tokens_ids": "Use `convert_tokens_to_ids(extra_special_tokens)`.",
        "as_target_tokenizer": "Use `tokenizer(text_target=...)`.",
        "batch_encode_plus": "Call the tokenizer: `tokenizer(texts)`.",
        "encode_plus": "Call the tokenizer: `tokenizer(text)`.",
        "prepare_seq2seq_batch": "Use `tokenizer(texts, text_target=...)`.",
    },
    "Trainer": {"tokenizer": "Use `processing_class`."},
    "TrainingArguments": {
        "adafactor": 'Use `optim="adafactor"`.',
        "dispatch_batches": 'Use `accelerator_config={"dispatch_batches": ...}`.',
        "evaluation_strategy": "Use `eval_strategy`.",
        "fp16_backend": _REMOVE_ARGUMENT,
        "fp16_opt_level": _REMOVE_ARGUMENT,
        "group_by_length": 'Use `train_sampling_strategy="group_by_length"`.',
        "half_precision_backend": _REMOVE_ARGUMENT,
        "include_inputs_for_metrics": 'Use `include_for_metrics=["inputs"]`.',
        "include_tokens_per_second": "Use `include_num_input_tokens_seen`.",
        "logging_dir": "Set the environment variable `TENSORBOARD_LOGGING_DIR`.",
        "no_cuda": "Use `use_cpu`.",
        "overwrite_output_dir": "Remove it: `Trainer` writes to an existing directory regardless.",
        "per_gpu_eval_batch_size": "Use `per_device_eval_batch_size`.",
        "per_gpu_train_batch_size": "Use `per_device_train_batch_size`.",
        "push_to_hub_model_id": _USE_HUB_MODEL_ID,
        "push_to_hub_organization": _USE_HUB_MODEL_ID,
        "push_to_hub_token": "Use `hub_token`.",
        "save_safetensors": "Remove it: checkpoints always use safetensors.",
        "split_batches": 'Use `accelerator_config={"split_batches": ...}`.',
        "torchdynamo": "Use `torch_compile_backend`.",
        "use_mps_device": "Remove it: the MPS device is used if it is available.",
        "warmup_ratio": "Use `warmup_steps`, which takes a float below 1 as a ratio.",
    },
}


def find_module_replacement(module_name: str) -> str | None:
    """Return the listed replacement for a module, or the module's new location."""
    listed_replacement = _find_listed_module_replacement(module_name)
    if listed_replacement:
        return listed_replacement
    moved_name = installed_source.find_moved_module(module_name)
    return moved_name and f"Use `{moved_name}`."


def find_name_replacement(name: str) -> str | None:
    """Return the listed replacement for a module's attribute, or the module that now defines it."""
    module_name = name not in NAME_REPLACEMENTS and installed_source.find_defining_module(name)
    return (
        f"`{module_name}` defines this name."
        if module_name
        else _find_listed_name_replacement(name)
    )


def find_member_replacement(
    class_names: Iterable[str], member_name: str, keyword: str | None = None
) -> str | None:
    """Return the replacement for an attribute, or for `keyword` of the method `member_name`."""
    if keyword:
        member_name = keyword if member_name == "__init__" else f"{member_name}({keyword})"
    replacements = (MEMBER_REPLACEMENTS.get(name, {}).get(member_name) for name in class_names)
    return next(filter(None, replacements), None)


def find_listed_replacement(usage: Usage) -> str | None:
    """Return the replacement for `usage` from the tables alone, without importing transformers."""
    symbol = usage.symbol
    if not isinstance(symbol, Attribute):
        return _find_listed_module_replacement(usage.name)
    if isinstance(symbol.owner, Module):
        return _find_listed_name_replacement(symbol.name)
    cls = symbol.owner.cls if isinstance(symbol.owner, Instance) else symbol.owner
    return find_member_replacement([getattr(cls, "name", "")], symbol.name, usage.keyword)


def _find_listed_module_replacement(module_name: str) -> str | None:
    for removed_name, replacement in MODULE_REPLACEMENTS.items():
        if f"{module_name}.".startswith(f"{removed_name}."):
            return replacement
    return None


def _find_listed_name_replacement(name: str) -> str | None:
    return _USE_PYTORCH if _TENSORFLOW_OR_FLAX_CLASS.match(name) else NAME_REPLACEMENTS.get(name)
