"""The tiny tokenizer directories that 4.57.6 saves, which the tests of every class share."""

import os

from .reference_version import LAST_V4, run_on_version

SAMPLE_FAMILIES = (
    *("bert-cased", "dpr", "splinter", "roberta", "opt", "deberta", "whisper-en", "smollm"),
    *("deepseek-coder", "r1-distill-qwen", "gpt_neox", "llama2-legacy", "llama2-noprefix"),
    *("mistral", "gemma", "t5", "mt5", "albert-cased", "xlm-roberta", "deberta-v3", "big_bird"),
    *("pegasus", "nllb", "xglm", "fnet", "bertweet"),
)


def build_class_directories(has_all_families=False):
    """Return the parent directory, and the special tokens and 4.57.6's results for each case."""
    if has_all_families and "OLD_RELEASE" in os.environ:
        return run_on_version(LAST_V4, "classes.reading.build_and_observe_with_old_forms")
    family_names = () if has_all_families else SAMPLE_FAMILIES
    return run_on_version(LAST_V4, "classes.reading.build_and_observe", *family_names)
