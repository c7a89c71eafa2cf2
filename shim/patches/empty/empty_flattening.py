"""`DataCollatorWithFlattening` adds a separator label for an empty row, shifting the later labels.

Upstream fixed this in 5.24.0 by dropping the features that have no tokens. The patch does the same.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call, HookWrapper, transform_result
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch
from shim.core.targets import target_flattening_collator
from shim.patches.common.features import get_shape, read_columns

from ._lists import cast_empty_to_int64, is_empty_list

if TYPE_CHECKING:
    from shim.patches.common.types import Array


def _drop_empty_features(call: Call) -> Call | HookWrapper | None:
    features = call.first_argument
    id_rows = read_columns(features, ["input_ids"]).get("input_ids", [])
    shapes = list(map(get_shape, id_rows))
    if not is_empty_list(features) and (0,) not in shapes:
        return None
    nonempty_features = [feature for feature, shape in zip(features, shapes) if shape != (0,)]
    if nonempty_features:
        return call.with_first_argument(nonempty_features)
    # The collator needs at least one feature, for which it adds one separator label.
    return transform_result(call.with_first_argument([{"input_ids": []}]), _remove_separator)


def _remove_separator(batch: dict[str, Array]) -> dict[str, object]:
    batch["labels"] = batch["labels"][:, :0]
    return {key: cast_empty_to_int64(value) for key, value in batch.items()}


PATCH = Patch(
    name="empty-flattening",
    summary="an empty row does not shift the labels of a flattened batch",
    targets=(target_flattening_collator(_drop_empty_features),),
    reproducer='rows = [{"input_ids": ids} for ids in ([5, 6], [], [8, 9])]; '
    'DataCollatorWithFlattening(return_tensors="np")(rows)["labels"].tolist()',
    expected=[[-100, 6, -100, 9]],
    min_version="4.44.0",
    fixed_in="5.24.0",
    unpatched_outcome=WRONG_RESULT,
    changed_results="`labels` was longer than `input_ids`. Empty rows are now omitted from "
    "`labels`, `seq_idx`, `cu_seq_lens_q` and `cu_seq_lens_k`.",
)
