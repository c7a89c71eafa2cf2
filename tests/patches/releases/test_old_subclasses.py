"""On 5.x, a fast subclass that was written for 4.x has the backend and the tokens of 4.57.6."""

import copy
import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer
from transformers.convert_slow_tokenizer import SentencePieceExtractor

from tests.support import count_patch_calls, patches_disabled, requires_version

from . import fast_subclasses
from .fast_reference import get_expected, get_parent_directory
from .fast_scenarios import LOADS, load_remote_code, load_subclass, observe_ids, observe_load

pytestmark = [requires_version("5"), pytest.mark.usefixtures("remote_code_cache")]


def load_case(name):
    return load_subclass(get_parent_directory(), *LOADS[name])


@pytest.mark.parametrize("name", LOADS)
def test_subclass_matches_v4_after_loading_copying_and_saving(name, tmp_path):
    tokenizer, expected = load_case(name), get_expected("loads")[name]
    tokenizer.save_pretrained(tmp_path)
    tokenizers = {
        "loaded": tokenizer,
        "copied": copy.deepcopy(tokenizer),
        "unpickled": pickle.loads(pickle.dumps(tokenizer)),
        "reloaded": type(tokenizer).from_pretrained(tmp_path),
    }
    results = {label: observe_load(value, LOADS[name][0]) for label, value in tokenizers.items()}
    assert results == dict.fromkeys(tokenizers, expected)


def test_converter_is_ignored_by_unpatched_transformers():
    with patches_disabled():
        tokenizer = load_case("inherited-constructor")
    assert tokenizer.tokenize("Hello") != load_case("inherited-constructor").tokenize("Hello")


def test_constructor_converts_a_vocabulary_path():
    path = str(get_parent_directory() / "pieces" / "tokenizer.model")
    assert observe_ids(fast_subclasses.PieceTokenizerFast(path)) == get_expected("constructor")


def test_constructor_without_files_raises():
    with pytest.raises(ValueError, match="needs a tokenizer_file"):
        fast_subclasses.FlagTokenizerFast()


def test_remote_code_is_saved_with_its_vocabulary_and_flags(tmp_path):
    tokenizer = load_remote_code(get_parent_directory())
    assert observe_ids(tokenizer) == get_expected("remote")
    tokenizer.save_pretrained(tmp_path / "pieces")
    assert observe_ids(load_remote_code(tmp_path)) == get_expected("remote")
    assert observe_ids(load_remote_code(tmp_path, from_slow=True)) == get_expected("remote")


def test_saved_files_and_pickles_load_without_the_shim(tmp_path):
    tokenizer, expected = load_case("converter"), get_expected("loads")["converter"]["single"]
    tokenizer.save_pretrained(tmp_path)
    pickled = pickle.dumps(tokenizer)
    assert b"shim." not in pickled
    with patches_disabled():
        reloaded = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
        assert observe_ids(reloaded)["single"] == expected
        assert observe_ids(pickle.loads(pickled))["single"] == expected


def test_directory_that_v5_saved_without_a_vocabulary_file_is_not_converted(tmp_path):
    original = load_case("converter")
    with patches_disabled():
        original.save_pretrained(tmp_path)
    reloaded = fast_subclasses.ReconvertedTokenizerFast.from_pretrained(tmp_path)
    assert reloaded.tokenize("Hello world") == original.tokenize("Hello world")


def test_pre_tokenizer_that_v5_saved_is_kept(tmp_path):
    original = load_case("plain-flags")
    original.backend_tokenizer.pre_tokenizer.add_prefix_space = True
    original.save_pretrained(tmp_path)
    assert type(original).from_pretrained(tmp_path).tokenize("a") == ["Ġa"]


def test_collator_pads_in_a_data_loader_worker():
    tokenizer, texts = load_case("converter"), ["Hello world", "a"]
    collator = pickle.loads(pickle.dumps(transformers.DataCollatorWithPadding(tokenizer)))
    features = [tokenizer(text).data for text in texts]
    loader = torch.utils.data.DataLoader(
        features, batch_size=2, collate_fn=collator, num_workers=1, multiprocessing_context="fork"
    )
    token_ids = next(iter(loader))["input_ids"]
    assert tokenizer.batch_decode(token_ids, skip_special_tokens=True) == ["hello world", "a"]


def test_flags_that_the_constructor_assigns_are_plain_attributes():
    tokenizer = load_case("plain-flags")
    assert (tokenizer.add_bos_token, tokenizer.add_eos_token) == (False, True)


def test_keyword_and_later_assignment_of_a_flag_have_their_v5_effect(tmp_path):
    load = fast_subclasses.FlagTokenizerFast.from_pretrained
    tokenizer = load(get_parent_directory() / "bytes", add_bos_token=False)
    assert tokenizer.tokenize("a", add_special_tokens=True) == ["a", "</s>"]
    tokenizer.add_bos_token = True
    tokenizer.save_pretrained(tmp_path)
    assert load(tmp_path).tokenize("a", add_special_tokens=True) == ["<s>", "a", "</s>"]


def test_token_keyword_is_special_as_on_v5(tmp_path):
    load = fast_subclasses.FlagTokenizerFast.from_pretrained
    tokenizer = load(get_parent_directory() / "bytes", image_token="<image>")
    tokenizer.save_pretrained(tmp_path)
    assert tokenizer.encode("<image>")[1] == tokenizer.image_token_id
    assert load(tmp_path).image_token_id == tokenizer.image_token_id


def test_direct_construction_keeps_the_template_if_a_flag_is_repeated():
    class PairedTokenizerFast(fast_subclasses.FlagTokenizerFast):
        slow_tokenizer_class = fast_subclasses.PieceTokenizer

    path = str(get_parent_directory() / "bytes" / "tokenizer.json")
    tokenizer = PairedTokenizerFast(tokenizer_file=path, bos_token="<s>", eos_token="</s>")
    assert tokenizer.tokenize("a", add_special_tokens=True) == ["<s>", "a", "</s>"]


def test_named_token_is_special_only_if_extra_special_tokens_lists_it(tmp_path):
    directory = get_parent_directory() / "marker"
    load = fast_subclasses.FlagTokenizerFast.from_pretrained
    load(directory, extra_special_tokens={"image_token": "<image>"}).save_pretrained(tmp_path)
    tokenizer = load(tmp_path)
    assert tokenizer.image_token_id in tokenizer.all_special_ids
    assert "<marker>" not in tokenizer.get_vocab()


def test_override_that_the_fast_base_class_would_skip_raises():
    with pytest.raises(TypeError, match="CharacterBertTokenizer overrides _tokenize"):
        load_subclass(get_parent_directory(), "CharacterBertTokenizer", "wordpiece", {})


@pytest.mark.parametrize(("segment_count", "has_type_ids"), [(2, True), (1, False)])
@pytest.mark.parametrize("class_name", ["PieceTokenizerFast", "PieceTokenizer"])
def test_token_type_ids_follow_the_model_config(class_name, segment_count, has_type_ids, tmp_path):
    directory = shutil.copytree(get_parent_directory() / "pieces", tmp_path / "pieces")
    (directory / "config.json").write_text(json.dumps({"type_vocab_size": segment_count}))
    encoding = load_subclass(tmp_path, class_name, "pieces", {})("a", "b")
    assert ("token_type_ids" in encoding) is has_type_ids


def test_tiktoken_converter_accepts_additional_special_tokens():
    from transformers.convert_slow_tokenizer import TikTokenConverter

    assert TikTokenConverter(additional_special_tokens=["<a>"]).extra_special_tokens == ["<a>"]


def test_extractor_still_accepts_a_model_type():
    extractor = SentencePieceExtractor(str(get_parent_directory() / "pieces" / "tokenizer.model"))
    assert len(extractor.extract(None)["vocab"]) == len(extractor.extract()[0]) == 800


class TestSubclassesWrittenForV5:
    def test_class_with_a_vocab_parameter_is_unchanged(self):
        class PortedTokenizer(transformers.PreTrainedTokenizerFast):
            slow_tokenizer_class = fast_subclasses.PieceTokenizer

            def __init__(self, vocab=None, vocab_file=None, tokenizer_file=None, **kwargs):
                self.vocabulary_size = len(vocab)
                super().__init__(vocab=vocab, **kwargs)

        with count_patch_calls() as call_counts:
            tokenizer = PortedTokenizer.from_pretrained(get_parent_directory() / "pieces")
        assert tokenizer.vocabulary_size == 800
        assert "old-subclasses" not in call_counts

    def test_flag_keeps_its_effect_without_the_v4_interface(self):
        class EosTokenizer(transformers.PreTrainedTokenizerFast):
            def __init__(self, tokenizer_file=None, **kwargs):
                super().__init__(tokenizer_file=tokenizer_file, add_eos_token=True, **kwargs)

        path = str(get_parent_directory() / "slow-class-with-file" / "tokenizer.json")
        tokenizer = EosTokenizer(path, bos_token="<s>", eos_token="</s>")
        tokenizer.add_eos_token = False
        assert tokenizer.eos_token_id not in tokenizer.encode("a")

    @pytest.mark.parametrize("source", ["tokenizer_file", "tokenizer_object", "from_pretrained"])
    def test_class_that_supplies_its_backend_is_unchanged(self, source):
        path = str(get_parent_directory() / "pieces-and-file" / "tokenizer.json")

        class FileTokenizer(transformers.PreTrainedTokenizerFast):
            def __init__(self, vocab_file=None, tokenizer_file=None, **kwargs):
                if source == "tokenizer_file":
                    backend_kwargs = {"tokenizer_file": path}
                else:
                    backend_kwargs = {"tokenizer_object": Tokenizer.from_file(path)}
                super().__init__(**backend_kwargs, add_eos_token=True, **kwargs)
                self._tokenizer.post_processor = None
                self.add_bos_token = True

        def observe_tokenizer():
            kwargs = {"bos_token": "<s>", "eos_token": "</s>", "image_token": "<image>"}
            if source == "from_pretrained":
                tokenizer = FileTokenizer.from_pretrained(Path(path).parent, **kwargs)
            else:
                tokenizer = FileTokenizer(**kwargs)
            return tokenizer.encode("a<image>"), tokenizer.image_token_id

        with patches_disabled():
            expected = observe_tokenizer()
        assert observe_tokenizer() == expected
