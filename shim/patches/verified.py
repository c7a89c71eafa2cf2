"""The upstream functions behind the fast paths, in the newest verified release.

Written by `python -m tests.refresh_fingerprints`.
"""

# fmt: off
# ruff: noqa: E501
AST_HASHES = {
    "transformers.data.data_collator:DataCollatorForLanguageModeling.numpy_mask_tokens": "8318ddf75fcca63e",
    "transformers.data.data_collator:DataCollatorForLanguageModeling.torch_mask_tokens": "7d92bd095fbbd0f5",
    "transformers.data.data_collator:DataCollatorForSeq2Seq.__call__": "fed13c802ff40774",
    "transformers.data.data_collator:DataCollatorForTokenClassification.numpy_call": "d440de0e236e9921",
    "transformers.data.data_collator:DataCollatorForTokenClassification.torch_call": "748b4919ed0e5c47",
    "transformers.data.data_collator:DataCollatorWithFlattening.__call__": "2c2f9f01088e9882",
    "transformers.data.data_collator:_numpy_collate_batch": "2096dc087a601a35",
    "transformers.data.data_collator:_torch_collate_batch": "0ed69d090ab403b6",
    "transformers.data.data_collator:numpy_default_data_collator": "bcfb30fb6ffe56d4",
    "transformers.data.data_collator:torch_default_data_collator": "25b35c4cf556b391",
    "transformers.tokenization_utils_base:BatchEncoding.__init__": "5a5d4b47c8ba3335",
    "transformers.tokenization_utils_base:BatchEncoding.convert_to_tensors": "da54736a3c1602d4",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase.__call__": "8e0387bf2330fab5",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase._eventual_warn_about_too_long_sequence": "bc81cfe2fa5d38ac",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase._get_padding_truncation_strategies": "5c95679e6aca9f57",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase._pad": "494742174e6bdebc",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase.encode": "79ade2f376761e32",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase.get_special_tokens_mask": "70635a64d67805dc",
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase.pad": "6ffe3b113e48ec44",
    "transformers.tokenization_utils_tokenizers:TokenizersBackend._convert_encoding": "44de267677f7c45a",
    "transformers.tokenization_utils_tokenizers:TokenizersBackend._encode_plus": "ce2d285b133412e8",
    "transformers.tokenization_utils_tokenizers:TokenizersBackend.set_truncation_and_padding": "978bad37705105a5",
    "transformers.tokenization_utils_tokenizers:TokenizersBackend.tokenize": "8247a17db523e430",
    "transformers.utils.generic:to_py_obj": "2de04c22f383c5c0",
}
