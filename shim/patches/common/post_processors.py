"""Reads and builds post-processors, and relates them to `add_bos_token` and `add_eos_token`."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Sequence, Tuple

from .backend import build_backend, serialize_component

if TYPE_CHECKING:
    from .types import Backend, FastTokenizer, JsonObject, PostProcessor

# In a template, these placeholder ids mark the positions of the first and the second text.
FIRST_TEXT_ID, SECOND_TEXT_ID = 2**31 - 2, 2**31 - 1
BOS_EOS_FLAGS = "add_bos_token", "add_eos_token"

TemplateItem = Tuple[int, int]  # A token id or a placeholder id, and its token type id.


class BosEosFlags(NamedTuple):
    """The values of `add_bos_token` and `add_eos_token`, in the order of `BOS_EOS_FLAGS`."""

    bos: bool
    eos: bool


# On 4.x, these classes ignore the post-processor in `tokenizer.json` and build one from the flags.
_V4_DEFAULT_FLAGS = {
    **dict.fromkeys(("Llama", "CodeLlama", "Gemma", "Cohere"), BosEosFlags(bos=True, eos=False)),
    "GPTNeoX": BosEosFlags(bos=False, eos=False),
}


def get_model_family(class_name: object) -> str:
    """Return the prefix of a tokenizer class name, such as "Llama" for "LlamaTokenizerFast"."""
    return str(class_name).partition("Tokenizer")[0]


def get_default_flags(family: str) -> BosEosFlags | None:
    """Return the default flags of `family` on 4.x, or None if its 4.x class has no such flags."""
    return _V4_DEFAULT_FLAGS.get(family)


class PostProcessorTemplate(NamedTuple):
    """The output of a post-processor. Post-processors with equal templates are equivalent."""

    single: tuple[TemplateItem, ...]
    pair: tuple[TemplateItem, ...]
    offsets: tuple[tuple[int, int], ...]  # For a pair of texts with leading and trailing spaces.

    def get_flags(self, bos_id: int | None, eos_id: int | None) -> BosEosFlags:
        """Return whether a single text starts with `bos_id`, and whether it ends with `eos_id`."""
        return BosEosFlags(self.single[0][0] == bos_id, self.single[-1][0] == eos_id)


def get_template(post_processor: PostProcessor | None) -> PostProcessorTemplate:
    """Return the template of any type of post-processor, by applying it to placeholder texts."""
    return _compute_template(serialize_component(post_processor))


def get_template_from_state(state: JsonObject | None) -> PostProcessorTemplate:
    """Return the template of a post-processor as `tokenizer.json` stores it."""
    return _compute_template(json.dumps(state).encode())


@lru_cache(maxsize=32)
def _compute_template(serialized_post_processor: bytes) -> PostProcessorTemplate:
    vocabulary = {" a ": FIRST_TEXT_ID, " b ": SECOND_TEXT_ID}
    backend = build_backend(vocabulary, post_processor=json.loads(serialized_post_processor))
    single, pair = backend.encode(" a "), backend.encode(" a ", " b ")
    return PostProcessorTemplate(
        single=tuple(zip(single.ids, single.type_ids)),
        pair=tuple(zip(pair.ids, pair.type_ids)),
        offsets=tuple(pair.offsets),
    )


def get_bos_eos_ids(tokenizer: FastTokenizer) -> list[int | None]:
    """Return the BOS and EOS ids on 5.x. Reading an unset `bos_token_id` could log an error."""
    tokens = [tokenizer._special_tokens_map.get(name) for name in ("bos_token", "eos_token")]
    return [tokenizer._tokenizer.token_to_id(str(token)) if token else None for token in tokens]


def get_effective_flags(tokenizer: FastTokenizer) -> BosEosFlags:
    """Return whether a 5.x tokenizer adds BOS and EOS, regardless of what its flags report."""
    template = get_template(tokenizer._tokenizer.post_processor)
    return template.get_flags(*get_bos_eos_ids(tokenizer))


def store_flags(tokenizer: FastTokenizer, flags: BosEosFlags) -> None:
    """Set the flags of a 5.x tokenizer directly, because the setters rebuild the post-processor."""
    vars(tokenizer).update(_add_bos_token=flags.bos, _add_eos_token=flags.eos)


def build_post_processor(
    backend: Backend, single: Sequence[TemplateItem], pair: Sequence[TemplateItem]
) -> PostProcessor:
    """Return a post-processor with the templates `single` and `pair`, for the ids of `backend`."""
    from tokenizers.processors import TemplateProcessing

    placeholders = {FIRST_TEXT_ID: "$A", SECOND_TEXT_ID: "$B"}
    special_tokens = {
        token_id: backend.id_to_token(token_id)
        for token_id, _ in (*single, *pair)
        if token_id not in placeholders
    }
    names = {**special_tokens, **placeholders}
    return TemplateProcessing(
        [f"{names[token_id]}:{type_id}" for token_id, type_id in single],
        [f"{names[token_id]}:{type_id}" for token_id, type_id in pair],
        [(token, token_id) for token_id, token in special_tokens.items()],
    )


def build_post_processor_from_flags(tokenizer: FastTokenizer, flags: BosEosFlags) -> PostProcessor:
    """Return the post-processor that 4.x builds, in which each text has its own BOS and EOS."""
    bos_id, eos_id = get_bos_eos_ids(tokenizer)
    prefix = [bos_id] if flags.bos and bos_id is not None else []
    suffix = [eos_id] if flags.eos and eos_id is not None else []
    first_items = [(token_id, 0) for token_id in (*prefix, FIRST_TEXT_ID, *suffix)]
    second_items = [(token_id, 1) for token_id in (*prefix, SECOND_TEXT_ID, *suffix)]
    return build_post_processor(tokenizer._tokenizer, first_items, first_items + second_items)
