"""On all versions, collators convert the columns that bypass `pad` one integer at a time.

This patch converts those columns in bulk. Where it can, it lets the wrapped collator build the rest
of the batch. Each module of this package handles one kind of collator.
"""

from __future__ import annotations

from shim.core.counters import SLOWER
from shim.core.patch import Patch
from shim.core.targets import BASE_MODULE, COLLATOR_MODULE, TOKEN_COLLATOR, qualify_names

from . import default_collator, flattening_collator, label_collators, language_model_collators

PATCH = Patch(
    name="fast-collate",
    summary="the default, flattening, Seq2Seq and token collators convert ids and labels in bulk",
    targets=(
        *default_collator.TARGETS,
        *label_collators.TARGETS,
        *language_model_collators.TARGETS,
        *flattening_collator.TARGETS,
    ),
    reproducer='default_data_collator([{"input_ids": [9, 8]}] * 2, "np")["input_ids"].tolist()',
    expected=[[9, 8], [9, 8]],
    unpatched_outcome=SLOWER,
    reimplements=(
        *qualify_names(
            COLLATOR_MODULE, ("torch_default_data_collator", "numpy_default_data_collator")
        ),
        *qualify_names(COLLATOR_MODULE, ("_torch_collate_batch", "_numpy_collate_batch")),
        *qualify_names(COLLATOR_MODULE, ("torch_call", "numpy_call"), TOKEN_COLLATOR),
        *qualify_names(COLLATOR_MODULE, ("__call__",), "DataCollatorForSeq2Seq"),
        *qualify_names(COLLATOR_MODULE, ("__call__",), "DataCollatorWithFlattening"),
        *qualify_names(BASE_MODULE, ("pad", "_pad"), "PreTrainedTokenizerBase"),
    ),
)
