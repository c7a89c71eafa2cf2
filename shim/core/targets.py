"""Builds the targets that several patches share."""

from __future__ import annotations

from .call import Hook, Predicate
from .patch import Action, Target

BASE_MODULE = "transformers.tokenization_utils_base"
COLLATOR_MODULE = "transformers.data.data_collator"
FEATURE_EXTRACTION_MODULE = "transformers.feature_extraction_utils"
FAST_MODULE_V4 = "transformers.tokenization_utils_fast"
FAST_MODULE_V5 = "transformers.tokenization_utils_tokenizers"
TOKEN_COLLATOR = "DataCollatorForTokenClassification"


def qualify_names(module: str, names: tuple[str, ...], class_name: str = "") -> tuple[str, ...]:
    """Return the names of functions or methods in the format of `Patch.reimplements`."""
    prefix = f"{module}:{class_name}." if class_name else f"{module}:"
    return tuple(prefix + name for name in names)


def add_predicate(skip_if: Predicate, *targets: Target) -> tuple[Target, ...]:
    """Return `targets`, each with the predicate `skip_if`."""
    return tuple(target._replace(skip_if=skip_if) for target in targets)


def target_tokenizer(
    method: str,
    hook: Action,
    first_parameter: str | None = None,
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
    skip_if: Predicate | None = None,
) -> Target:
    """Target a method of `PreTrainedTokenizerBase`."""
    path = f"PreTrainedTokenizerBase.{method}"
    versions = min_version, max_version_exclusive
    return Target(BASE_MODULE, path, hook, first_parameter, *versions, skip_if)


def target_fast_tokenizer(
    method: str, hook: Action, min_version: str | None = None
) -> tuple[Target, Target]:
    """Target a method of `PreTrainedTokenizerFast`, which 5.0 renamed to `TokenizersBackend`."""
    v4_target = Target(FAST_MODULE_V4, f"PreTrainedTokenizerFast.{method}", hook)
    return (
        v4_target._replace(min_version=min_version, max_version_exclusive="5.0.0"),
        Target(FAST_MODULE_V5, f"TokenizersBackend.{method}", hook, min_version="5.0.0"),
    )


def target_models(
    models: tuple[str, ...],
    method: str,
    hook: Hook,
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
) -> tuple[Target, ...]:
    """Target a method in each tokenizer class of `models` that defines it."""
    modules = (f"transformers.models.{model}.tokenization_{model}*" for model in models)
    path, versions = f"*Tokenizer*.{method}", (min_version, max_version_exclusive)
    return tuple(Target(module, path, hook, None, *versions) for module in modules)


def target_constructors(hook: Hook) -> tuple[Target, Target]:
    """Target `TokenizersBackend.__init__`, and the constructor of each model's tokenizer."""
    return (
        Target(FAST_MODULE_V5, "TokenizersBackend.__init__", hook),
        Target("transformers.models.*.tokenization_*", "*Tokenizer*.__init__", hook),
    )


def target_pad(
    hook: Hook, min_version: str = "3.0.0", max_version_exclusive: str | None = None
) -> tuple[Target, ...]:
    """Target `PreTrainedTokenizerBase.pad`, followed by upstream's overrides of it."""
    targets = (
        target_tokenizer("pad", hook),
        *target_models(("luke", "mluke"), "pad", hook),
        Target("transformers.tokenization_mistral_common*", "Mistral*.pad", hook),
    )
    versions = min_version, max_version_exclusive
    return tuple(
        Target(target.module, target.path, hook, "encoded_inputs", *versions) for target in targets
    )


def target_audio_pad(hook: Hook) -> Target:
    module = "transformers.feature_extraction_sequence_utils"
    return Target(module, "SequenceFeatureExtractor.pad", hook, "processed_features")


def target_tensor_conversion(
    hook: Hook, min_version: str = "3.0.0", max_version_exclusive: str | None = None
) -> tuple[Target, Target]:
    """Target `convert_to_tensors` of `BatchEncoding`, followed by that of `BatchFeature`."""
    fields = hook, "tensor_type", min_version, max_version_exclusive
    return (
        Target(BASE_MODULE, "BatchEncoding.convert_to_tensors", *fields),
        Target(FEATURE_EXTRACTION_MODULE, "BatchFeature.convert_to_tensors", *fields),
    )


def target_task_collators(hook: Hook) -> tuple[Target, ...]:
    """Target the collator methods that read features, so that overrides get unchanged input."""
    methods = "torch_call", "numpy_call", "__call__"
    return tuple(Target(COLLATOR_MODULE, f"DataCollatorFor*.{method}", hook) for method in methods)


def target_default_collator(
    hook: Hook, min_version: str | None = None, max_version_exclusive: str | None = None
) -> tuple[Target, ...]:
    """Target the functions behind `default_data_collator`, which a program may already hold."""
    names = "torch_default_data_collator", "numpy_default_data_collator"
    versions = min_version, max_version_exclusive
    return tuple(Target(COLLATOR_MODULE, name, hook, "features", *versions) for name in names)


def target_collate_batch(hook: Hook) -> tuple[Target, ...]:
    """Target the functions with which the language-model collators pad bare lists of ids."""
    names = "_torch_collate_batch", "_numpy_collate_batch"
    return tuple(Target(COLLATOR_MODULE, name, hook, "examples") for name in names)


def target_flattening_collator(
    hook: Hook, min_version: str = "4.44.0", max_version_exclusive: str | None = None
) -> Target:
    path = "DataCollatorWithFlattening.__call__"
    return Target(COLLATOR_MODULE, path, hook, "features", min_version, max_version_exclusive)


def target_processors(hook: Hook) -> tuple[Target, ...]:
    modules = "transformers.processing_util*", "transformers.models.*.processing_*"
    return tuple(Target(module, "*Processor*.__call__", hook) for module in modules)
