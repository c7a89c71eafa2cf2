"""Creates the `BatchEncoding` that a fast path returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.introspection import is_upstream_function

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Encoding, Feature

_verified_constructor: object = None  # The last `BatchEncoding.__init__` that was upstream's.


def create_batch_encoding(
    batch_class: type[BatchEncoding], data: Feature, encodings: list[Encoding] | None = None
) -> BatchEncoding:
    """Return a `batch_class` instance that holds `data` without copying it.

    Upstream's constructor takes about 5% of a short call, so it is skipped unless it is replaced.
    """
    global _verified_constructor
    constructor = batch_class.__init__
    if constructor is _verified_constructor:
        batch = object.__new__(batch_class)
        batch.data, batch._encodings = data, encodings
        batch._n_sequences = encodings[0].n_sequences if encodings else None
        return batch
    _verified_constructor = constructor if is_upstream_function(constructor) else None
    batch = batch_class(None, encodings)
    batch.data = data
    return batch
