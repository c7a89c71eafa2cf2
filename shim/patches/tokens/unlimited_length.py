"""On every version, `max_length=tokenizer.model_max_length` raises if the model has no limit.

`model_max_length` is then 1e30, which overflows the backend's integer type. Upstream treats that
value as unlimited only if `max_length` is omitted. The patch treats it so in both cases.
"""

from __future__ import annotations

from shim.core.call import Call
from shim.core.patch import ErrorPattern, Patch
from shim.core.targets import target_fast_tokenizer
from shim.patches.common.padding import is_unlimited


def _disable_length_limit(call: Call) -> Call | None:
    if not is_unlimited(call.get("max_length")):
        return None
    strategies = {}
    if call.get("truncation_strategy") != "do_not_truncate":
        strategies["truncation_strategy"] = call.module.TruncationStrategy.DO_NOT_TRUNCATE
    if call.get("padding_strategy") == "max_length":
        strategies["padding_strategy"] = call.module.PaddingStrategy.DO_NOT_PAD
    return call.replace(**strategies) if strategies else None


PATCH = Patch(
    name="unlimited-length",
    summary="max_length=tokenizer.model_max_length works for a tokenizer with no length limit",
    targets=target_fast_tokenizer("set_truncation_and_padding", _disable_length_limit),
    reproducer='tokenizer.encode("a", truncation=True, max_length=tokenizer.model_max_length)',
    expected=[2, 5, 3],
    error_patterns=(
        ErrorPattern(
            "OverflowError: int too big to convert", raised_in=("set_truncation_and_padding",)
        ),
    ),
    upstream_issue="https://github.com/flairNLP/flair/issues/2476",
)
