"""A constructor that assigns a special token before it calls `super().__init__` raises on 5.x.

4.57.6 stored such a value as an ordinary attribute. Later 5.x versions store it in a dict that does
not exist yet. With this patch, the assignment is ordinary again. Up to 4.46, a later assignment
such as `tokenizer.pad_token = tokenizer.eos_token` replaced the value. From 4.47, the ordinary
attribute hides the new token, so the patch removes it.
"""

from __future__ import annotations

from shim.core.call import Args, Call, Kwargs, ReturnValue
from shim.core.patch import ErrorPattern, Patch
from shim.core.targets import target_tokenizer


def _is_ordinary_assignment(name: str, args: Args, kwargs: Kwargs) -> bool:
    attributes = args[0].__dict__
    if "_special_tokens_map" in attributes:
        return name not in attributes or name not in attributes["_special_tokens_map"]
    return not name.endswith(("_token", "_token_id"))


def _assign_special_token(call: Call) -> Call | ReturnValue | None:
    tokenizer, name, value = call.args
    if "_special_tokens_map" in vars(tokenizer):
        del tokenizer.__dict__[name]
        return call
    token_name = name[: -len("_id")] if name.endswith("_id") else name
    if token_name not in tokenizer.SPECIAL_TOKENS_ATTRIBUTES:
        return None
    super(call.module.PreTrainedTokenizerBase, tokenizer).__setattr__(name, value)
    return ReturnValue(None)


PATCH = Patch(
    name="early-special-tokens",
    summary="a subclass can assign special tokens before it calls super().__init__",
    targets=(
        target_tokenizer("__setattr__", _assign_special_token, skip_if=_is_ordinary_assignment),
    ),
    reproducer='early = object.__new__(type(tokenizer)); early.pad_token = "a"; '
    'vars(early).update(vars(tokenizer)); early.pad_token = "b"; early.pad_token',
    expected="b",
    min_version="5.0.0",
    error_patterns=(ErrorPattern("has no attribute _special_tokens_map", ("__setattr__",)),),
    changed_results="If a constructor assigned a special token before `super().__init__`, later "
    "assignments to that token had no effect. They now replace it.",
    upstream_issue="https://github.com/VarunGumma/IndicTransToolkit/issues/29",
)
