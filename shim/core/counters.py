"""Counts the calls that each patch acted on in this process."""

from __future__ import annotations

import os
from typing import Callable, Protocol

# What unpatched transformers would have done with a counted call. The JSON report stores these
# strings, so they must not change.
RAISES = "raised"
WRONG_RESULT = "given another result"
SLOWER = "only been slower"


class Counter(Protocol):
    """A sequence that holds one count, at index 0."""

    def __getitem__(self, index: int, /) -> int: ...

    def __setitem__(self, index: int, value: int, /) -> None: ...


def _create_memory_counter(patch_name: str, unpatched_outcome: str) -> Counter:
    return [0]


# A job's report replaces this factory with one whose counters are memory-mapped files.
create_counter: Callable[[str, str], Counter] = _create_memory_counter

_counters: dict[tuple[str, str], Counter] = {}


def increment_counter(patch_name: str, unpatched_outcome: str) -> None:
    key = patch_name, unpatched_outcome
    counter = _counters.get(key)
    if counter is None:
        counter = _counters.setdefault(key, create_counter(patch_name, unpatched_outcome))
    counter[0] += 1


def get_call_count(patch_name: str) -> int:
    counters = _counters.copy()  # Another thread may add a counter during the iteration.
    return sum(counter[0] for (name, _), counter in counters.items() if name == patch_name)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_counters.clear)
