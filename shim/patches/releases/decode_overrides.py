"""From 5.0, `batch_decode` passes the whole batch to an override of `decode`.

An override that was written for 4.x expects one sequence, so it raises or returns one garbled text.
The patch calls the override once for each sequence, which an override for 5.x accepts too. It also
accepts `clean_up_tokenization_spaces` as the third positional argument of `decode`, which is how
some overrides call `super().decode`.
"""

from __future__ import annotations

from functools import partial

from shim.core.call import Args, Call, Kwargs, ReturnValue
from shim.core.counters import WRONG_RESULT
from shim.core.introspection import get_parameters, is_upstream_class
from shim.core.patch import ErrorPattern, Patch
from shim.core.targets import target_tokenizer
from shim.patches.common.features import is_sequence

from ._load_context import find_defining_class

_CLEAN_UP_KEYWORD = "clean_up_tokenization_spaces"
_V4_ARGUMENT_COUNT = 4  # `self`, `token_ids`, `skip_special_tokens` and `_CLEAN_UP_KEYWORD`.


def _has_upstream_decode(sequences: object, args: Args, kwargs: Kwargs) -> bool:
    return is_upstream_class(find_defining_class(type(args[0]), "decode"))


def _decode_each_sequence(call: Call) -> ReturnValue | None:
    tokenizer, sequences = call.args[0], call.first_argument
    # 5.x decodes a flat list of ids as one sequence.
    if not is_sequence(sequences) or len(sequences) == 0 or not is_sequence(sequences[0]):
        return None
    options = {name: value for name, value in call.kwargs.items() if name != "sequences"}
    options["skip_special_tokens"] = call.get("skip_special_tokens", False)
    options[_CLEAN_UP_KEYWORD] = call.get(_CLEAN_UP_KEYWORD)
    decode = partial(tokenizer.decode, **options)
    # 5.x passes the ids by keyword. 4.x passed them by position, so the name was free.
    parameters = get_parameters(tokenizer.decode, unwrap=True)
    takes_position = len(parameters.positional) > 1 or parameters.has_var_positional
    if "token_ids" in parameters.named or not takes_position:
        return ReturnValue([decode(token_ids=sequence) for sequence in sequences])
    return ReturnValue(list(map(decode, sequences)))


def _has_v5_arguments(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    return len(args) != _V4_ARGUMENT_COUNT or _CLEAN_UP_KEYWORD in kwargs


def _convert_positional_argument(call: Call) -> Call:
    converted_call = call.replace(**{_CLEAN_UP_KEYWORD: call.args[-1]})
    converted_call.args = call.args[:-1]
    return converted_call


PATCH = Patch(
    name="decode-overrides",
    summary="batch_decode calls an override of decode once for each sequence, and decode accepts "
    "clean_up_tokenization_spaces by position",
    targets=(
        target_tokenizer(
            "batch_decode", _decode_each_sequence, "sequences", skip_if=_has_upstream_decode
        ),
        target_tokenizer("decode", _convert_positional_argument, skip_if=_has_v5_arguments),
    ),
    reproducer='tokenizer.__class__ = type("Custom", (type(tokenizer),), {"__module__": "job", '
    '"decode": lambda self, token_ids, **kwargs: str(token_ids)}); '
    "tokenizer.batch_decode([[5], [6]])",
    expected=["[5]", "[6]"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern("decode() takes from 2 to 3 positional arguments but 4 were given"),
    ),
    changed_results="An override of `decode` that expects one sequence received the whole batch, "
    "and could return one text for it. `batch_decode` now returns one text for each sequence.",
)
