"""Validates the arguments of `pad`, and determines the length and the values with which it pads."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from shim.core.call import Call
from shim.patches.common.padding import get_padded_length
from shim.patches.speed._fallback import UnsupportedInputError
from shim.patches.speed._pad_token import get_pad_token_id

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

FAST_TOKENIZER_FLAG = "Asking-to-pad-a-fast-tokenizer"  # A key of `deprecation_warnings`.
_PADDING_SIDE_POSITION = 5  # The index of this parameter of `pad`, counting `self`.


class UpstreamBehavior(NamedTuple):
    """The respects in which `pad` differs between transformers versions."""

    # Whether the first call on each fast tokenizer logs a recommendation to use `__call__`.
    warns_for_fast_tokenizers: bool = False
    accepts_tensordicts: bool = True


class PadOptions:
    """The arguments of `pad`, with the tokenizer's defaults filled in.

    The constructor has the parameters of `pad`, so Python binds the arguments once, and raises
    `TypeError` for those that upstream rejects.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        /,
        encoded_inputs: object,
        padding: object = True,
        max_length: object = None,
        pad_to_multiple_of: object = None,
        padding_side: str | None = None,
        return_attention_mask: object = None,
        return_tensors: object = None,
        verbose: object = True,
    ) -> None:
        input_names = tokenizer.model_input_names
        if return_attention_mask is None:
            return_attention_mask = "attention_mask" in input_names
        self.tokenizer = tokenizer
        self.main_input_name: str = input_names[0]
        self.padding = padding
        self.max_length = max_length
        self.pad_to_multiple_of = pad_to_multiple_of
        self.padding_side: str = tokenizer.padding_side if padding_side is None else padding_side
        self.return_attention_mask = return_attention_mask
        self.return_tensors = return_tensors
        self.verbose = verbose
        if self.padding_side not in ("left", "right"):
            raise UnsupportedInputError

    def resolve_padded_length(self, longest_length: int) -> int | None:
        """Return the length of the padded rows, or None if padding is disabled."""
        padding, multiple = self.padding, self.pad_to_multiple_of
        if (padding is False or padding == "do_not_pad") and multiple is None:
            return None
        padded_length = get_padded_length(
            self.tokenizer, longest_length, padding, self.max_length, multiple
        )
        if padded_length is None:
            raise UnsupportedInputError
        return padded_length

    def get_pad_values(self, is_padding_enabled: bool) -> dict[str, int]:
        """Return the pad value of each column that `_pad` pads.

        With padding enabled, upstream requires a padding token even if it adds none.
        """
        tokenizer = self.tokenizer
        pad_token_id = get_pad_token_id(tokenizer) if is_padding_enabled else 0
        pad_token_type_id = tokenizer.pad_token_type_id
        if type(pad_token_type_id) is not int:
            raise UnsupportedInputError
        pad_values = {
            self.main_input_name: pad_token_id,
            "token_type_ids": pad_token_type_id,
            "special_tokens_mask": 1,
        }
        if self.return_attention_mask:
            pad_values["attention_mask"] = 0
        return pad_values

    def warn_about_ignored_max_length(self) -> None:
        """Call the upstream method that warns if `max_length` has no effect with this `padding`."""
        self.tokenizer._get_padding_truncation_strategies(
            padding=self.padding, max_length=self.max_length, verbose=self.verbose
        )


def read_options(call: Call, upstream: UpstreamBehavior) -> PadOptions:
    """Return the options of `call`, unless upstream would reject them or warn."""
    args, kwargs = call.args, call.kwargs
    # Before 4.45.0, `pad` lacks `padding_side`, so the later parameters have other positions.
    passes_padding_side = len(args) > _PADDING_SIDE_POSITION or "padding_side" in kwargs
    if passes_padding_side and "padding_side" not in call.positions:
        raise UnsupportedInputError
    if (
        upstream.warns_for_fast_tokenizers
        and type(args[0]).__name__.endswith("Fast")
        and not args[0].deprecation_warnings.get(FAST_TOKENIZER_FLAG)
    ):
        raise UnsupportedInputError
    return PadOptions(*args, **kwargs)
