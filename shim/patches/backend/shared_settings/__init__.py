"""On every version, each call writes its truncation and padding to the tokenizer's one backend.

Concurrent calls then encode with the wrong settings or raise "Already borrowed", and
`save_pretrained` and `pickle` store the last call's settings. This is not fixed upstream.

With the patch, a call runs on a replica of the backend while a call with other settings is active
(`pool`, `replica_pool`, `replicas`, `encoding`, `modes`), and the settings of calls are never
serialized (`tracked_settings`, `user_writes`, `serialization`, `hashing`). On a backend of
fastokens, such a call waits instead (`fastokens_pool`, `fastokens_hooks`).
"""

from __future__ import annotations

from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch, get_issue_url

from . import encoding, fastokens_hooks, hashing, modes, pool, serialization, user_writes
from .base_pool import PATCH_NAME

_THREAD_CONDITION = (
    "the threads only call the tokenizer, and neither modify it nor use `backend_tokenizer`"
)

PATCH = Patch(
    name=PATCH_NAME,
    summary="a call's padding and truncation affect neither other threads nor saved files",
    targets=(
        *encoding.TARGETS,
        *modes.TARGETS,
        *serialization.TARGETS,
        *user_writes.TARGETS,
        *hashing.TARGETS,
        *fastokens_hooks.TARGETS,
    ),
    reproducer='tokenizer("a b c", truncation=True, max_length=3); '
    'copy.deepcopy(tokenizer).backend_tokenizer.encode("a b c").tokens',
    expected=["[CLS]", "a", "b", "c", "[SEP]"],
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern("RuntimeError: Already borrowed", only_if=_THREAD_CONDITION),
        ErrorPattern("Already mutably borrowed", only_if=_THREAD_CONDITION),
    ),
    changed_results="Concurrent calls used each other's `max_length` and language, a saved "
    "`tokenizer.json` truncated every text, and the `datasets` cache missed. Saved files, pickles "
    "and deep copies now have the truncation and padding that you set on the backend, and those "
    "of a loaded file until a call replaces them. They keep the last call's `padding_side` and "
    "`truncation_side`, which 5.0 to 5.2 lost on loading.",
    upstream_issue=get_issue_url(47085),
    on_toggle=pool.reset_pools,
    uses_backend=True,
)
