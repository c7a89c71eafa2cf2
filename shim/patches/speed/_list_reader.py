"""Reads lists of Python numbers into NumPy arrays, and checks the type of every element.

`numpy.array` and `torch.tensor` are several times slower than the three readers used here:

| Values                                 | Reader                 | Type check     |
|----------------------------------------|------------------------|----------------|
| Integers from 0 to 255, such as masks  | `bytearray`            | `sum`          |
| Non-negative integers, such as ids     | `array.array.fromlist` | `sum`          |
| Other 32-bit integers, and floats      | `marshal.dumps`        | The type codes |

Version 2 of the `marshal` format writes a one-byte type code before each value: `[` before the
int32 length of a list, `i` before an int32, and `g` before a float64. A slice with a constant step
therefore extracts the type codes, and a strided array reads the values.
"""

from __future__ import annotations

import marshal
import sys
from array import array
from itertools import chain, repeat
from typing import TYPE_CHECKING, Sequence

from shim.core import libraries

from ._fallback import UnsupportedInputError

if TYPE_CHECKING:
    from shim.patches.common.types import Column, ndarray

_MARSHAL_VERSION = 2
_HEADER_SIZE = _INTEGER_SIZE = 5
_FLOAT_SIZE = 9
_FIRST_VALUE_OFFSET = _HEADER_SIZE + 1

# These select a reader from a few elements of the first row. A wrong choice only costs time.
_INSPECTED_ELEMENTS = 32
_IGNORED_LABEL = -100
_MASK_VALUES = frozenset((0, 1))
# In a smaller batch, running a second reader for the masks costs more time than it saves.
_MIN_BYTE_READER_ELEMENTS = 1024

_MAX_INT64 = 2**63 - 1
# With a start value that needs 64 bits, `sum` cannot overflow a small NumPy integer type and warn.
_SUM_STARTS = repeat(1 << 40)


def read_integer_lists(
    rows: Sequence[Column], padded_length: int, pad_value: int, pads_left: bool
) -> ndarray:
    """Return `rows`, each padded to `padded_length`, as a uint8 or an int64 array."""
    first_row = rows[0]
    try:
        # `sum` accepts bools, which give an integer dtype only if there is an `int` among them.
        if type(first_row[0]) is int and _IGNORED_LABEL not in first_row[:_INSPECTED_ELEMENTS]:
            # A float, a NumPy scalar or a tensor in any row changes the type of the sum.
            total = sum(map(sum, rows, _SUM_STARTS))
            if type(total) is int and total <= _MAX_INT64:
                is_large = len(rows) * padded_length >= _MIN_BYTE_READER_ELEMENTS
                if is_large and {first_row[0], first_row[-1], pad_value} <= _MASK_VALUES:
                    byte_rows = list(map(bytearray, rows))
                    return pad_byte_rows(byte_rows, padded_length, pad_value, pads_left)
                return _read_unsigned_integers(rows, padded_length, pad_value, pads_left)
    except (IndexError, OverflowError, TypeError, ValueError):
        pass  # The first row is empty, or a value is not a number or is out of the reader's range.
    return _read_signed_integers(rows, padded_length, pad_value, pads_left)


def pad_byte_rows(
    rows: Sequence[bytearray], padded_length: int, pad_value: int, pads_left: bool
) -> ndarray:
    """Return `rows`, each padded to `padded_length`, as a uint8 array."""
    justify, pad_byte = bytearray.rjust if pads_left else bytearray.ljust, bytes((pad_value,))
    buffer = bytearray().join([justify(row, padded_length, pad_byte) for row in rows])
    return libraries.numpy.ndarray((len(rows), padded_length), "u1", buffer)


def _read_unsigned_integers(
    rows: Sequence[Column], padded_length: int, pad_value: int, pads_left: bool
) -> ndarray:
    """`array` converts unsigned integers several times faster than signed ones."""
    buffer, pad_bytes = array("Q"), pad_value.to_bytes(8, sys.byteorder, signed=True)
    for row in rows:
        padding = pad_bytes * (padded_length - len(row))
        if pads_left:
            buffer.frombytes(padding)
            buffer.fromlist(row)
        else:
            buffer.fromlist(row)
            buffer.frombytes(padding)
    return libraries.numpy.ndarray((len(rows), padded_length), "i8", buffer)


def _read_signed_integers(
    rows: Sequence[Column], padded_length: int, pad_value: int, pads_left: bool
) -> ndarray:
    dumps, version = marshal.dumps, _MARSHAL_VERSION
    if pads_left:
        chunks = [dumps([pad_value] * (padded_length - len(row)) + row, version) for row in rows]
    else:
        pad_bytes = dumps(pad_value, version)
        chunks = [dumps(row, version) + pad_bytes * (padded_length - len(row)) for row in rows]
    buffer = b"".join(chunks)
    if buffer[::_INTEGER_SIZE] != (b"[" + b"i" * padded_length) * len(rows):
        raise UnsupportedInputError
    shape = len(rows), padded_length
    strides = _HEADER_SIZE + _INTEGER_SIZE * padded_length, _INTEGER_SIZE
    return libraries.numpy.ndarray(shape, "<i4", buffer, _FIRST_VALUE_OFFSET, strides).astype("i8")


def read_float_lists(rows: Sequence[Column]) -> ndarray:
    """Return `rows`, which must have equal lengths, as a float64 array."""
    row_count, row_length = shape = len(rows), len(rows[0])
    buffer = marshal.dumps(list(chain.from_iterable(rows)), _MARSHAL_VERSION)
    if buffer[_HEADER_SIZE::_FLOAT_SIZE] != b"g" * (row_count * row_length):
        raise UnsupportedInputError
    strides = _FLOAT_SIZE * row_length, _FLOAT_SIZE
    return libraries.numpy.ndarray(shape, "<f8", buffer, _FIRST_VALUE_OFFSET, strides).copy()
