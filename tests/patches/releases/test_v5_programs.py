"""Programs written for 5.x keep their results: their keywords, subclasses and saved directories."""

import functools
import shutil

import pytest
import tokenizers
import transformers
from tokenizers import normalizers, pre_tokenizers, processors

from tests.support import download_tokenizer, load_tokenizer, patches_disabled, requires_version

from .directories import get_class_directory, get_custom_directory, update_config
from .observe import observe_encodings

pytestmark = requires_version("5")


def load_with_and_without_shim(tokenizer_class, directory, **kwargs):
    with patches_disabled():
        unpatched = tokenizer_class.from_pretrained(directory, **kwargs)
    return tokenizer_class.from_pretrained(directory, **kwargs), unpatched


def observe_all_inputs(tokenizer):
    return observe_encodings(tokenizer, includes_whitespace=True)


class TestKeywords:
    def test_t5_ends_with_the_requested_eos_token(self):
        assert load_tokenizer("t5", eos_token="<extra_id_0>").encode("hi") == [7102, 32099]

    @pytest.mark.parametrize(
        ("directory_name", "class_name", "kwargs"),
        [
            ("deberta-v3.fast", "DebertaV2Tokenizer", {"do_lower_case": True}),
            ("deberta-v3.fast", "DebertaV2Tokenizer", {"split_by_punct": True}),
            (
                "albert-cased.fast",
                "AlbertTokenizer",
                {"do_lower_case": True, "keep_accents": False},
            ),
            ("bert-cased.fast", "BertTokenizer", {"cls_token": "<new>", "unk_token": "[MASK]"}),
            ("llama2-legacy.fast", "LlamaTokenizer", {"legacy": False, "add_bos_token": True}),
            ("smollm.fast", "GPT2Tokenizer", {"add_prefix_space": True}),
            ("whisper-en.fast", "WhisperTokenizer", {"language": "fr"}),
        ],
        ids=str,
    )
    def test_keyword_has_its_unpatched_effect(self, directory_name, class_name, kwargs):
        tokenizer_class = getattr(transformers, class_name)
        directory = get_class_directory(directory_name)
        patched, unpatched = load_with_and_without_shim(tokenizer_class, directory, **kwargs)
        text = "Hello World, ꙮ 12.</s>Über"
        assert patched.encode(text) == unpatched.encode(text)
        assert patched.encode(text) != tokenizer_class.from_pretrained(directory).encode(text)

    def test_keyword_that_repeats_the_config_has_its_unpatched_effect(self):
        patched, unpatched = load_with_and_without_shim(
            transformers.WhisperTokenizer, get_class_directory("whisper-en.fast"), language="en"
        )
        assert patched.encode("a") == unpatched.encode("a")

    def test_file_supplies_the_components_that_a_keyword_does_not_change(self):
        directory = get_custom_directory("other-template")
        tokenizer = transformers.BertTokenizer.from_pretrained(directory, cls_token="<mask>")
        assert tokenizer.tokenize("m²", add_special_tokens=True) == ["<mask>", "m2", "</s>"]

    def test_keyword_replaces_a_post_processor_that_differs_in_the_file(self):
        directory = get_custom_directory("bpe-xlmr")
        patched, unpatched = load_with_and_without_shim(
            transformers.RobertaTokenizer, directory, sep_token="<pad>"
        )
        assert patched.encode("a", "b") == unpatched.encode("a", "b")

    def test_new_special_token_has_a_valid_id_after_the_added_tokens_of_the_file(self):
        directory = get_custom_directory("other-template")
        tokenizer = transformers.BertTokenizer.from_pretrained(directory, cls_token="<new>")
        assert tokenizer.convert_ids_to_tokens(tokenizer.encode("a")) == ["<new>", "a", "</s>"]

    def test_added_tokens_decoder_replaces_the_added_tokens_of_the_file(self):
        patched, unpatched = load_with_and_without_shim(
            transformers.GPT2Tokenizer, get_class_directory("smollm.added"), added_tokens_decoder={}
        )
        assert patched.get_added_vocab() == unpatched.get_added_vocab()

    def test_list_argument_is_extended_as_on_unpatched_transformers(self):
        def load_and_get_list():
            special_tokens = ["<tool>"]
            directory = get_class_directory("mt5.fast")
            transformers.T5Tokenizer.from_pretrained(
                directory, additional_special_tokens=special_tokens, extra_ids=2
            )
            return special_tokens

        with patches_disabled():
            expected = load_and_get_list()
        assert load_and_get_list() == expected


class ForwardingTokenizer(transformers.GPT2TokenizerFast):
    def __init__(self, **kwargs):
        self.received_path = kwargs.get("tokenizer_file")
        super().__init__(**kwargs)


class TestSubclasses:
    @pytest.mark.parametrize(
        "tokenizer_class", [ForwardingTokenizer, transformers.GPT2TokenizerFast]
    )
    def test_trust_remote_code_in_the_config_keeps_the_vocabulary(self, tokenizer_class, tmp_path):
        directory = shutil.copytree(get_custom_directory("digits"), tmp_path / "copy")
        expected = observe_all_inputs(tokenizer_class.from_pretrained(directory))
        update_config(directory, trust_remote_code=True)
        tokenizer = tokenizer_class.from_pretrained(directory)
        assert observe_all_inputs(tokenizer) == expected
        assert vars(tokenizer).get("received_path") in (None, str(directory / "tokenizer.json"))

    def test_other_model_attribute_receives_the_whole_vocabulary(self):
        class WordTokenizer(transformers.TokenizersBackend):
            model = tokenizers.models.WordLevel

            def __init__(self, vocab=None, **kwargs):
                self._tokenizer = tokenizers.Tokenizer(self.model(vocab or {}, unk_token="[UNK]"))
                super().__init__(**kwargs)

        class WordBertTokenizer(transformers.BertTokenizer):
            model = tokenizers.models.WordLevel

            def __init__(self, **kwargs):
                self.vocabulary_size = len(kwargs["vocab"])
                super().__init__(**kwargs)

        directory = download_tokenizer("bert")
        assert len(WordTokenizer.from_pretrained(directory)) == 30522
        assert WordBertTokenizer.from_pretrained(directory).vocabulary_size == 30522

    @pytest.mark.parametrize(
        ("directory_name", "class_name", "changed_kwargs"),
        [
            ("deberta-v3.fast", "DebertaV2Tokenizer", {"do_lower_case": True}),
            ("t5.fast", "T5Tokenizer", {"eos_token": tokenizers.AddedToken("<extra_id_0>")}),
            ("smollm.fast", "GPT2Tokenizer", {"merges": []}),
            ("opt.fast", "GPT2Tokenizer", {"post_processor": processors.TemplateProcessing("$A")}),
        ],
        ids=["flag", "token", "merges", "post_processor"],
    )
    def test_changed_argument_has_its_unpatched_effect(
        self, directory_name, class_name, changed_kwargs
    ):
        base_class = getattr(transformers, class_name)

        class CustomTokenizer(base_class):
            def __init__(self, **kwargs):
                super().__init__(**{**kwargs, **changed_kwargs})

        directory = get_class_directory(directory_name)
        patched, unpatched = load_with_and_without_shim(CustomTokenizer, directory)
        assert patched.encode("Hello World") == unpatched.encode("Hello World")
        assert patched.encode("Hello World") != base_class.from_pretrained(directory).encode(
            "Hello World"
        )

    def test_keyword_keeps_its_effect_if_the_constructor_declares_tokenizer_file(self):
        class CustomTokenizer(transformers.DebertaV2Tokenizer):
            def __init__(self, tokenizer_file=None, **kwargs):
                super().__init__(tokenizer_file=tokenizer_file, **kwargs)

        directory = get_class_directory("deberta-v3.fast")
        patched, unpatched = load_with_and_without_shim(
            CustomTokenizer, directory, do_lower_case=True
        )
        assert patched.encode("Hello") == patched.encode("hello") == unpatched.encode("Hello")

    def test_vocabulary_modified_in_place_is_kept(self):
        class ExtendedTokenizer(transformers.T5Tokenizer):
            def __init__(self, vocab=None, **kwargs):
                vocab.append(("▁qqq", 0.0))
                super().__init__(vocab=vocab, **kwargs)

        tokenizer = ExtendedTokenizer.from_pretrained(get_class_directory("t5.fast"))
        assert tokenizer.tokenize("qqq") == ["▁qqq"]

    @pytest.mark.parametrize("class_name", ["GPTNeoXTokenizer", "LlamaTokenizer"])
    def test_overridden_update_post_processor_is_kept(self, class_name):
        class CustomTokenizer(getattr(transformers, class_name)):
            def update_post_processor(self):
                template = processors.TemplateProcessing("$A x x", special_tokens=[("x", 7)])
                self._tokenizer.post_processor = template

        directory = get_custom_directory("llama")
        assert CustomTokenizer.from_pretrained(directory, add_eos_token=True).encode("") == [7, 7]

    def test_constructor_runs_once(self):
        instances = []

        class CountingTokenizer(transformers.GPT2Tokenizer):
            def __init__(self, **kwargs):
                instances.append(self)
                super().__init__(**kwargs)

        directory = get_custom_directory("digits")
        assert [CountingTokenizer.from_pretrained(directory, add_prefix_space=True)] == instances


class TestDirectoriesSavedByV5:
    @pytest.mark.parametrize("kwargs", [{}, {"add_prefix_space": True}])
    def test_setting_that_the_generic_class_ignores_stays_ignored(self, kwargs, tmp_path):
        with patches_disabled():
            original = transformers.AutoTokenizer.from_pretrained(
                get_custom_directory("generic"), add_prefix_space=True
            )
            original.save_pretrained(tmp_path)
        reloaded = transformers.AutoTokenizer.from_pretrained(tmp_path, **kwargs)
        assert observe_all_inputs(reloaded) == observe_all_inputs(original)

    @pytest.mark.parametrize(
        "directory_name", ["bert-cased.fast", "t5.fast", "roberta.fast", "llama2-legacy.fast"]
    )
    def test_modified_backend_is_restored(self, directory_name, tmp_path):
        with patches_disabled():
            original = transformers.AutoTokenizer.from_pretrained(
                get_class_directory(directory_name)
            )
            backend = original.backend_tokenizer
            backend.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
            backend.pre_tokenizer = pre_tokenizers.Digits(individual_digits=True)
            original.save_pretrained(tmp_path)
        reloaded = type(original).from_pretrained(tmp_path)
        assert observe_all_inputs(reloaded) == observe_all_inputs(original)

    def test_cased_bert_stays_cased_without_the_config_entry(self, tmp_path):
        load_tokenizer("bert", do_lower_case=False).save_pretrained(tmp_path)
        (tmp_path / "tokenizer_config.json").write_text('{"backend": "tokenizers"}')
        assert transformers.BertTokenizer.from_pretrained(tmp_path).tokenize("Red") == ["[UNK]"]

    @pytest.mark.parametrize("add_bos_token", [False, True])
    def test_bos_flag_comes_from_the_post_processor(self, add_bos_token, tmp_path):
        directory = get_custom_directory("llama")
        original = transformers.LlamaTokenizer.from_pretrained(
            directory, add_bos_token=add_bos_token
        )
        original.save_pretrained(tmp_path)
        update_config(tmp_path, add_bos_token=not add_bos_token)  # Unpatched 5.x ignores the entry.
        reloaded = transformers.LlamaTokenizer.from_pretrained(tmp_path)
        assert reloaded.add_bos_token is add_bos_token
        assert (reloaded.encode("a")[0] == reloaded.bos_token_id) is add_bos_token

    @pytest.mark.parametrize("value", [False, True])
    @pytest.mark.parametrize(
        ("directory_name", "option"),
        [
            ("bert-cased.fast", "do_lower_case"),
            ("deberta-v3.fast", "do_lower_case"),
            ("deberta-v3.fast", "split_by_punct"),
            ("roberta.fast", "add_prefix_space"),
            ("roberta.fast", "trim_offsets"),
        ],
    )
    def test_edited_config_entry_has_its_unpatched_effect(
        self, directory_name, option, value, tmp_path
    ):
        with patches_disabled():
            directory = get_class_directory(directory_name)
            original = transformers.AutoTokenizer.from_pretrained(directory, **{option: not value})
            original.save_pretrained(tmp_path)
        update_config(tmp_path, **{option: value})
        patched, unpatched = load_with_and_without_shim(type(original), tmp_path)
        assert observe_all_inputs(patched) == observe_all_inputs(unpatched)

    def test_config_entry_that_v4_ignores_stays_ignored_after_a_save(self, tmp_path):
        directory = shutil.copytree(get_custom_directory("regex"), tmp_path / "copy")
        expected = observe_all_inputs(transformers.Qwen2Tokenizer.from_pretrained(directory))
        update_config(directory, add_prefix_space=True)
        transformers.Qwen2Tokenizer.from_pretrained(directory).save_pretrained(tmp_path / "saved")
        reloaded = transformers.Qwen2Tokenizer.from_pretrained(tmp_path / "saved")
        assert observe_all_inputs(reloaded) == expected


@pytest.mark.parametrize("method_name", ["from_pretrained", "_from_pretrained"])
def test_auto_load_is_detected_under_a_pass_through_wrapper(method_name, monkeypatch, tmp_path):
    base_class = transformers.PreTrainedTokenizerBase
    wrapped = vars(base_class)[method_name].__func__

    @functools.wraps(wrapped)
    def pass_through(*args, **kwargs):
        return wrapped(*args, **kwargs)

    monkeypatch.setattr(base_class, method_name, classmethod(pass_through))
    # For this model type 5.x ignores the configured Llama class, which adds BOS on 4.x.
    directory = shutil.copytree(get_custom_directory("byte-level-llama"), tmp_path / "copy")
    (directory / "config.json").write_text('{"model_type": "qwen2"}')
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    assert tokenizer.encode("") == [tokenizer.bos_token_id]
