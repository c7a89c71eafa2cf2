"""Avoids parsing the model in `tokenizer.json`, which is nearly all of the file, repeatedly."""

from __future__ import annotations

import json
import re
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from shim.patches.releases._components import PIPELINE_COMPONENTS
from shim.patches.releases._load_context import parse_json_object, read_bytes

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

_MODEL_KEY = re.compile(rb',\s*"model"\s*:\s*\{')
_EMPTY_MODEL = {"type": "BPE", "vocab": {}, "merges": []}


def read_without_model(path: str | None) -> JsonObject:
    """Return the file's entries except "model". tokenizers writes that entry last."""
    content = read_bytes(path)
    model_key = _MODEL_KEY.search(content)
    entries = parse_json_object(content[: model_key.start()] + b"}") if model_key else None
    if not entries or not entries.keys() >= {"added_tokens", *PIPELINE_COMPONENTS}:
        entries = parse_json_object(content) or {}
        entries.pop("model", None)
    return entries


@contextmanager
def copy_without_model(tokenizer_json: JsonObject) -> Iterator[str | None]:
    """Yield the path of a temporary copy with an empty model, or None if it cannot be written.

    Upstream parses the file up to three times. It reads this copy instead, and the caller adds the
    vocabulary to the constructor's arguments, so no constructor receives the path.
    """
    content = json.dumps({**tokenizer_json, "model": _EMPTY_MODEL})
    with ExitStack() as stack:
        try:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "tokenizer.json")
            path.write_text(content, encoding="utf-8")
            copy_path: str | None = str(path)
        except OSError:
            copy_path = None
        yield copy_path
