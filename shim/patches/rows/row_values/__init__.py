"""Upstream accepts tensors, arrays, tuples and NumPy integers in some functions, but not in others.

No version of transformers fixes this. The patch converts only the affected columns to lists, so the
other columns keep their dtypes. It has three parts:

- `concatenation`: functions that pad or join rows with `+`, which raises or adds element-wise;
- `stacking`: functions that choose how to stack a column from the type of its first value;
- `texts`: tokenizers and processors, which accept several texts only in a list.
"""

from shim.core.patch import ErrorPattern, Patch, get_issue_url

from . import concatenation, stacking, texts

PATCH = Patch(
    name="row-values",
    summary="tensors, arrays, tuples, NumPy integers and pandas Series are accepted like lists",
    targets=(*concatenation.TARGETS, *stacking.TARGETS, *texts.TARGETS),
    reproducer='rows = [{"input_ids": list(np.array([9, 8]))}, {"input_ids": [7]}]; '
    'tokenizer.pad(rows)["input_ids"]',
    expected=[[9, 8], [7, 0]],
    error_patterns=(
        ErrorPattern("ValueError: type of ... unknown: <class 'numpy."),
        ErrorPattern(
            'TypeError: can only concatenate tuple (not "list") to tuple', ("_pad", "__call__")
        ),
        ErrorPattern(
            'TypeError: can only concatenate list (not "Tensor") to list', ("_pad", "__call__")
        ),
        ErrorPattern(
            "TypeError: unsupported operand type(s) for +: 'Tensor' and 'list'", ("_pad",)
        ),
        ErrorPattern("ValueError: operands could not be broadcast together", ("_pad", "__call__")),
        ErrorPattern(
            "ValueError: text input must ... type `str` (single example)",
            only_if="the texts are all strings, in a NumPy array, a pandas Series or a `datasets` "
            "column",
        ),
    ),
    changed_results="The pad value or the separator was added element-wise to rows that are NumPy "
    "arrays. Such rows are now padded or concatenated.",
    upstream_issue=get_issue_url(33946),
)
