"""Times patched and unpatched calls alternately, so that background load affects both equally."""

import contextlib
import os
import random
import re
import statistics
import time

import numpy as np
import torch

from tests.support import TRANSFORMERS_VERSION, describe_value, patches_disabled

ROUND_COUNT = 11
ROUND_SECONDS = 0.03
# A row is marked "over budget" if the shim adds more than both of these amounts.
MAX_OVERHEAD_SECONDS = 1e-6
MAX_OVERHEAD_RATIO = 0.05

# Context managers for the patched and the unpatched configuration, in the order of the columns.
CONFIGURATIONS = contextlib.nullcontext, patches_disabled


def is_row_selected(label):
    return re.search(os.environ.get("ROWS", ""), label) is not None


def print_columns(label, patched="", unpatched="", speedup="", note=""):
    print(f"{label:<52}{patched:>11}{unpatched:>15}{speedup:>10} {note}".rstrip(), flush=True)


def print_header():
    print_columns(f"transformers {TRANSFORMERS_VERSION}", "shim, us", "unpatched, us", "speedup")


def print_timings(label, patched_seconds, unpatched_seconds):
    budget = max(MAX_OVERHEAD_SECONDS, unpatched_seconds * MAX_OVERHEAD_RATIO)
    print_columns(
        label,
        patched=f"{patched_seconds * 1e6:,.1f}",
        unpatched=f"{unpatched_seconds * 1e6:,.1f}",
        speedup=f"{unpatched_seconds / patched_seconds:.2f}x",
        note="over budget" if patched_seconds - unpatched_seconds > budget else "",
    )


def measure_mean_seconds(function):
    """Return the mean duration of `function` over one round, after one warm-up call."""
    function()
    call_count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS or not call_count:
        function()
        call_count += 1
    return elapsed / call_count


def run_benchmark(label, function, summarize_result=lambda result: result):
    """Check that the patched and unpatched results are equal, and print the median durations.

    `summarize_result` converts a result that `describe_value` cannot compare, such as a tokenizer.
    """
    if not is_row_selected(label):
        return
    results = []
    for configuration in CONFIGURATIONS:
        for set_seed in torch.manual_seed, np.random.seed, random.seed:
            set_seed(0)
        with configuration():
            results.append(describe_value(summarize_result(function())))
    assert results[0] == results[1], f"the patched and unpatched results differ: {label}"

    durations = [], []
    for _ in range(ROUND_COUNT):
        for configuration, samples in zip(CONFIGURATIONS, durations):
            with configuration():
                samples.append(measure_mean_seconds(function))
    print_timings(label, *map(statistics.median, durations))
