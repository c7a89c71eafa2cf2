"""The names that 5.0 moved or renamed, with their old and new locations.

Module names omit the prefix "transformers.", and "" is the package itself. A class is listed only
if 5.x has an equivalent for it. One that 5.x merged into another model's class or into the generic
class, such as `MT5Tokenizer` or `BloomTokenizerFast`, is not: `isinstance` would then be true for
other models' tokenizers.
"""

from __future__ import annotations

from typing import Callable, NamedTuple

from . import replacements


class MovedName(NamedTuple):
    """An attribute that `old_modules` had in 4.x."""

    name: str
    old_modules: tuple[str, ...]
    new_module: str = ""
    new_names: tuple[str, ...] = ()  # The first that exists is used. The default is `name`.
    replacement: Callable[..., object] | None = None  # For a function that 5.x does not have.


def _get_tokenizer_modules(models: tuple[str, ...], suffix: str = "") -> tuple[str, ...]:
    return tuple(f"models.{model}.tokenization_{model}{suffix}" for model in models)


def _create_fast_constant_row(name: str, model: str) -> MovedName:
    (new_module,) = _get_tokenizer_modules((model,))
    return MovedName(name, (f"{new_module}_fast",), new_module)


def _create_feature_extractor_row(model: str, prefix: str) -> MovedName:
    """Return the row for an image processor's deprecated name.

    From 5.4, the class with the behaviour of 4.x has the suffix "Pil".
    """
    old_modules = "", f"models.{model}", f"models.{model}.feature_extraction_{model}"
    new_names = f"{prefix}ImageProcessorPil", f"{prefix}ImageProcessor"
    return MovedName(f"{prefix}FeatureExtractor", old_modules, new_names=new_names)


_BYTE_LEVEL_MODELS = (
    "bart",
    "blenderbot",
    "clip",
    "codegen",
    "deberta",
    "gpt2",
    "layoutlmv3",
    "markuplm",
    "qwen2",
    "roberta",
    "whisper",
)
_WORDPIECE_MODELS = (
    "bert",
    "convbert",
    "distilbert",
    "funnel",
    "layoutlmv2",
    "mobilebert",
    "mpnet",
    "roformer",
    "squeezebert",
)
_SENTENCEPIECE_MODELS = (
    "albert",
    "fnet",
    "gemma",
    "layoutxlm",
    "llama",
    "mbart",
    "mbart50",
    "nllb",
    "pegasus",
    "seamless_m4t",
    "t5",
    "udop",
    "xglm",
    "xlm_roberta",
)
# The models that had a module for their fast tokenizer, and whose classes 5.x still has.
_FAST_TOKENIZER_MODELS = (
    *_BYTE_LEVEL_MODELS,
    *_WORDPIECE_MODELS,
    *_SENTENCEPIECE_MODELS,
    "barthez",
    "big_bird",
    "blenderbot_small",
    "camembert",
    "code_llama",
    "cohere",
    "deberta_v2",
    "dpr",
    "electra",
    "gpt_neox",
    "herbert",
    "layoutlm",
    "led",
    "longformer",
    "lxmert",
    "mvp",
    "nougat",
    "openai",
    "reformer",
    "rembert",
    "splinter",
    "xlnet",
)
TOKENIZER_MODULES = (
    *_get_tokenizer_modules(_FAST_TOKENIZER_MODELS),
    *_get_tokenizer_modules(_FAST_TOKENIZER_MODELS, "_fast"),
)
# The constants of a `tokenization_*_fast` module that the model's 5.x module has with equal values.
_FAST_MODULE_CONSTANTS = {
    "FAIRSEQ_LANGUAGE_CODES": ("mbart", "mbart50", "nllb"),
    "VOCAB_FILES_NAMES": (
        "albert",
        "barthez",
        "bert",
        "big_bird",
        "blenderbot",
        "blenderbot_small",
        "camembert",
        "clip",
        "code_llama",
        "deberta",
        "deberta_v2",
        "distilbert",
        "dpr",
        "gpt_neox",
        "layoutlmv2",
        "layoutlmv3",
        "layoutxlm",
        "llama",
        "markuplm",
        "mbart",
        "mbart50",
        "mpnet",
        "nllb",
        "openai",
        "pegasus",
        "qwen2",
        "rembert",
        "roberta",
        "roformer",
        "seamless_m4t",
        "splinter",
        "t5",
        "udop",
        "whisper",
        "xlm_roberta",
        "xlnet",
    ),
}

# 5.x keeps these modules as aliases. Up to 5.20, importing a processor creates new aliases, which
# look names up in `ALIASED_MODULES`.
ALIAS_MODULES = "tokenization_utils", "tokenization_utils_fast"
ALIASED_MODULES = "tokenization_utils_sentencepiece", "tokenization_utils_tokenizers"

_TOKENIZATION_MODULES = (*ALIAS_MODULES, *ALIASED_MODULES)
_BYTE_LEVEL_MODULES = _get_tokenizer_modules(_BYTE_LEVEL_MODELS)
_WORDPIECE_MODULES = _get_tokenizer_modules(_WORDPIECE_MODELS)
_IMPORT_UTILS_MODULES = "utils", "utils.import_utils"
_FILE_UTILS_MODULES = (*_IMPORT_UTILS_MODULES, "file_utils")
_HUB_MODULES = "utils", "utils.hub", "file_utils"

_WORDPIECE_NAMES = "BasicTokenizer", "WordpieceTokenizer", "load_vocab", "whitespace_tokenize"
_BASE_MODULE_NAMES = (
    "BatchEncoding",
    "PreTrainedTokenizerBase",
    "PaddingStrategy",
    "TruncationStrategy",
    "TensorType",
    "TextInput",
    "TextInputPair",
    "PreTokenizedInput",
    "PreTokenizedInputPair",
    "EncodedInput",
    "EncodedInputPair",
    "ENCODE_KWARGS_DOCSTRING",
    "ENCODE_PLUS_ADDITIONAL_KWARGS_DOCSTRING",
    "ADDED_TOKENS_FILE",
    "SPECIAL_TOKENS_MAP_FILE",
    "TOKENIZER_CONFIG_FILE",
)
_SLOW_MODULE_NAMES = (
    "Trie",
    "ExtensionsTrie",
    "PreTrainedTokenizer",
    "_insert_one_token_to_ordered_list",
    "_is_control",
    "_is_end_of_word",
    "_is_punctuation",
    "_is_start_of_word",
    "_is_whitespace",
)
_IMAGE_CLASS_PREFIXES = {
    "beit": "Beit",
    "chinese_clip": "ChineseCLIP",
    "clip": "CLIP",
    "conditional_detr": "ConditionalDetr",
    "convnext": "ConvNext",
    "deformable_detr": "DeformableDetr",
    "deit": "DeiT",
    "detr": "Detr",
    "donut": "Donut",
    "dpt": "DPT",
    "flava": "Flava",
    "glpn": "GLPN",
    "imagegpt": "ImageGPT",
    "layoutlmv2": "LayoutLMv2",
    "layoutlmv3": "LayoutLMv3",
    "levit": "Levit",
    "maskformer": "MaskFormer",
    "mobilenet_v1": "MobileNetV1",
    "mobilenet_v2": "MobileNetV2",
    "mobilevit": "MobileViT",
    "owlvit": "OwlViT",
    "perceiver": "Perceiver",
    "poolformer": "PoolFormer",
    "segformer": "Segformer",
    "videomae": "VideoMAE",
    "vilt": "Vilt",
    "vit": "ViT",
    "yolos": "Yolos",
}
# Every torch version that 5.x supports has the features that these functions tested for.
_TORCH_FEATURE_TESTS = {
    "is_torch_compile_available": _IMPORT_UTILS_MODULES,
    "is_torch_fx_available": _FILE_UTILS_MODULES,
    "is_torch_sdpa_available": _IMPORT_UTILS_MODULES,
    "is_torchdynamo_available": _FILE_UTILS_MODULES,
}

MOVED_NAMES = (
    MovedName("bytes_to_unicode", _BYTE_LEVEL_MODULES, "convert_slow_tokenizer"),
    MovedName("get_pairs", _BYTE_LEVEL_MODULES, "models.clvp.tokenization_clvp"),
    *(
        MovedName(name, _WORDPIECE_MODULES, "models.bert.tokenization_bert_legacy")
        for name in _WORDPIECE_NAMES
    ),
    MovedName("SPIECE_UNDERLINE", _get_tokenizer_modules(_SENTENCEPIECE_MODELS), "utils"),
    *(
        _create_fast_constant_row(name, model)
        for name, models in _FAST_MODULE_CONSTANTS.items()
        for model in models
    ),
    *(
        MovedName(name, _TOKENIZATION_MODULES, "tokenization_utils_base")
        for name in _BASE_MODULE_NAMES
    ),
    *(MovedName(name, _TOKENIZATION_MODULES, "tokenization_python") for name in _SLOW_MODULE_NAMES),
    MovedName("convert_slow_tokenizer", _TOKENIZATION_MODULES, "convert_slow_tokenizer"),
    MovedName(
        "MistralCommonTokenizer",
        ("", "tokenization_mistral_common"),
        new_names=("MistralCommonBackend",),
    ),
    MovedName(
        "AutoModelForVision2Seq",
        ("", "models.auto", "models.auto.modeling_auto"),
        new_names=("AutoModelForImageTextToText",),
    ),
    MovedName(
        "EvaluationStrategy",
        ("trainer_utils", "training_args"),
        "trainer_utils",
        ("IntervalStrategy",),
    ),
    MovedName(
        "default_logdir", ("training_args",), replacement=replacements.get_default_log_directory
    ),
    MovedName(
        "is_tf_available",
        ("", *_FILE_UTILS_MODULES, "trainer_utils"),
        replacement=replacements.is_framework_available,
    ),
    MovedName(
        "is_flax_available",
        ("", *_FILE_UTILS_MODULES),
        replacement=replacements.is_framework_available,
    ),
    MovedName(
        "is_safetensors_available",
        ("", *_IMPORT_UTILS_MODULES),
        replacement=replacements.is_safetensors_available,
    ),
    *(
        MovedName(name, ("utils", "utils.generic"), replacement=replacements.is_framework_tensor)
        for name in ("is_jax_tensor", "is_tf_tensor")
    ),
    MovedName("is_ftfy_available", _FILE_UTILS_MODULES, replacement=replacements.is_ftfy_available),
    MovedName("is_remote_url", _HUB_MODULES, replacement=replacements.is_remote_url),
    MovedName("is_offline_mode", _HUB_MODULES, "tokenization_utils_base"),
    *(
        MovedName(name, modules, "utils", ("is_torch_available",))
        for name, modules in _TORCH_FEATURE_TESTS.items()
    ),
    *(
        _create_feature_extractor_row(model, prefix)
        for model, prefix in _IMAGE_CLASS_PREFIXES.items()
    ),
)
