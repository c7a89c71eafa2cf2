"""From 4.43.0 to 5.23, `return_assistant_tokens_mask` can mark the wrong tokens.

Upstream looks up the tokens at the first and last character of an assistant turn. If such a
character belongs to no token, as whitespace may, the mask is empty or extends over the next turn.
The patch applies the rule of 5.24.0: a token is marked if it overlaps an assistant turn. It also
invalidates the `datasets` cache entries that may hold the wrong masks.
"""

from __future__ import annotations

import re
from contextvars import ContextVar
from itertools import islice
from typing import TYPE_CHECKING, Iterator, Sequence, Tuple

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.patch import Patch, Target, get_issue_url
from shim.core.proxies import AttributeProxy
from shim.core.targets import BASE_MODULE, target_processors, target_tokenizer
from shim.patches.common.features import convert_to_lists, get_tensor_type

if TYPE_CHECKING:
    from shim.patches.common.types import Array, BatchEncoding, Encoding

Span = Tuple[int, int]  # The start and the exclusive end of a range of characters.

_MASK_KEY = "assistant_masks"
_RENDER_FUNCTION = "_render_with_assistant_indices"
_TEMPLATE_MODULE = "transformers.utils.chat_template_utils"
_MEDIA_PARAMETERS = ("images", "videos", "audio")
_GENERATION_TAG = re.compile(rb"\{%[-+]?\s*generation\s*[-+]?%\}")
_HASH_SALT = b"assistant masks by token overlap"


class _RenderState:
    """The intermediate values of one `apply_chat_template` call, which its result omits."""

    def __init__(self) -> None:
        self.assistant_spans: list[Sequence[Span]] = []  # One entry for each conversation.
        self.processor_offsets: Array | None = None  # A processor deletes `offset_mapping`.
        self.has_corrected_span = False


_render_state: ContextVar[_RenderState | None] = ContextVar("render_state", default=None)


def _record_spans(call_next: CallNext, call: Call) -> tuple[str, Sequence[Span]]:
    text, spans = call_next(call)
    state = _render_state.get()
    if state:
        state.assistant_spans.append(spans)
    return text, spans


def _record_spans_before_v5_4(call_next: CallNext, call: Call) -> tuple[str, Sequence[Span]]:
    """Yield an empty block first, because these versions miss a turn at index 0 of the text."""
    template = call.get("compiled_template")
    first_blocks: list[str] = []

    def generate_blocks(*args: object, **kwargs: object) -> Iterator[str]:
        blocks = template.generate(*args, **kwargs)
        yield ""
        first_blocks.extend(islice(blocks, 1))
        yield from first_blocks
        yield from blocks

    template_proxy = AttributeProxy(template, {"generate": generate_blocks})
    text, spans = _record_spans(call_next, call.replace(compiled_template=template_proxy))
    state = _render_state.get()
    if state and spans and first_blocks[0] and spans[0] == (0, len(first_blocks[0])):
        state.has_corrected_span = True
    return text, spans


def _record_processor_offsets(call: Call) -> HookWrapper | None:
    state = _render_state.get()
    # Media placeholders expand the text, and these processors do not record by how much.
    if not state or any(call.get(name) is not None for name in _MEDIA_PARAMETERS):
        return None

    def record_offsets(call_next: CallNext, call: Call) -> object:
        batch = call_next(call)
        state.processor_offsets = batch.get("offset_mapping")
        return batch

    return HookWrapper(record_offsets)


def _intercept_mask_request(call: Call) -> HookWrapper | None:
    return HookWrapper(_apply_template) if call.get("return_assistant_tokens_mask") else None


def _apply_template(call_next: CallNext, call: Call) -> object:
    state = _RenderState()
    reset_token = _render_state.set(state)
    try:
        batch = call_next(call)
    finally:
        _render_state.reset(reset_token)
    if _correct_masks(batch, state) or state.has_corrected_span:
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


def _correct_masks(batch: BatchEncoding, state: _RenderState) -> bool:
    """Correct the masks of `batch` in place, and return whether any of them was wrong."""
    encodings = getattr(batch, "encodings", None)
    if state.processor_offsets is not None:
        offsets = convert_to_lists(state.processor_offsets)
    elif encodings and not all(map(_is_upstream_lookup_exact, encodings, state.assistant_spans)):
        offsets = [encoding.offsets for encoding in encodings]
    else:
        return False
    if _MASK_KEY not in batch or len(offsets) != len(state.assistant_spans):
        return False

    has_changed = False
    correct_masks = map(_build_mask, offsets, state.assistant_spans)
    for mask, correct_mask in zip(_split_masks(batch[_MASK_KEY]), correct_masks):
        if convert_to_lists(mask) != correct_mask:
            # Slice assignment preserves upstream's container type and dtype.
            is_torch = get_tensor_type(mask) == "pt"
            mask[:] = mask.new_tensor(correct_mask) if is_torch else correct_mask
            has_changed = True
    return has_changed


def _split_masks(masks: Array) -> Array:
    """Return one mask for each conversation. An unbatched call has no batch dimension."""
    is_flat = len(masks) == 0 or not hasattr(masks[0], "__len__") or getattr(masks, "ndim", 2) == 1
    is_ragged_array = getattr(masks, "dtype", None) == "O"
    return [masks] if is_flat and not is_ragged_array else masks


def _is_upstream_lookup_exact(encoding: Encoding, spans: Sequence[Span]) -> bool:
    """Return whether `char_to_token` finds the first and the last token of each span."""
    for start, end in spans:
        last_index = end > start and encoding.char_to_token(end - 1)
        if not last_index or encoding.char_to_token(start) is None:  # Upstream treats 0 as None.
            return False
        next_token_span = encoding.token_to_chars(last_index + 1)
        if next_token_span and next_token_span[0] < end:  # One character has several tokens.
            return False
    return True


def _build_mask(offsets: Sequence[Span], spans: Sequence[Span]) -> list[int]:
    mask = [0] * len(offsets)
    for span_start, span_end in spans:
        for index, (token_start, token_end) in enumerate(offsets):
            if token_start < span_end and token_end > span_start:
                mask[index] = 1
    return mask


def _salt_template_hash(call: Call) -> HookWrapper | None:
    """Change the `datasets` hash of a value whose pickle has a template with a generation block.

    The template may be an attribute of a tokenizer or a processor, an argument or a constant.
    """
    pickled_value = call.first_argument
    if type(pickled_value) is not bytes or not _GENERATION_TAG.search(pickled_value):
        return None
    salted_call = call.with_first_argument([pickled_value, _HASH_SALT])
    return HookWrapper(lambda call_next, _: call_next(salted_call))


def _target_renderer_before_v5_4(
    module: str, path: str, *, min_version: str | None = None, max_version_exclusive: str
) -> Target:
    return Target(
        module,
        path,
        lambda call: HookWrapper(_record_spans_before_v5_4),
        min_version=min_version,
        max_version_exclusive=max_version_exclusive,
    )


# Processors compute the masks in their own code, which raises before 4.54 and is correct from 5.18.
_PROCESSOR_TARGETS = tuple(
    target._replace(min_version="4.54.0", max_version_exclusive="5.18.0")
    for target in (
        Target(
            "transformers.processing_utils",
            "ProcessorMixin.apply_chat_template",
            _intercept_mask_request,
        ),
        *target_processors(_record_processor_offsets),
    )
)

PATCH = Patch(
    name="assistant-masks",
    summary="return_assistant_tokens_mask marks exactly the tokens of the assistant's turns",
    targets=(
        target_tokenizer("apply_chat_template", _intercept_mask_request),
        _target_renderer_before_v5_4(
            BASE_MODULE,
            f"PreTrainedTokenizerBase.{_RENDER_FUNCTION}",
            max_version_exclusive="4.45.0",
        ),
        _target_renderer_before_v5_4(
            BASE_MODULE, _RENDER_FUNCTION, min_version="4.45.0", max_version_exclusive="4.52.0"
        ),
        _target_renderer_before_v5_4(
            _TEMPLATE_MODULE, _RENDER_FUNCTION, min_version="4.52.0", max_version_exclusive="5.4.0"
        ),
        Target(
            _TEMPLATE_MODULE,
            _RENDER_FUNCTION,
            lambda call: HookWrapper(_record_spans),
            min_version="5.4.0",
        ),
        *_PROCESSOR_TARGETS,
        # The wildcards make this optional: `datasets` may be absent, or a package of the user.
        Target("datasets.fingerprint*", "Hasher*.hash_bytes", _salt_template_hash),
    ),
    reproducer="import jinja2; "
    'tokenizer.chat_template = "a {% generation %}b {% endgeneration %}c"; '
    'tokenizer.apply_chat_template([{"role": "user", "content": ""}], return_dict=True, '
    'return_assistant_tokens_mask=True)["assistant_masks"]',
    expected=[0, 1, 0],
    min_version="4.43.0",
    fixed_in="5.24.0",
    unpatched_outcome=WRONG_RESULT,
    changed_results="If an assistant turn started or ended with whitespace, its mask was empty or "
    "covered the following turns too. The masks now equal those of 5.24. A `datasets.map` whose "
    "function holds a chat template with a generation block is recomputed once.",
    upstream_issue=get_issue_url(47325),
    uses_backend=True,
    fastokens_limit="it does not apply, because that backend has no offsets and raises",
)
