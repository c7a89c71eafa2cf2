"""Builds small BPE tokenizers that fastokens accepts, and enables fastokens temporarily."""

import contextlib
import io
import json

import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from shim.cli.check.samples import WORDS

SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}


@contextlib.contextmanager
def enable_fastokens():
    import fastokens

    with contextlib.redirect_stdout(io.StringIO()):
        fastokens.patch_transformers()
    try:
        yield
    finally:
        fastokens.unpatch_transformers()


def build_backend():
    """Return a byte-level BPE backend that encodes words like the sample BERT tokenizer."""
    tokens = dict.fromkeys((*WORDS, *sorted(pre_tokenizers.ByteLevel.alphabet()), "11"))
    vocabulary = {token: token_id for token_id, token in enumerate(tokens)}
    backend = Tokenizer(models.BPE(vocabulary, [("1", "1")]))
    backend.normalizer = normalizers.Lowercase()
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(" ", "removed"), byte_level]
    )
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 2), ("[SEP]", 3)]
    )
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(list(SPECIAL_TOKENS.values()))
    return backend


def save_directory(directory, backend, model_type="gpt2", **config):
    """Write the files that 4.x would save for `backend`, and return their directory."""
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **SPECIAL_TOKENS, **config}
    backend.save(str(directory / "tokenizer.json"))
    (directory / "config.json").write_text(json.dumps({"model_type": model_type}))
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    return str(directory)


def load_with_fastokens(directory, class_name="PreTrainedTokenizerFast", **kwargs):
    with enable_fastokens():
        tokenizer = getattr(transformers, class_name).from_pretrained(directory, **kwargs)
    assert type(tokenizer.backend_tokenizer).__module__.startswith("fastokens")
    return tokenizer
