"""Inputs and helpers for the programs. This module must not import the shim."""

import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path

import transformers
from packaging.version import Version

TOKENIZER_DIRECTORY = Path(__file__).parents[3] / ".tokenizers"
SKIP_MESSAGE = "needs another transformers version"
TEXT = "one two three four five six seven eight nine ten"
TRUNCATION_KWARGS = {"truncation": True, "max_length": 8}

BertTokenizerFast = transformers.BertTokenizerFast


def load_bert(tokenizer_class=BertTokenizerFast, **kwargs):
    return tokenizer_class.from_pretrained(str(TOKENIZER_DIRECTORY / "bert"), **kwargs)


def load_gpt2():
    return transformers.GPT2TokenizerFast.from_pretrained(str(TOKENIZER_DIRECTORY / "gpt2"))


def make_features():
    return [{"input_ids": [5, 6, 7]}, {"input_ids": [8]}]


def require_version(min_version="0", max_version_exclusive="999"):
    """Exit with `SKIP_MESSAGE` if the installed transformers is outside the version range."""
    version = Version(transformers.__version__)
    if not Version(min_version) <= version < Version(max_version_exclusive):
        print(SKIP_MESSAGE, flush=True)
        os._exit(0)


def print_outcome(function, *args, **kwargs):
    """Call `function`, and print its result with any dtypes, or its error, and its warnings."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        try:
            result = function(*args, **kwargs)
            if isinstance(result, Mapping):
                result = {
                    key: (value, getattr(value, "dtype", "")) for key, value in result.items()
                }
            print(result)
        except Exception as error:
            print(type(error).__name__, error)
    print([str(warning.message) for warning in caught_warnings])
    sys.stdout.flush()
