"""The restored methods that add special tokens to lists of ids, or describe their positions.

In 4.x these methods did not use the post-processor: each class had its own template, which it
filled with the current special tokens. Here `self` is a tokenizer of 5.x that has a backend.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator, Sequence

from shim.core.errors import InvalidArgumentError
from shim.patches.common.post_processors import FIRST_TEXT_ID, get_template

from .._legacy_class import LegacyClass, get_legacy_classes
from .._legacy_families import Slot, Template
from .resolution import RejectedCallError, find_user_override, resolve_result

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer, TokenIds

_TEXT_SLOTS = Slot.FIRST_TEXT, Slot.SECOND_TEXT
_ID_ATTRIBUTES = {
    Slot.BOS: "bos_token_id",
    Slot.BOS_IF_ENABLED: "bos_token_id",
    Slot.EOS: "eos_token_id",
    Slot.EOS_IF_ENABLED: "eos_token_id",
    Slot.CLS: "cls_token_id",
    Slot.CLS_IF_SET: "cls_token_id",
    Slot.SEP: "sep_token_id",
    Slot.SEP_IF_SET: "sep_token_id",
}
_LIST_ATTRIBUTES = {Slot.PREFIX_TOKENS: "prefix_tokens", Slot.SUFFIX_TOKENS: "suffix_tokens"}
_INDEX_IF_ENABLED = {Slot.BOS_IF_ENABLED: 0, Slot.EOS_IF_ENABLED: -1}


def _get_post_processor_ids(tokenizer: FastTokenizer) -> TokenIds:
    """Return the post-processor's ids for one text, with `FIRST_TEXT_ID` in place of the text."""
    return [token_id for token_id, _ in get_template(tokenizer._tokenizer.post_processor).single]


def _get_special_ids(tokenizer: FastTokenizer, slot: Slot) -> TokenIds:
    if slot in _LIST_ATTRIBUTES:
        return list(getattr(tokenizer, _LIST_ATTRIBUTES[slot], ()))
    # 5.x discards `add_bos_token` and `add_eos_token` on loading, so ask the post-processor.
    index = _INDEX_IF_ENABLED.get(slot)
    if index is not None and _get_post_processor_ids(tokenizer)[index] == FIRST_TEXT_ID:
        return []
    token_id = getattr(tokenizer, _ID_ATTRIBUTES[slot])
    is_omitted = token_id is None and slot in (Slot.CLS_IF_SET, Slot.SEP_IF_SET)
    return [] if is_omitted else [token_id]


def _fill_template(
    tokenizer: FastTokenizer, template: Template, ids: TokenIds, pair_ids: TokenIds | None
) -> Iterator[tuple[Slot, TokenIds, bool]]:
    """Yield each slot, its ids, and whether it belongs to the second segment."""
    texts = {Slot.FIRST_TEXT: ids, Slot.SECOND_TEXT: pair_ids or []}
    second = () if pair_ids is None else template.second
    for slots, is_second in (template.first, False), (second, True), (template.suffix, False):
        for slot in slots:
            slot_ids = texts[slot] if slot in texts else _get_special_ids(tokenizer, slot)
            yield slot, slot_ids, is_second


def _find_class_template(legacy_class: LegacyClass) -> Template | None:
    family = legacy_class.family
    return (legacy_class.is_fast and family.fast_template) or family.template


def _get_class_template(legacy_class: LegacyClass) -> Template:
    template = _find_class_template(legacy_class)
    if template is None:
        raise InvalidArgumentError(
            f"transformers 5.x cannot reproduce the special tokens of {legacy_class.name} of 4.x. "
            "Call tokenizer(text, text_pair), which adds them."
        )
    return template


def _copy_ids(ids: TokenIds | None) -> TokenIds | None:
    return None if ids is None else list(ids)


def build_input_ids(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, ids: TokenIds, pair_ids: TokenIds | None
) -> TokenIds:
    ids, pair_ids = list(ids), _copy_ids(pair_ids)
    if legacy_class.family.deduplicates_eos and not legacy_class.is_fast:
        for text_ids in ids, pair_ids:
            if text_ids and text_ids[-1] == tokenizer.eos_token_id:
                text_ids.pop()
    slots = _fill_template(tokenizer, _get_class_template(legacy_class), ids, pair_ids)
    return [token_id for _, slot_ids, _ in slots for token_id in slot_ids]


def build_type_ids(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, ids: TokenIds, pair_ids: TokenIds | None
) -> list[int]:
    family = legacy_class.family
    rule = (legacy_class.is_fast and family.fast_type_ids) or family.type_ids
    type_ids = []
    for slot, slot_ids, is_second in _fill_template(
        tokenizer, rule.template, ids, _copy_ids(pair_ids)
    ):
        segment_type_id = rule.second_type_id if is_second else 0
        type_ids += [rule.cls_type_id if slot is Slot.CLS else segment_type_id] * len(slot_ids)
    return type_ids


def build_mask(
    tokenizer: FastTokenizer, legacy_class: LegacyClass, ids: TokenIds, pair_ids: TokenIds | None
) -> list[int]:
    # The few fast classes that accepted such ids returned the same mask as their slow class.
    if legacy_class.is_fast:
        raise RejectedCallError(
            "A special tokens mask requires ids that already have special tokens. Call "
            "get_special_tokens_mask(ids, already_has_special_tokens=True)."
        )
    if not legacy_class.family.has_template_mask:
        raise InvalidArgumentError(
            f"transformers 5.x cannot reproduce the special tokens mask of {legacy_class.name} of "
            "4.x. Load the tokenizer with AutoTokenizer, and call "
            "tokenizer(text, return_special_tokens_mask=True)."
        )
    slots = _fill_template(tokenizer, _get_class_template(legacy_class), ids, _copy_ids(pair_ids))
    return [int(slot not in _TEXT_SLOTS) for slot, slot_ids, _ in slots for _ in slot_ids]


_BUILDERS = {
    "build_inputs_with_special_tokens": build_input_ids,
    "create_token_type_ids_from_sequences": build_type_ids,
    "get_special_tokens_mask": build_mask,
}
TEMPLATE_METHOD_NAMES = tuple(_BUILDERS)


def run_template_method(
    method_name: str,
    tokenizer: FastTokenizer,
    legacy_classes: Sequence[LegacyClass],
    ids: TokenIds,
    pair_ids: TokenIds | None = None,
) -> list[int]:
    """Return the result of one of `TEMPLATE_METHOD_NAMES`, if `legacy_classes` agree on it."""

    def get_result(legacy_class: LegacyClass) -> list[int]:
        result = _BUILDERS[method_name](tokenizer, legacy_class, ids, pair_ids)
        # `TokenizersBackend` lacks the default special tokens that a model's class had in 4.x.
        if None in result:
            raise InvalidArgumentError(
                f"{method_name} needs a special token of {legacy_class.name} that is not set on "
                "this tokenizer. Pass cls_token, sep_token, bos_token or eos_token to "
                "from_pretrained, or call tokenizer(text, text_pair)."
            )
        return result

    def describe_replacements() -> tuple[str, str]:
        slow_example, fast_example = (
            _BUILDERS[method_name](tokenizer, legacy_class, ids, pair_ids)
            for legacy_class in legacy_classes
        )
        advice = "build the list directly (here it is {!s:.120})"
        return advice.format(slow_example), advice.format(fast_example)

    return resolve_result(method_name, legacy_classes, get_result, describe_replacements)


def keeps_special_tokens(tokenizer: FastTokenizer) -> bool:
    """Return whether the methods that use a template may be restored on `tokenizer`.

    They may not if they would omit the special tokens that the post-processor adds, as those of
    the generic class did. A program that tests for them with `hasattr` then adds the tokens itself.
    """
    if find_user_override(tokenizer, ("build_inputs_with_special_tokens",)):
        return True  # The override adds the tokens, and may call the base class's method.
    has_special_tokens = tokenizer._tokenizer.num_special_tokens_to_add(False) > 0
    return all(
        _find_class_template(legacy_class)
        and (not has_special_tokens or build_input_ids(tokenizer, legacy_class, [], None))
        for legacy_class in get_legacy_classes(tokenizer)
    )


def matches_post_processor(tokenizer: FastTokenizer, legacy_class: LegacyClass) -> bool:
    """Return whether `legacy_class` lays out a single text exactly as the post-processor does."""
    family, text_ids = legacy_class.family, [FIRST_TEXT_ID]
    if family.template is None or not family.has_template_mask:
        return False
    ids = build_input_ids(tokenizer, legacy_class, text_ids, None)
    type_ids = build_type_ids(tokenizer, legacy_class, text_ids, None)
    expected = get_template(tokenizer._tokenizer.post_processor).single
    return len(ids) == len(type_ids) and tuple(zip(ids, type_ids)) == expected


def build_inputs_with_special_tokens(
    self: FastTokenizer, token_ids_0: TokenIds, token_ids_1: TokenIds | None = None
) -> TokenIds:
    """Add the model's special tokens to one list of ids, or to a pair."""
    name = "build_inputs_with_special_tokens"
    return run_template_method(name, self, get_legacy_classes(self), token_ids_0, token_ids_1)


def create_token_type_ids_from_sequences(
    self: FastTokenizer, token_ids_0: TokenIds, token_ids_1: TokenIds | None = None
) -> list[int]:
    """Return the `token_type_ids` for the result of `build_inputs_with_special_tokens`."""
    name = "create_token_type_ids_from_sequences"
    return run_template_method(name, self, get_legacy_classes(self), token_ids_0, token_ids_1)
