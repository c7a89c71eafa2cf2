"""Builds one array or tensor from rows of numbers, with the dtype that upstream would infer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Sequence

from shim.core import libraries

from ._fallback import UnsupportedInputError
from ._list_reader import pad_byte_rows, read_float_lists, read_integer_lists

if TYPE_CHECKING:
    from shim.patches.common.types import Array, Column, Tensor, ndarray

# Lists are read in blocks of this size, so the temporary buffer is small and fits the CPU cache.
_MAX_BLOCK_ELEMENTS = 32_768


def get_row_lengths(rows: Column) -> list[int]:
    """Return the length of each row. `TensorBuilder` later checks that arrays are 1-dimensional."""
    get_length = getattr(type(rows[0]), "numel", len)  # `len` of a tensor is much slower.
    return list(map(get_length, rows))


def is_eager_cpu_mode() -> bool:
    """Return whether `torch.tensor` would create an ordinary CPU tensor on this thread.

    Another default device, a fake tensor mode or a tracer changes what upstream creates.
    """
    torch_state = libraries.torch._C
    return not (
        torch_state._len_torch_function_stack()
        or torch_state._len_torch_dispatch_stack()
        or torch_state._get_default_device() != "cpu"
        or torch_state._is_tracing()
    )


class TensorBuilder:
    """Builds the columns of one batch, in each of which the rows have the lengths `lengths`.

    For input that it does not support, each method raises one of `FALLBACK_ERRORS`.
    """

    __slots__ = ("_lengths", "_padded_length", "_pads_left", "_token_mask", "_torch")

    def __init__(
        self,
        return_tensors: object,
        lengths: list[int],
        padded_length: int,
        padding_side: str = "right",
    ) -> None:
        self._torch: Any = None  # The torch module, if the results are tensors.
        if return_tensors == "pt":
            self._torch = libraries.torch  # If this is still None, upstream has to import torch.
            is_supported = self._torch and is_eager_cpu_mode()
        else:
            # NumPy 1.x on Windows infers int32 from Python integers.
            is_supported = return_tensors == "np" and libraries.numpy.dtype(int).itemsize == 8
        if not (
            is_supported and 0 < max(lengths) <= padded_length and padding_side in ("left", "right")
        ):
            raise UnsupportedInputError
        self._lengths = lengths
        self._padded_length = padded_length
        self._pads_left = padding_side == "left"
        self._token_mask: ndarray | None = None  # True at each position that is not padding.

    def stack_integers(self, rows: Column, pad_value: int = 0) -> Array:
        """Pad rows of Python integers, integer arrays or integer tensors, and stack them."""
        if type(rows[0]) is not list:
            # Upstream accepts tuples only if they need no padding.
            if type(rows[0]) is not tuple or min(self._lengths) < self._padded_length:
                return self.copy_to_output(self._pad_arrays(rows, pad_value))
            rows = [list(row) for row in rows if type(row) is tuple]
        if [len(row) for row in rows if type(row) is list] != self._lengths:
            raise UnsupportedInputError
        length, pads_left = self._padded_length, self._pads_left
        block_size = _MAX_BLOCK_ELEMENTS // length or 1
        if len(rows) <= block_size:
            return self.copy_to_output(read_integer_lists(rows, length, pad_value, pads_left))
        torch = self._torch
        library = torch or libraries.numpy
        stacked = library.empty((len(rows), length), dtype=library.int64)
        for start in range(0, len(rows), block_size):
            end = start + block_size
            block = read_integer_lists(rows[start:end], length, pad_value, pads_left)
            stacked[start:end] = torch.from_numpy(block) if torch else block
        return stacked

    def stack_floats(self, rows: Sequence[Column]) -> Tensor:
        """Stack lists of Python floats that need no padding, as a float32 tensor."""
        torch = self._torch
        list_lengths = [len(row) for row in rows if type(row) is list]
        if list_lengths != self._lengths or torch.get_default_dtype() is not torch.float32:
            raise UnsupportedInputError
        block_size = _MAX_BLOCK_ELEMENTS // self._padded_length or 1
        if len(rows) <= block_size:
            return torch.from_numpy(read_float_lists(rows)).float()
        stacked = torch.empty((len(rows), self._padded_length))
        for start in range(0, len(rows), block_size):
            end = start + block_size
            stacked[start:end] = torch.from_numpy(read_float_lists(rows[start:end]))
        return stacked

    def concatenate_integers(self, rows: Column) -> ndarray:
        """Concatenate `rows` without padding, as an int64 NumPy array that has one row."""
        if type(rows[0]) is not list:
            return self._concatenate_arrays(rows).astype("i8")[None]
        if [len(row) for row in rows if type(row) is list] != self._lengths:
            raise UnsupportedInputError
        values: list[int] = []
        for row in rows:
            values += row
        concatenated = read_integer_lists([values], len(values), 0, pads_left=False)
        return concatenated.astype("i8", copy=False)

    def build_attention_mask(self) -> Array:
        return self.copy_to_output(self._build_token_mask())

    def copy_to_output(self, array: ndarray) -> Array:
        """Return an int64 copy of `array` that owns its memory, as upstream's results do."""
        if not self._torch:
            return array.astype("i8")
        view = self._torch.from_numpy(array)
        return view.clone() if array.itemsize == 8 else view.long()

    def _build_token_mask(self) -> ndarray:
        """Return a uint8 array with 1 at each token and 0 at each padding position."""
        one = bytearray((1,))
        rows = [one * length for length in self._lengths]
        return pad_byte_rows(rows, self._padded_length, 0, self._pads_left)

    def _concatenate_arrays(self, rows: Column) -> ndarray:
        numpy = libraries.numpy
        (row_type,) = set(map(type, rows))  # Rows of mixed types raise `ValueError`.
        if get_row_lengths(rows) != self._lengths:
            raise UnsupportedInputError
        if row_type is numpy.ndarray:
            values = numpy.concatenate(rows)
        elif row_type is libraries.torch.Tensor:
            values = libraries.torch.cat(rows).numpy()
        else:
            raise UnsupportedInputError
        # A uint64 value may be too large for the int64 result.
        kind = values.dtype.kind
        if values.ndim != 1 or not (kind == "i" or (kind == "u" and values.itemsize < 8)):
            raise UnsupportedInputError
        return values

    def _pad_arrays(self, rows: Column, pad_value: int) -> ndarray:
        values = self._concatenate_arrays(rows)
        if self._token_mask is None:
            self._token_mask = self._build_token_mask().view(bool)
        padded = libraries.numpy.empty(self._token_mask.shape, "i8")
        padded.fill(pad_value)
        padded[self._token_mask] = values
        return padded
