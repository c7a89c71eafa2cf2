"""Builds a `BatchEncoding` from the backend's `Encoding` objects, with upstream's key order."""

from __future__ import annotations

from itertools import starmap
from operator import attrgetter
from struct import Struct
from typing import TYPE_CHECKING

from shim.core import libraries
from shim.core.call import Call
from shim.core.introspection import OverrideDetector
from shim.patches.speed._batch_encoding import create_batch_encoding
from shim.patches.speed._fallback import FALLBACK_ERRORS
from shim.patches.speed._tensor_builder import TensorBuilder

from .plans import EncodingPlan

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Encoding, Feature

_MIN_PACKED_ELEMENTS = 96  # For a smaller column, `torch.tensor` is quicker than packing it.
_CONVERSION_OVERRIDES = OverrideDetector("convert_to_tensors")


def build_batch_encoding(
    call: Call, plan: EncodingPlan, encodings: list[Encoding], is_batch: bool
) -> BatchEncoding:
    """Return the columns that `plan` requests."""
    data: Feature = {}
    if not (is_batch or plan.return_tensors or plan.returns_overflow):
        (encoding,) = encodings
        for key, attribute in plan.attributes:
            data[key] = getattr(encoding, attribute)
        if plan.returns_length:
            data["length"] = [len(encoding)]
        return create_batch_encoding(call.module.BatchEncoding, data, encodings)

    sample_indices = None
    if plan.returns_overflow:
        samples = [[encoding, *encoding.overflowing] for encoding in encodings]
        encodings = [window for windows in samples for window in windows]
        sample_indices = [index for index, windows in enumerate(samples) for _ in windows]
    for key, attribute in plan.attributes:
        data[key] = list(map(attrgetter(attribute), encodings))
    if plan.returns_length:
        data["length"] = list(map(len, encodings))
    if sample_indices:
        data["overflow_to_sample_mapping"] = sample_indices
    batch = create_batch_encoding(call.module.BatchEncoding, data, encodings)
    if plan.return_tensors is None or _stack_columns(batch, plan):
        return batch
    return batch.convert_to_tensors(plan.return_tensors)


def _stack_columns(batch: BatchEncoding, plan: EncodingPlan) -> bool:
    """Convert all columns to `plan.return_tensors` and return True, or convert none of them.

    The backend returns only integers, so unlike `convert_to_tensors` this checks no element.
    """
    data = batch.data
    if len(data) != len(plan.attributes) or "offset_mapping" in data:
        return False
    lengths = list(map(len, data["input_ids"]))
    shape = row_count, row_length = len(lengths), lengths[0]
    if lengths.count(row_length) != row_count or not _CONVERSION_OVERRIDES.has_no_overrides(batch):
        return False
    torch = libraries.torch if plan.return_tensors == "pt" else None
    if torch and 0 < row_count * row_length < _MIN_PACKED_ELEMENTS:
        for key, rows in data.items():
            data[key] = torch.tensor(rows, dtype=torch.int64)
        return True
    try:
        builder = TensorBuilder(plan.return_tensors, lengths, row_length)
    except FALLBACK_ERRORS:
        return False
    pack_row = Struct(f"{row_length}q").pack
    for key, rows in data.items():
        buffer = bytearray().join(starmap(pack_row, rows))
        data[key] = builder.copy_to_output(libraries.numpy.ndarray(shape, "i8", buffer))
    return True
