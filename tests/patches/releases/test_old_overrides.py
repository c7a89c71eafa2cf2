"""On 5.x, the encoding overrides of a fast subclass from 4.x run as they do on 4.57.6."""

import pickle

import numpy as np
import pytest
import transformers

from tests.support import patches_disabled, requires_version

from . import fast_subclasses
from .fast_reference import get_expected, get_parent_directory
from .fast_scenarios import OVERRIDE_CLASS_NAMES, load_subclass, observe_calls

pytestmark = requires_version("5")


def load_byte_level(tokenizer_class):
    return tokenizer_class.from_pretrained(get_parent_directory() / "bytes")


@pytest.mark.parametrize("class_name", OVERRIDE_CLASS_NAMES)
def test_overrides_give_the_results_of_v4(class_name):
    tokenizer = load_subclass(get_parent_directory(), class_name, "bytes", {})
    expected = get_expected("overrides")[class_name]
    assert observe_calls(tokenizer) == expected
    assert observe_calls(pickle.loads(pickle.dumps(tokenizer))) == expected


def test_keyword_of_an_override_is_passed_to_it():
    tokenizer = load_byte_level(fast_subclasses.SuffixTokenizerFast)
    assert tokenizer.decode(tokenizer("a", suffix="b")["input_ids"]) == "<s>ab24</s>"


def test_labels_and_text_arrays_pass_through_the_overrides():
    tokenizer = load_byte_level(fast_subclasses.ReversingTokenizerFast)
    batch = tokenizer(np.array(["ab"]), text_target=["cd"], add_special_tokens=False)
    assert tokenizer.batch_decode(batch["input_ids"] + batch["labels"]) == ["ba", "dc"]
    assert tokenizer([])["input_ids"] == []


@pytest.mark.parametrize(
    ("texts", "kwargs", "error_type", "message"),
    [
        ((5,), {}, ValueError, "text must be a string"),
        (("a", [5]), {}, ValueError, "text_pair must be a string"),
        ((["a"], "b"), {}, TypeError, "text_pair must be a list"),
        ((["a"], ["b", "c"]), {}, ValueError, "text has 1 items"),
        (("a",), {"is_split_into_words": True}, TypeError, "must be a list or a tuple"),
        (("a",), {"unknown": 1}, TypeError, "unexpected keyword argument 'unknown'"),
    ],
)
def test_invalid_call_raises(texts, kwargs, error_type, message):
    tokenizer = load_byte_level(fast_subclasses.ReversingTokenizerFast)
    with pytest.raises(error_type, match=message):
        tokenizer(*texts, **kwargs)


class CompatibleTokenizer(transformers.PreTrainedTokenizerFast):
    """Relies on 5.x, where `_encode_plus` receives batches and nothing calls `encode_plus`."""

    def _encode_plus(self, text, **kwargs):
        return super()._encode_plus(text[::-1], **kwargs)

    def encode_plus(self, text):
        return self(text)


def test_subclass_written_for_v5_is_unchanged():
    tokenizer, texts = load_byte_level(CompatibleTokenizer), ["ab", "cd"]
    with patches_disabled():
        expected = tokenizer(texts), tokenizer.encode_plus("ab")
    assert (tokenizer(texts), tokenizer.encode_plus("ab")) == expected


def test_override_that_calls_the_tokenizer_does_not_recurse():
    class DelegatingTokenizer(fast_subclasses.FlagTokenizerFast):
        def encode_plus(self, text, **kwargs):
            return self(text, **kwargs)

        def _batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
            return self._encode_plus(batch_text_or_text_pairs, **kwargs)

    tokenizer = load_byte_level(DelegatingTokenizer)
    reference = load_byte_level(fast_subclasses.FlagTokenizerFast)
    assert tokenizer("a b") == tokenizer.encode_plus("a b") == reference("a b")
    assert tokenizer(["a", "b"]) == reference(["a", "b"])


def test_mode_switch_of_a_later_mixin_is_called():
    class RecordingMixin:
        def _switch_to_target_mode(self):
            self.has_switched = True

    class MixedTokenizer(transformers.PreTrainedTokenizerFast, RecordingMixin):
        pass

    tokenizer = load_byte_level(MixedTokenizer)
    tokenizer(text_target="a")
    assert tokenizer.has_switched


@pytest.mark.parametrize(
    "name", ["_call_one", "_batch_encode_plus", "_switch_to_input_mode", "_switch_to_target_mode"]
)
def test_only_subclasses_have_the_private_method(name, tiny_bert):
    assert not hasattr(tiny_bert, name)
    assert callable(getattr(load_byte_level(CompatibleTokenizer), name))
