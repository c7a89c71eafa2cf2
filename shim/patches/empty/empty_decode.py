"""`batch_decode([])` returns `[""]`, from 5.0.0 until upstream's fix in 5.24.0.

Those versions read an empty batch as one empty sequence of ids. The patch returns `[]`.
"""

from __future__ import annotations

from shim.core.call import Args, Call, Kwargs, ReturnValue
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch
from shim.core.targets import target_tokenizer
from shim.patches.common.features import is_sequence


def _is_nonempty_list(sequences: object, args: Args, kwargs: Kwargs) -> bool:
    return type(sequences) is list and bool(sequences)


def _decode_empty_batch(call: Call) -> ReturnValue | None:
    sequences = call.first_argument
    return ReturnValue([]) if is_sequence(sequences) and len(sequences) == 0 else None


PATCH = Patch(
    name="empty-decode",
    summary="batch_decode returns an empty list for an empty batch",
    targets=(
        target_tokenizer(
            "batch_decode", _decode_empty_batch, "sequences", skip_if=_is_nonempty_list
        ),
    ),
    reproducer="tokenizer.batch_decode([])",
    expected=[],
    min_version="5.0.0",
    fixed_in="5.24.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    changed_results='`batch_decode([])` returned `[""]`, which is one text for zero sequences. It '
    "now returns `[]`.",
)
