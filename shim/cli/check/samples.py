"""The objects that a reproducer may use, besides those of transformers and tokenizers.

None of them needs network access. Each reproducer gets a new `tokenizer` and a new `backend`.
"""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from shim.core.introspection import parse_major_minor

if TYPE_CHECKING:
    from tokenizers import PreTokenizedString

    from shim.patches.common.types import Backend, FastTokenizer

WORDS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c", "d", "e")
VOCABULARY = {word: token_id for token_id, word in enumerate(WORDS)}


def make_bert_tokenizer(**kwargs: object) -> FastTokenizer:
    """Return a fast BERT tokenizer for `VOCABULARY`. It is `tokenizer` in a reproducer."""
    import transformers

    kwargs.setdefault("do_lower_case", True)  # The default differs between versions.
    # Before 2.9, only the constructor can disable special tokens.
    if parse_major_minor(transformers.__version__) < (2, 9):
        kwargs.setdefault("add_special_tokens", False)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "vocab.txt").write_text("\n".join(WORDS), encoding="utf-8")
        # Without `config.json`, 5.0 infers the model type from the random directory name.
        Path(directory, "config.json").write_text('{"model_type": "bert"}', encoding="utf-8")
        return transformers.BertTokenizerFast.from_pretrained(directory, **kwargs)


def make_word_level_backend() -> Backend:
    """Return a `tokenizers.Tokenizer` for `VOCABULARY`. It is `backend` in a reproducer."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    backend = Tokenizer(models.WordLevel(VOCABULARY, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    return backend


class SplitOnDashes:
    """A custom pre-tokenizer, for `PreTokenizer.custom`."""

    def pre_tokenize(self, text: PreTokenizedString) -> None:
        text.split(lambda _, piece: piece.split("-", "removed"))


class TensorDict(Mapping):  # type: ignore[type-arg]
    """A minimal 0-d `tensordict.TensorDict`, so that reproducers run without that package."""

    batch_dims = 0

    def __init__(self, **fields: object) -> None:
        self._fields = fields

    def __getitem__(self, key: str) -> object:
        return self._fields[key]

    def __len__(self) -> int:
        return 0

    def __iter__(self) -> Iterator[str]:
        raise TypeError("iteration over a 0-d tensordict")

    def keys(self) -> KeysView[str]:
        return self._fields.keys()

    def items(self) -> ItemsView[str, object]:
        return self._fields.items()

    def to_dict(self) -> dict[str, object]:
        return self._fields


def tensorclass(cls: type) -> type:
    """A minimal `tensordict.tensorclass`: instances are not mappings, and only have `to_dict`."""
    members = {name: vars(TensorDict)[name] for name in ("__init__", "batch_dims", "to_dict")}
    return type(cls.__name__, (), members)


def make_v4_21_pickle() -> bytes:
    """Return a pickled `PreTrainedTokenizerFast` that has only the attributes which 4.21 sets."""
    import transformers

    unset_tokens = "bos", "eos", "unk", "sep", "cls", "mask"
    tokenizer = object.__new__(transformers.PreTrainedTokenizerFast)
    vars(tokenizer).update(
        {f"_{name}_token": None for name in unset_tokens},
        _pad_token="[PAD]",
        _additional_special_tokens=[],
        _pad_token_type_id=0,
        _tokenizer=make_word_level_backend(),
        _decode_use_source_tokenizer=False,
        verbose=True,
        init_inputs=(),
        init_kwargs={},
        name_or_path="",
        _processor_class=None,
        model_max_length=8,
        padding_side="right",
        truncation_side="right",
        model_input_names=["input_ids", "attention_mask"],
        deprecation_warnings={},
    )
    return pickle.dumps(tokenizer)
