"""Inputs and thread utilities for the tests of shared-settings."""

import contextlib
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from tokenizers import pre_tokenizers

TEXT = "a b c d e a b c d e"
TRUNCATION_KWARGS = {"truncation": True, "max_length": 8}
PADDING_KWARGS = {"padding": "max_length", "max_length": 64}
CALL_KWARGS = [{}, TRUNCATION_KWARGS, PADDING_KWARGS]
EXPECTED_LENGTHS = [12, 8, 64]  # The token count of `TEXT` for each entry of `CALL_KWARGS`.
TIMEOUT_SECONDS = 30


def count_tokens(tokenizer, **kwargs):
    return len(tokenizer(TEXT, **kwargs)["input_ids"])


def submit_to_thread(function, *args, **kwargs):
    """Call `function` in a new thread, and return its future."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(function, *args, **kwargs)
    executor.shutdown(wait=False)
    return future


def run_concurrently(jobs, call_count, thread_count=8):
    """Call random `jobs` from many threads, and return the job index of each wrong result."""
    expected = [job() for job in jobs]

    def run_random_jobs(seed):
        indices = random.Random(seed).choices(range(len(jobs)), k=call_count // thread_count)
        return [index for index in indices if jobs[index]() != expected[index]]

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(thread_count) as executor:
            failures_by_thread = executor.map(run_random_jobs, range(thread_count))
            return [index for failures in failures_by_thread for index in failures]
    finally:
        sys.setswitchinterval(switch_interval)


class EncodeCallback:
    """Calls `function` once, during the next call of `tokenizer`, and stores its `result`.

    With `stage="during"` the backend is encoding, and with `stage="after"` it has just returned.
    """

    def __init__(self, tokenizer, stage, function):
        self._pending_functions = [function]
        if stage == "during":
            tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
                [pre_tokenizers.Whitespace(), pre_tokenizers.PreTokenizer.custom(self)]
            )
        else:
            tokenizer._eventual_warn_about_too_long_sequence = self.pre_tokenize

    def pre_tokenize(self, *_):
        with contextlib.suppress(IndexError):
            self.result = self._pending_functions.pop()()


@contextlib.contextmanager
def block_concurrent_call(tokenizer, stage="after", **kwargs):
    """Keep another thread's call of `tokenizer` blocked at `stage` inside the `with` block."""
    is_blocked, is_released = threading.Event(), threading.Event()

    def block_thread():
        is_blocked.set()
        is_released.wait(TIMEOUT_SECONDS)

    EncodeCallback(tokenizer, stage, block_thread)
    future = submit_to_thread(count_tokens, tokenizer, **kwargs)
    assert is_blocked.wait(TIMEOUT_SECONDS)
    try:
        yield
    finally:
        is_released.set()
        future.result(TIMEOUT_SECONDS)
