"""Reads the arguments of `pad`, pads lists, and detects overrides of the padding methods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable

from shim.core.call import Call
from shim.core.introspection import BASE_CLASS_MODULES, OverrideDetector

from .features import (
    SEQUENCE_TYPES,
    Columns,
    get_fields,
    is_sequence,
    read_columns,
    replace_columns,
)

if TYPE_CHECKING:
    from .types import Column, Tokenizer

UNLIMITED_LENGTH = 10**20  # Upstream treats a `model_max_length` above this value as no limit.

# The columns that the base class's `_pad` pads, in addition to the token ids.
MASK_KEYS = "attention_mask", "token_type_ids", "special_tokens_mask"

# Each of these four predicates receives a tokenizer.
# `_pad` is defined in transformers, by the base class or by a model's tokenizer.
has_upstream_row_padding = OverrideDetector("_pad").has_no_overrides
# `_pad` is the base class's, so only the token ids and `MASK_KEYS` are padded.
has_base_row_padding = OverrideDetector("_pad", modules=BASE_CLASS_MODULES).has_no_overrides
# `pad` and `_pad` are the base class's. This is the check for code that precedes a call to `pad`.
has_base_padding = OverrideDetector("pad", "_pad", modules=BASE_CLASS_MODULES).has_no_overrides
# The methods that `pad` calls are the base class's. This is the check for code that replaces `pad`.
has_base_pad_helpers = OverrideDetector(
    "_pad", "_get_padding_truncation_strategies", modules=BASE_CLASS_MODULES
).has_no_overrides


def pad_rows(
    rows: Iterable[Column], pad_value: object, pad_counts: Iterable[int], padding_side: str
) -> list[Column]:
    """Return each list in `rows` with its count of `pad_value` added on `padding_side`.

    As in upstream's `_pad`, a row whose count is 0 is returned as the same object.
    """
    padding, pairs = [pad_value], zip(rows, pad_counts)
    if padding_side == "left":
        return [padding * count + row if count else row for row, count in pairs]
    return [row + padding * count if count else row for row, count in pairs]


def is_unlimited(length: Any) -> bool:
    return type(length) in (int, float) and length > UNLIMITED_LENGTH


def get_padded_length(
    tokenizer: Tokenizer,
    longest_length: int,
    padding: object,
    max_length: object,
    pad_to_multiple_of: object,
) -> int | None:
    """Return the length of padded rows, or None if padding is disabled or an option is invalid."""
    length: object
    if padding is True or padding == "longest":
        length = longest_length
    elif padding == "max_length":
        length = tokenizer.model_max_length if max_length is None else max_length
    else:
        return None
    if type(length) is not int or length > UNLIMITED_LENGTH:
        return None
    if pad_to_multiple_of is None:
        return length
    if type(pad_to_multiple_of) is not int or pad_to_multiple_of < 1:
        return None
    return length + -length % pad_to_multiple_of


def get_call_padded_length(call: Call, longest_length: int) -> int | None:
    """Return `get_padded_length` for the arguments of a call to `pad`."""
    options = call.get("padding", True), call.get("max_length"), call.get("pad_to_multiple_of")
    return get_padded_length(call.args[0], longest_length, *options)


def get_main_input_name(tokenizer: Tokenizer) -> str:
    """Return the key of the token ids, which is usually "input_ids"."""
    name: str = tokenizer.model_input_names[0]
    # Early versions of transformers omit "input_ids" from `model_input_names`.
    return "input_ids" if name in ("token_type_ids", "attention_mask") else name


def is_attention_mask_requested(call: Call) -> object:
    """Return a true value if this call to `pad` creates or pads `attention_mask`."""
    requested = call.get("return_attention_mask")
    return "attention_mask" in call.args[0].model_input_names if requested is None else requested


def get_padding_side(call: Call) -> str:
    """Return the `padding_side` argument of a call to `pad`, or else the tokenizer's attribute."""
    padding_side: str | None = call.get("padding_side")
    return call.args[0].padding_side if padding_side is None else padding_side


class PadInput:
    """The argument of `pad` as columns, whether it is a list of features, a batch or one feature.

    `columns` holds the token ids and those of `keys` that are present. `token_ids` has one row
    for each feature. It is empty if the ids are malformed, or if reading them runs user code.
    """

    def __init__(self, call: Call, keys: Iterable[str] = ()) -> None:
        self._call = call
        self._is_single_feature = False
        self.main_input_name = get_main_input_name(call.args[0])
        keys = (self.main_input_name, *keys)
        if type(call.first_argument) in SEQUENCE_TYPES:
            self.columns = read_columns(call.first_argument, keys)
        else:
            fields = get_fields(call.first_argument) or {}
            sequences = {key: fields[key] for key in keys if is_sequence(fields.get(key))}
            ids = sequences.get(self.main_input_name, ())
            self._is_single_feature = len(ids) > 0 and not is_sequence(ids[0])
            self.columns = {
                key: [sequence] if self._is_single_feature else list(sequence)
                for key, sequence in sequences.items()
            }
        id_column = self.columns.get(self.main_input_name, [])
        self.token_ids = id_column if all(map(is_sequence, id_column)) else []

    def replace_columns(self, columns: Columns) -> Call:
        """Return the call with `columns` replaced, in the layout that the caller used."""
        encoded_inputs = self._call.first_argument
        if type(encoded_inputs) in SEQUENCE_TYPES:
            return self._call.with_first_argument(replace_columns(encoded_inputs, columns))
        fields = dict(get_fields(encoded_inputs) or {})
        for key, rows in columns.items():
            fields[key] = rows[0] if self._is_single_feature else rows
        return self._call.with_first_argument(fields)

    def get_padded_length(self) -> int | None:
        """Return the length of padded rows, or None if there are no ids or they are not padded."""
        if not self.token_ids:
            return None
        return get_call_padded_length(self._call, max(map(len, self.token_ids)))

    def get_first_element(self) -> object:
        """Return the value whose type `pad` inspects. For an array, it converts all to lists."""
        first_row = self.token_ids[0]
        if not self._is_single_feature and type(first_row) not in SEQUENCE_TYPES:
            return first_row
        return next((row[0] for row in self.token_ids if len(row)), first_row)
