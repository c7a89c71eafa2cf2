"""Helpers for the tests and benchmarks. They work on every transformers version in the matrix."""

import contextlib
import logging
import os
import subprocess
import sys
import textwrap
import urllib.request
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from packaging.version import Version
from tensordict import TensorDict

import shim
from shim.cli.check import samples

ROOT = Path(__file__).parent.parent
TRANSFORMERS_VERSION = Version(transformers.__version__)
SUBPROCESS_TIMEOUT_SECONDS = 300

_BPE_FILES = ("vocab.json", "merges.txt")
# For each short name: the Hub repository, the class name's prefix, and the vocabulary files.
_REAL_TOKENIZERS = {
    "bert": ("google-bert/bert-base-uncased", "Bert", ("vocab.txt",)),
    "gpt2": ("openai-community/gpt2", "GPT2", _BPE_FILES),
    "roberta": ("FacebookAI/roberta-base", "Roberta", _BPE_FILES),
    "t5": ("google/flan-t5-small", "T5", ("spiece.model",)),
    "xlmr": ("FacebookAI/xlm-roberta-base", "XLMRoberta", ("sentencepiece.bpe.model",)),
}


def is_version_in_range(min_version="0", max_version_exclusive="999"):
    return Version(min_version) <= TRANSFORMERS_VERSION < Version(max_version_exclusive)


def requires_version(min_version="0", max_version_exclusive="999"):
    is_supported = is_version_in_range(min_version, max_version_exclusive)
    return pytest.mark.skipif(not is_supported, reason="needs another transformers version")


def download_tokenizer(name):
    """Download a real tokenizer once, to a directory that every transformers version can load."""
    repository, _, vocabulary_files = _REAL_TOKENIZERS[name]
    directory = ROOT / ".tokenizers" / name
    directory.mkdir(parents=True, exist_ok=True)
    for file_name in ("config.json", "tokenizer_config.json", "tokenizer.json", *vocabulary_files):
        if not (directory / file_name).exists():
            # Parallel test processes must never read a partly written file.
            temporary_path = directory / f"{file_name}.{os.getpid()}"
            url = f"https://huggingface.co/{repository}/resolve/main/{file_name}"
            urllib.request.urlretrieve(url, temporary_path)
            temporary_path.replace(directory / file_name)
    return str(directory)


def load_tokenizer(name, **kwargs):
    _, class_prefix, _ = _REAL_TOKENIZERS[name]
    tokenizer_class = getattr(transformers, f"{class_prefix}TokenizerFast")
    return tokenizer_class.from_pretrained(download_tokenizer(name), **kwargs)


def load_slow_bert():
    """Load BERT's slow tokenizer, which 5.0 renamed to `BertTokenizerLegacy`."""
    if is_version_in_range("5"):
        from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy as Bert
    else:
        Bert = transformers.BertTokenizer
    return Bert(os.path.join(download_tokenizer("bert"), "vocab.txt"))


def load_luke(entity_directory, class_name="LukeTokenizer"):
    entity_file = Path(entity_directory, "entities.json")
    entity_file.write_text('{"[PAD]": 0, "[UNK]": 1, "[MASK]": 2, "[MASK2]": 3}')
    directory = download_tokenizer("roberta" if class_name == "LukeTokenizer" else "xlmr")
    tokenizer_class = getattr(transformers, class_name)
    return tokenizer_class.from_pretrained(directory, entity_vocab_file=str(entity_file))


def make_tensordict(ids, **extra_fields):
    input_ids = torch.tensor(ids, dtype=torch.int64)
    fields = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids), **extra_fields}
    return TensorDict(fields, batch_size=[])


def wrap_backend(backend, **kwargs):
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **kwargs)


def make_custom_backend():
    backend = samples.make_word_level_backend()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(samples.SplitOnDashes())
    return backend


@contextlib.contextmanager
def only_patches(*names):
    """Enable only the named patches inside the `with` block."""
    enabled_names = [patch.name for patch in shim.status() if patch.state != "switched off"]
    shim.only(*names)
    try:
        yield
    finally:
        shim.only(*enabled_names)


def patches_disabled():
    """Restore upstream's own functions inside the `with` block."""
    return only_patches()


def get_patch_state(name):
    return next(patch.state for patch in shim.status() if patch.name == name)


@contextlib.contextmanager
def count_patch_calls():
    """Yield a dict that, after the block, maps each patch that acted to its call count."""
    initial_counts = {patch.name: patch.calls for patch in shim.status()}
    call_counts = {}
    yield call_counts
    for patch in shim.status():
        if patch.calls > initial_counts[patch.name]:
            call_counts[patch.name] = patch.calls - initial_counts[patch.name]


def describe_value(value):
    """Return the types, dtypes, shapes, key order and values of a result, comparable with `==`."""
    if isinstance(value, torch.Tensor):
        return "pt", str(value.dtype), tuple(value.shape), str(value.device), repr(value.tolist())
    if isinstance(value, np.ndarray):
        return "np", str(value.dtype), value.shape, describe_value(value.tolist())
    if isinstance(value, Mapping):
        return type(value).__name__, [(key, describe_value(item)) for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return type(value).__name__, [describe_value(item) for item in value]
    return type(value).__name__, repr(value)


def capture_outcome(function, *args, **kwargs):
    """Call `function`, and return its result or error, its warnings and its log messages."""
    log_messages = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: log_messages.append(record.getMessage())
    logging.getLogger("transformers").addHandler(handler)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        try:
            result = "returned", describe_value(function(*args, **kwargs))
        except BaseException as error:  # A Rust panic is not an `Exception`.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            result = "raised", type(error).__name__, str(error)
        finally:
            logging.getLogger("transformers").removeHandler(handler)
    warning_details = [(warning.category, str(warning.message)) for warning in caught_warnings]
    return result, warning_details, log_messages


def run_python(*arguments, executable=sys.executable, env=(), check=True, **subprocess_options):
    """Run a new interpreter with the same transformers version, and return its process."""
    process = subprocess.run(
        [str(executable), *map(str, arguments)],
        env={**os.environ, **dict(env)},
        capture_output=True,
        text=True,
        timeout=SUBPROCESS_TIMEOUT_SECONDS,
        **subprocess_options,
    )
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process


def run_script(code, *interpreter_flags, **subprocess_options):
    return run_python(*interpreter_flags, "-c", textwrap.dedent(code), **subprocess_options)
