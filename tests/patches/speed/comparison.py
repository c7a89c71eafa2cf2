"""Runs a function with a selection of patches, to compare it with unpatched transformers.

The property tests change the selection thousands of times. Unlike `support.only_patches`, these
helpers do not restore it: the autouse fixture in `conftest.py` does that once after each test.
"""

import random

import numpy as np
import torch

import shim
from shim.cli.check import samples
from shim.core.counters import get_call_count
from shim.patches import PATCHES
from tests.support import capture_outcome, patches_disabled

FAST_PATH_NAMES = tuple(patch.name for patch in PATCHES if patch.is_fast_path)


def run_unpatched(function):
    shim.only()
    return function()


def run_patched(function, *patch_names):
    """Return the result of `function`, and the call count of each fast path that it used."""
    shim.only(*patch_names)
    initial_counts = {name: get_call_count(name) for name in FAST_PATH_NAMES}
    result = function()
    call_counts = {name: get_call_count(name) - count for name, count in initial_counts.items()}
    return result, {name: count for name, count in call_counts.items() if count}


def assert_same_outcome(function, patch_name="speed"):
    """Compare the results, errors and warnings of `function`, and return the fast paths' counts."""
    expected = run_unpatched(lambda: capture_outcome(function))
    actual, call_counts = run_patched(lambda: capture_outcome(function), patch_name)
    assert actual == expected
    return call_counts


def is_error_outcome(outcome):
    """Return whether `outcome`, a result of `capture_outcome`, describes an exception."""
    result, _, _ = outcome
    return result[0] == "raised"


def seed_random_generators():
    torch.default_generator.manual_seed(0)  # `torch.manual_seed` also queues work for each device.
    np.random.seed(0)
    random.seed(0)


def make_warmed_up_tokenizer(**kwargs):
    """Return the sample BERT tokenizer, after its `pad` has emitted its one-time warnings."""
    tokenizer = samples.make_bert_tokenizer(**kwargs)
    with patches_disabled():
        capture_outcome(tokenizer.pad, [{"input_ids": [5]}], padding=False, max_length=4)
    return tokenizer
