"""On 5.x, assigning `add_bos_token` or `add_eos_token` removes the other special tokens.

Both flags start as False, regardless of the loaded post-processor, and each assignment rebuilds the
post-processor from the two flags alone. This is not fixed upstream. With the patch, a flag adds or
removes only its own token.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

from shim.core.call import Call, ReturnValue
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch, Target, get_issue_url
from shim.core.targets import FAST_MODULE_V5
from shim.patches.common.post_processors import (
    BOS_EOS_FLAGS,
    BosEosFlags,
    TemplateItem,
    build_post_processor,
    get_bos_eos_ids,
    get_effective_flags,
    get_template,
    store_flags,
)

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer, PostProcessor


def _record_cleared_flag(call: Call) -> None:
    """Record an explicit False in `init_kwargs`, because a flag that was never set is False too."""
    tokenizer, value = call.args[:2]
    flag_name = call.name.rpartition(".")[2]
    is_initialized = {"init_kwargs", "_tokenizer"} <= vars(tokenizer).keys()
    if value or not is_initialized:
        return
    if get_effective_flags(tokenizer)[BOS_EOS_FLAGS.index(flag_name)]:
        tokenizer.init_kwargs[flag_name] = False


def _update_post_processor(call: Call) -> Call | ReturnValue | None:
    tokenizer = call.args[0]
    if tokenizer._tokenizer is None:
        return None  # Upstream raises for an assignment before its constructor has run.
    reported = BosEosFlags(bool(tokenizer.add_bos_token), bool(tokenizer.add_eos_token))
    effective = get_effective_flags(tokenizer)
    requested = _get_requested_flags(tokenizer, reported, effective)

    # Upstream would reduce a template such as BERT's `[CLS] $A [SEP]` to `$A`.
    if _has_other_special_tokens(tokenizer, reported, effective):
        store_flags(tokenizer, requested)
        if requested != effective:
            tokenizer._tokenizer.post_processor = _edit_template(tokenizer, effective, requested)
        return ReturnValue(None)

    # `add_bos_token = False` must not change T5's `$A </s>`, but upstream would remove EOS.
    if any(effective) and requested == effective and requested != reported:
        store_flags(tokenizer, requested)
        return ReturnValue(None)

    # For `add_eos_token = True` on Llama's `<s> $A`, upstream is correct once both flags are True.
    if (requested.bos and not reported.bos) or (requested.eos and not reported.eos):
        store_flags(tokenizer, requested)
        return call

    return None


def _get_requested_flags(
    tokenizer: FastTokenizer, reported: BosEosFlags, effective: BosEosFlags
) -> BosEosFlags:
    """A token is requested if its flag is True, or if the template has it and the flag is unset."""
    flags = []
    for flag_name, is_enabled, is_in_template, token_id in zip(
        BOS_EOS_FLAGS, reported, effective, get_bos_eos_ids(tokenizer)
    ):
        is_unset = flag_name not in tokenizer.init_kwargs
        flags.append(token_id is not None and (is_enabled or (is_in_template and is_unset)))
    return BosEosFlags(*flags)


def _has_other_special_tokens(
    tokenizer: FastTokenizer, reported: BosEosFlags, effective: BosEosFlags
) -> bool:
    """Return whether the template has special tokens that neither flag controls."""
    special_token_count = len(get_template(tokenizer._tokenizer.post_processor).single) - 1
    if get_bos_eos_ids(tokenizer) == [None, None]:
        return special_token_count > 0
    # A True flag controls the token at its position, even after `bos_token` or `eos_token` changed.
    controlled_token_count = (reported.bos or effective.bos) + (reported.eos or effective.eos)
    return special_token_count > controlled_token_count


def _edit_template(
    tokenizer: FastTokenizer, effective: BosEosFlags, requested: BosEosFlags
) -> PostProcessor:
    """Return a post-processor with the current templates, and the `requested` BOS and EOS."""
    backend = tokenizer._tokenizer
    bos_id, eos_id = get_bos_eos_ids(tokenizer)

    def edit_items(items: Sequence[TemplateItem]) -> list[TemplateItem]:
        (_, first_type_id), (_, last_type_id) = items[0], items[-1]
        prefix = [(bos_id, first_type_id)] if requested.bos and bos_id is not None else []
        suffix = [(eos_id, last_type_id)] if requested.eos and eos_id is not None else []
        return [*prefix, *items[effective.bos : len(items) - effective.eos], *suffix]

    template = get_template(backend.post_processor)
    return build_post_processor(backend, edit_items(template.single), edit_items(template.pair))


PATCH = Patch(
    name="bos-eos-flags",
    summary="add_bos_token and add_eos_token each add or remove only their own token",
    targets=(
        Target(FAST_MODULE_V5, "TokenizersBackend.update_post_processor", _update_post_processor),
        *(
            Target(FAST_MODULE_V5, f"TokenizersBackend.{flag_name}", _record_cleared_flag)
            for flag_name in BOS_EOS_FLAGS
        ),
    ),
    # The template that this patch preserves is the model's only if it came from `tokenizer.json`.
    dependencies=("tokenizer-file",),
    reproducer='tokenizer.add_bos_token = False; tokenizer.tokenize("a", add_special_tokens=True)',
    expected=["[CLS]", "a", "[SEP]"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    changed_results="Assigning one flag removed CLS, SEP or the other flag's token from every "
    "encoding. Those tokens now remain, as on 4.x.",
    upstream_issue=get_issue_url(46722),
    uses_backend=True,
)
