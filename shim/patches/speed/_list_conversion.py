"""Converts a list of numbers as `torch.tensor` or `numpy.array` does, in bulk if it is large."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from shim.core import libraries
from shim.patches.common.features import SEQUENCE_TYPES

from ._fallback import UnsupportedInputError
from ._tensor_builder import TensorBuilder

if TYPE_CHECKING:
    from torch import dtype

    from shim.patches.common.types import Array, Column

# By tensor type and number type: the size from which bulk conversion is faster than the library's.
_MIN_BULK_ELEMENTS = {("pt", int): 96, ("pt", float): 384, ("np", int): 512}
_NUMBER_TYPES = frozenset((int, float, bool))
_NESTED_TYPES = frozenset(SEQUENCE_TYPES)


def convert_list(column: Column, tensor_type: str, may_warn: bool = True) -> Array:
    """Convert `column`, which may be nested, or raise one of `FALLBACK_ERRORS`.

    The library warns about some malformed columns. Pass `may_warn=False` if an earlier column is
    left to upstream, so that the warnings keep their order: only bulk conversion is then tried.
    """
    first_number = first_row = column[0]
    while type(first_number) in SEQUENCE_TYPES and first_number:
        first_number = first_number[0]
    if type(first_number) not in _NUMBER_TYPES:
        raise UnsupportedInputError

    if first_row is not first_number:
        # Before 1.24, NumPy accepts ragged inner lists that some versions of transformers reject.
        if tensor_type != "pt" and first_row[0] is not first_number:
            raise UnsupportedInputError
        row_type, row_length = type(first_row), len(first_row)
        lengths = [len(row) for row in column if type(row) is row_type]
        if lengths.count(row_length) != len(column):
            raise UnsupportedInputError
        number_type = type(first_row[0])
        min_elements = _MIN_BULK_ELEMENTS.get((tensor_type, number_type))
        if min_elements and len(column) * row_length >= min_elements:
            builder = TensorBuilder(tensor_type, lengths, row_length)
            stack_rows = builder.stack_integers if number_type is int else builder.stack_floats
            return stack_rows(column)

    if not may_warn:
        raise UnsupportedInputError
    if tensor_type == "pt":
        return libraries.torch.tensor(column, dtype=_infer_torch_dtype(column))
    return libraries.numpy.array(column)


def _infer_torch_dtype(values: Column) -> dtype | None:
    """Return the dtype for nested Python numbers, or None. torch infers it several times slower."""
    value_types = set(map(type, values))
    while values and value_types <= _NESTED_TYPES:
        values = list(chain.from_iterable(values))
        value_types = set(map(type, values))
    if not value_types <= _NUMBER_TYPES:
        return None
    if float in value_types:
        return libraries.torch.get_default_dtype()
    return libraries.torch.int64 if int in value_types else None
