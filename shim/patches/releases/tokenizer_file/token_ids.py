"""Reads the tokens that a model or a post-processor refers to, across different vocabularies."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from shim.patches.common.backend import build_backend, get_component_state
from shim.patches.common.post_processors import get_template, get_template_from_state
from shim.patches.releases._components import iter_components

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, JsonObject, Model, PostProcessor


def get_unknown_token_option(model: Model) -> JsonObject:
    """Return the entry that selects the unknown token in the serialized `model`."""
    if type(model).__name__ != "Unigram":
        return {"unk_token": model.unk_token}
    unknown_id = re.search(rb'"unk_id":(\d+)', model.__getstate__()[:100])
    return {"unk_id": int(unknown_id[1]) if unknown_id else None}


def get_unknown_token(model: Model) -> str | None:
    option = get_unknown_token_option(model)
    unknown_id = option.get("unk_id")
    token = option.get("unk_token") if unknown_id is None else model.id_to_token(unknown_id)
    return None if token is None else str(token)


def translate_post_processor(
    source: Backend, destination: Backend, tokenizer_json: JsonObject
) -> PostProcessor | None:
    """Return the post-processor of `source`, with the ids that its tokens have in `destination`.

    `destination` has the ids of `tokenizer_json`, so that file's post-processor is returned as is.
    """
    saved_template = get_template_from_state(tokenizer_json.get("post_processor"))
    if get_template(source.post_processor) == saved_template:
        return source.post_processor

    def translate_id(token_id: int) -> int:
        token = source.id_to_token(token_id)
        new_id = None if token is None else destination.token_to_id(token)
        return token_id if new_id is None else int(new_id)

    state = get_component_state(source.post_processor)
    for processor in iter_components(state):
        for special_token in processor.get("special_tokens", {}).values():
            special_token["ids"] = list(map(translate_id, special_token["ids"]))
        for key in processor.keys() & {"cls", "sep"}:
            processor[key][1] = translate_id(processor[key][1])
    return build_backend(post_processor=state).post_processor
