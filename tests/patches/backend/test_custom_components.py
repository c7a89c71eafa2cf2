"""A `tokenizer_object` with custom Python components is copied exactly, and stays unchanged."""

import json
from pathlib import Path

import pytest
import tokenizers
from tokenizers import AddedToken, decoders, normalizers, pre_tokenizers

from shim.cli.check.samples import SplitOnDashes, make_word_level_backend
from tests.support import download_tokenizer, make_custom_backend, wrap_backend


class LowercaseNormalizer:
    def normalize(self, text):
        text.lowercase()


class PlusSignDecoder:
    def decode_chain(self, tokens):
        return ["+".join(tokens)]

    def decode(self, tokens):
        return "+".join(tokens)


@pytest.fixture
def backend():
    """A backend with a custom decoder, and with custom components inside `Sequence` components."""
    backend = make_word_level_backend()
    backend.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Normalizer.custom(LowercaseNormalizer())]
    )
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.PreTokenizer.custom(SplitOnDashes())]
    )
    backend.decoder = decoders.Decoder.custom(PlusSignDecoder())
    return backend


def test_custom_components_inside_sequences_are_used(backend):
    backend.enable_truncation(2)
    tokenizer = wrap_backend(backend, pad_token="<new>")
    assert tokenizer("A-B c")["input_ids"] == [5, 6, 7]
    assert tokenizer.decode([5, 6]) == "a+b"
    assert backend.encode("A-B c").ids == [5, 6]
    assert backend.decode([5, 6]) == "a+b"
    assert backend.token_to_id("<new>") is None
    assert vars(backend) == {}


def test_wrapper_class_with_custom_component_is_accepted():
    wrapper = tokenizers.BertWordPieceTokenizer(str(Path(download_tokenizer("bert"), "vocab.txt")))
    wrapper.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(SplitOnDashes())
    assert wrap_backend(wrapper).tokenize("one-two") == ["one", "two"]


def test_training_copy_does_not_change_original_vocabulary():
    backend = make_custom_backend()
    vocabulary = backend.get_vocab()
    backend_copy = wrap_backend(backend).backend_tokenizer
    trainer = tokenizers.trainers.WordLevelTrainer(show_progress=False)
    backend_copy.train_from_iterator(["x-y"], trainer)
    assert set(backend_copy.get_vocab()) == {"x", "y"}
    assert backend.get_vocab() == vocabulary


@pytest.mark.skipif(
    not hasattr(pre_tokenizers.Sequence, "__setitem__"),
    reason="this tokenizers version does not support item assignment on a Sequence",
)
def test_item_assignment_on_copy_does_not_change_original_sequence(backend):
    wrap_backend(backend).backend_tokenizer.pre_tokenizer[0] = pre_tokenizers.Digits()
    assert backend.encode("a b").ids == [5, 6]


def test_copy_has_same_added_tokens_and_settings(backend):
    backend.add_tokens([AddedToken("Word", single_word=True), AddedToken("RAW", normalized=False)])
    backend.add_special_tokens([AddedToken("<m>", lstrip=True), "[PAD]"])
    backend.add_tokens(["Late"])
    backend.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    backend.enable_truncation(20, stride=1)
    backend.enable_padding(direction="left", pad_to_multiple_of=4)
    backend_copy = wrap_backend(backend).backend_tokenizer

    text = "WORD swordfish raw RAW <m> LATE a-b"
    assert backend_copy.encode(text).ids == backend.encode(text).ids
    assert backend.token_to_id("Late") in backend_copy.encode(text).ids
    assert read_added_tokens(backend_copy) == read_added_tokens(backend)
    assert (backend_copy.truncation, backend_copy.padding) == (backend.truncation, backend.padding)


def read_added_tokens(backend):
    """Replace the custom components of `backend`, and return the added tokens in its JSON."""
    backend.normalizer = normalizers.NFC()
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.decoder = decoders.WordPiece()
    return json.loads(backend.to_str())["added_tokens"]
