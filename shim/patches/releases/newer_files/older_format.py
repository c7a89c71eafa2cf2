"""Converts the content of a `tokenizer.json` to the format of an older tokenizers version."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from shim.core.errors import InvalidArgumentError
from shim.core.introspection import parse_major_minor
from shim.patches.common.backend import CUSTOMIZABLE_COMPONENTS
from shim.patches.releases._components import find_components
from shim.patches.releases._load_context import parse_json_object

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

# The first transformers version that allows each tokenizers version.
_TRANSFORMERS_VERSIONS = {(0, 15): "4.35.2", (0, 19): "4.40", (0, 20): "4.45", (0, 22): "4.56"}
_MERGES_AS_PAIRS = re.compile(rb'"merges":\s*\[\s*\[')  # Written since 0.20.
_METASPACE_WITH_SPLIT = re.compile(rb'"prepend_scheme":\s*"\w+",\s*"split"')  # Since 0.19.


def convert_to_older_format(path: str) -> JsonObject | None:
    """Return the converted content, or None if the installed tokenizers reads the file as it is."""
    import tokenizers

    installed_version = parse_major_minor(tokenizers.__version__)
    if installed_version >= (0, 20):
        return None
    # Parsing a large file would slow down every load, so search for the newer syntax first.
    content = Path(path).read_bytes()
    has_merge_pairs = _MERGES_AS_PAIRS.search(content)
    has_newer_metaspace = installed_version < (0, 19) and _METASPACE_WITH_SPLIT.search(content)
    tokenizer_json = parse_json_object(content) if has_merge_pairs or has_newer_metaspace else None
    if tokenizer_json is None or tokenizer_json.get("version", "1.0") != "1.0":
        return None

    for feature, required_version in _find_newer_features(tokenizer_json, bool(has_merge_pairs)):
        if installed_version < required_version:
            raise InvalidArgumentError(
                f"{path} uses {feature}, which tokenizers {tokenizers.__version__} does not "
                f"support. It requires tokenizers {required_version[0]}.{required_version[1]}, "
                f"and so transformers {_TRANSFORMERS_VERSIONS[required_version]} or later."
            )
    if has_merge_pairs:
        tokenizer_json["model"]["merges"] = list(map(" ".join, tokenizer_json["model"]["merges"]))
    if installed_version < (0, 19):
        for name in CUSTOMIZABLE_COMPONENTS:
            for metaspace in find_components(tokenizer_json.get(name), "Metaspace"):
                metaspace.pop("split", None)
                metaspace.setdefault("add_prefix_space", metaspace.get("prepend_scheme") != "never")
    return tokenizer_json


def _find_newer_features(
    tokenizer_json: JsonObject, has_merge_pairs: bool
) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each feature that has no older equivalent, with the version that introduced it."""
    model, pre_tokenizer = tokenizer_json["model"], tokenizer_json.get("pre_tokenizer")
    if has_merge_pairs and any(" " in token for pair in model["merges"] for token in pair):
        yield "merges of tokens that contain a space", (0, 20)
    if model.get("ignore_merges"):
        yield "ignore_merges", (0, 19)
    if find_components(tokenizer_json.get("normalizer"), "ByteLevel"):
        yield "the ByteLevel normalizer", (0, 20)
    if find_components(pre_tokenizer, "FixedLength"):
        yield "the FixedLength pre-tokenizer", (0, 22)
    metaspaces = find_components(pre_tokenizer, "Metaspace")
    if not all(metaspace.get("split", True) for metaspace in metaspaces):
        yield "Metaspace with split=False", (0, 19)
    metaspaces += find_components(tokenizer_json.get("decoder"), "Metaspace")
    if any(metaspace.get("prepend_scheme") == "first" for metaspace in metaspaces):
        yield 'Metaspace with prepend_scheme="first"', (0, 15)
