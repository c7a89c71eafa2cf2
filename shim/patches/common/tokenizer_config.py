"""Adds entries to the `tokenizer_config.json` that `save_pretrained` has just written."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Iterable, Mapping

from .post_processors import BOS_EOS_FLAGS

if TYPE_CHECKING:
    from .types import Tokenizer


def add_config_entries(saved_paths: Iterable[str | Path], entries: Mapping[str, object]) -> None:
    """Add `entries` to the config among `saved_paths`, keeping existing entries and formatting."""
    config_path = next(path for path in saved_paths if str(path).endswith("tokenizer_config.json"))
    config = {**entries, **json.loads(Path(config_path).read_bytes())}
    text = json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False)
    Path(config_path).write_text(text + "\n", encoding="utf-8")


def add_flag_entries(saved_paths: Iterable[str | Path], tokenizer: Tokenizer) -> None:
    """Add `add_bos_token` and `add_eos_token`, which 5.x omits, if the constructor passed them."""
    init_kwargs = tokenizer.init_kwargs
    names = [name for name in BOS_EOS_FLAGS if name in init_kwargs]
    flags = {name: bool(getattr(tokenizer, name, init_kwargs[name])) for name in names}
    if flags:
        add_config_entries(saved_paths, flags)
