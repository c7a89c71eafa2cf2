"""Times each call with and without the shim: `python -m tests.benchmarks [GROUP ...]`.

The environment variable `ROWS` is a regular expression that selects rows by their label.
"""

import logging
import random
import sys
import warnings
from importlib import import_module

# A training job imports the compiler, after which each patched call checks whether it is active.
import torch._dynamo  # noqa: F401

from .timing import print_header

GROUPS = "calls", "slow", "ordinary", "collation", "jobs", "fastokens", "memory", "startup", "cuda"

selected_groups = sys.argv[1:] or GROUPS
unknown_groups = [group for group in selected_groups if group not in GROUPS]
if unknown_groups:
    sys.exit(f"Unknown group: {', '.join(unknown_groups)}. Choose from: {', '.join(GROUPS)}")
random.seed(0)
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)
print_header()
for group in selected_groups:
    import_module(f".{group}", __package__).run_benchmarks()
