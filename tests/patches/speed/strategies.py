"""Values and Hypothesis strategies that the tests of several fast paths share."""

import random

import numpy as np
import torch
import transformers
from hypothesis import strategies as st


class Indexable:
    """An object that converts to an integer, but is not an `int`."""

    def __index__(self):
        return 3

    def __repr__(self):
        return "Indexable()"


# List elements that are at a limit of the bulk conversion, or that change the inferred dtype.
EDGE_CASE_VALUES = (
    *(True, False, 1.0, 0.0, 2.5, -100, 255, 256, 2**31, 2**63 - 1, 2**63, 2**70, None, "1", [1]),
    *(np.int32(1), np.uint8(200), np.uint64(1), np.float32(1), np.bool_(True), Indexable()),
    *(torch.tensor(1), torch.tensor([1])),
)

PADDING_SIDES = st.sampled_from(("left", "right"))
MAPPING_CLASSES = st.sampled_from((dict, transformers.BatchEncoding))
TENSOR_TYPES = st.sampled_from(("pt", "np"))
TENSOR_TYPES_WITH_ENUM = st.sampled_from(("pt", "np", transformers.TensorType.PYTORCH))


@st.composite
def generate_column(draw):
    """Return nested lists or tuples of numbers, which may have an edge case or a shorter row.

    The shapes are on both sides of the sizes from which a column is converted in bulk.
    """
    rng = random.Random(draw(st.integers(0, 999)))
    shape = draw(st.sampled_from(((1,), (3,), (1, 2), (3, 4), (3, 2, 2), (2, 70), (2, 520))))
    values = draw(st.sampled_from(((0, 1), (7, 2**40), (-100, 3), (0.5, 2.0), (True, False))))
    innermost_lists = []

    def make_lists(length, *inner_shape):
        if inner_shape:
            return [make_lists(*inner_shape) for _ in range(length)]
        innermost_lists.append(rng.choices(values, k=length))
        return innermost_lists[-1]

    column = make_lists(*shape)
    anomaly, row = draw(st.sampled_from((None, "value", "length"))), rng.choice(innermost_lists)
    if anomaly == "value":
        row[rng.choice((0, len(row) // 2, -1))] = draw(st.sampled_from(EDGE_CASE_VALUES))
    elif anomaly == "length" and row is not column:
        row.pop()
    has_tuple_rows = len(shape) > 1 and draw(st.integers(0, 3)) == 0
    return list(map(tuple, column)) if has_tuple_rows else column


COLUMNS = generate_column()
