"""On 5.x, a restored method returns its result of 4.57.6, or raises and names the replacement.

`test_random_calls.py` compares random calls with 4.x. The literal ids here are those of 4.57.6.
"""

import copy
import json
import pickle

import pytest
import transformers

from shim.cli.check import samples
from tests.support import (
    download_tokenizer,
    load_tokenizer,
    only_patches,
    patches_disabled,
    requires_version,
)

from . import old_calls
from .reference_version import LAST_V4, run_on_version

pytestmark = requires_version("5")

CLS, SEP, CAT, DOG = 2, 3, 5, 6
VOCABULARY = "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "[unused1]", "[", "]"
TEMPLATE_METHODS = (
    "build_inputs_with_special_tokens",
    "create_token_type_ids_from_sequences",
    "prepare_for_model",
)
COPY_FUNCTIONS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda tokenizer: pickle.loads(pickle.dumps(tokenizer)),
}
# For each call on which the classes of 4.x disagreed: the call, the compared key, the results of
# the slow and the fast class, and a part of the advice in the error message.
AMBIGUOUS_CALLS = {
    "two strings": (
        lambda tokenizer: tokenizer.encode_plus(("cat", "dog")),
        "input_ids",
        ([CLS, CAT, DOG, SEP], [CLS, CAT, SEP, DOG, SEP]),
        r"tokenizer\(text, text_pair\).*convert_tokens_to_ids",
    ),
    "two strings outside the vocabulary": (
        lambda tokenizer: tokenizer.encode_plus(("Cat", "dog")),
        "input_ids",
        ([CLS, 1, DOG, SEP], [CLS, CAT, SEP, DOG, SEP]),
        r"tokenizer\(text, text_pair\).*convert_tokens_to_ids",
    ),
    "lengths": (
        lambda tokenizer: tokenizer.batch_encode_plus(
            ["cat dog cat", "cat"], padding=True, return_length=True
        ),
        "length",
        ([5, 3], [5, 5]),
        "count the ids",
    ),
    "overflow": (
        lambda tokenizer: tokenizer.encode_plus(
            "cat dog", max_length=3, truncation=True, return_overflowing_tokens=True
        ),
        "input_ids",
        ([CLS, CAT, SEP], [[CLS, CAT, SEP], [CLS, DOG, SEP]]),
        "slice the overflow",
    ),
    "empty second text": (
        lambda tokenizer: tokenizer.encode_plus("cat", ""),
        "input_ids",
        ([CLS, CAT, SEP, SEP], [CLS, CAT, SEP]),
        "same keywords",
    ),
    "pair truncated to an odd length": (
        lambda tokenizer: tokenizer.encode_plus(
            "cat cat", "dog dog", max_length=6, truncation=True
        ),
        "input_ids",
        ([CLS, CAT, CAT, SEP, DOG, SEP], [CLS, CAT, SEP, DOG, DOG, SEP]),
        "truncate the ids",
    ),
}


@pytest.fixture
def bert_directory(tmp_path):
    vocabulary = {token: token_id for token_id, token in enumerate(VOCABULARY)}
    transformers.BertTokenizer(vocabulary, do_lower_case=True).save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    return tmp_path


@pytest.fixture
def named_bert(bert_directory):
    return transformers.BertTokenizer.from_pretrained(bert_directory)


def load_auto(directory, **kwargs):
    return transformers.AutoTokenizer.from_pretrained(directory, **kwargs)


def test_published_tokenizers_give_the_results_of_v4(subtests):
    _, reference = run_on_version(LAST_V4, "old_calls.collect_v4_results")
    for name, (directory, class_name, expected) in reference["cases"].items():
        with subtests.test(name):
            tokenizer = getattr(transformers, class_name).from_pretrained(directory)
            assert old_calls.observe_text_methods(tokenizer) == expected["text"]
            if class_name == "AutoTokenizer":
                assert old_calls.observe_string_list(tokenizer) == expected["string list"]
            if name in ("answerdotai/ModernBERT-base", "generic"):
                assert not any(hasattr(tokenizer, method) for method in TEMPLATE_METHODS)
            else:
                assert old_calls.observe_id_methods(tokenizer) == expected["ids"]
            assert old_calls.observe_special_tokens(tokenizer) == expected["special tokens"]


def test_slow_tokenizer_gives_the_results_of_v4():
    expected = run_on_version(LAST_V4, "old_calls.collect_v4_results")[1]["slow"]
    tokenizer = transformers.ByT5Tokenizer()
    assert old_calls.observe_text_methods(tokenizer) == expected["text"]
    assert old_calls.observe_string_list(tokenizer) == expected["string list"]
    assert old_calls.observe_special_tokens(tokenizer) == expected["special tokens"]


def test_methods_work_without_other_patches(bert):
    with only_patches("removed-methods"):
        encoding = bert.encode_plus(
            "no change", max_length=6, truncation=True, pad_to_max_length=True
        )
        assert encoding["input_ids"] == [101, 2053, 2689, 102, 0, 0]
        assert bert.encode_plus(["no", "change", "."])["input_ids"] == [101, 2053, 2689, 1012, 102]


def test_prepare_for_model_keeps_an_empty_second_text(bert):
    encoding = bert.prepare_for_model([5], [], return_special_tokens_mask=True)
    assert encoding["input_ids"] == [101, 5, 102, 102]
    assert encoding["token_type_ids"] == [0, 0, 0, 1]
    assert encoding["special_tokens_mask"] == [1, 0, 1, 1]


def test_upstream_saves_and_decodes_as_unpatched(tmp_path):
    def observe_tokenizer():
        tokenizer = load_tokenizer(
            "bert", additional_special_tokens=["<x>"], clean_up_tokenization_spaces=True
        )
        tokenizer.save_pretrained(tmp_path)
        text = tokenizer.decode(tokenizer.encode("a , b ' c don't . it's ?"))
        return text, (tmp_path / "tokenizer_config.json").read_text()

    with patches_disabled():
        expected = observe_tokenizer()
    assert observe_tokenizer() == expected


@pytest.mark.parametrize("name", AMBIGUOUS_CALLS)
class TestAmbiguousCalls:
    def test_named_class_raises_with_both_replacements(self, name, named_bert):
        call_method, _, _, advice = AMBIGUOUS_CALLS[name]
        with pytest.raises(ValueError, match=f"BertTokenizer and BertTokenizerFast.*{advice}"):
            call_method(named_bert)

    def test_auto_tokenizer_selects_a_class(self, name, bert_directory):
        call_method, key, expected, _ = AMBIGUOUS_CALLS[name]
        tokenizers = load_auto(bert_directory, use_fast=False), load_auto(bert_directory)
        assert tuple(call_method(tokenizer)[key] for tokenizer in tokenizers) == expected


class TestCopies:
    @pytest.mark.parametrize("use_fast", [False, True])
    @pytest.mark.parametrize("copy_name", COPY_FUNCTIONS)
    def test_copy_keeps_the_selected_class(self, copy_name, use_fast, bert_directory):
        call_method, key, expected, _ = AMBIGUOUS_CALLS["two strings"]
        original = load_auto(bert_directory, use_fast=use_fast)
        copied = COPY_FUNCTIONS[copy_name](COPY_FUNCTIONS[copy_name](original))
        assert call_method(copied)[key] == expected[use_fast]
        assert vars(copied).keys() == vars(original).keys()

    @pytest.mark.parametrize("copy_name", COPY_FUNCTIONS)
    def test_copy_of_a_generic_tokenizer_keeps_its_model_class(self, copy_name, bert_directory):
        (bert_directory / "config.json").write_text('{"model_type": "modernbert"}')
        copied = COPY_FUNCTIONS[copy_name](load_auto(bert_directory))
        assert copied.prepare_for_model([CAT])["input_ids"] == [CLS, CAT, SEP]

    def test_unset_special_token_raises_instead_of_becoming_none(self, bert_directory):
        (bert_directory / "config.json").write_text('{"model_type": "modernbert"}')
        (bert_directory / "tokenizer_config.json").write_text(
            '{"tokenizer_class": "BertTokenizer"}'
        )
        tokenizer = load_auto(bert_directory)
        tokenizer.cls_token = None
        for method in tokenizer.build_inputs_with_special_tokens, tokenizer.prepare_for_model:
            with pytest.raises(ValueError, match="special token of BertTokenizerFast"):
                method([CAT])

    def test_pickle_loads_without_the_shim(self, bert_directory):
        pickled = pickle.dumps(load_auto(bert_directory))
        assert b"shim" not in pickled.replace(bytes(bert_directory), b"")
        with patches_disabled():
            assert pickle.loads(pickled).encode("cat") == [CLS, CAT, SEP]

    def test_selected_class_does_not_change_the_datasets_hash(self, bert_directory):
        hash_object = pytest.importorskip("datasets.fingerprint").Hasher.hash
        with patches_disabled():
            expected = hash_object(load_auto(bert_directory))
        assert hash_object(load_auto(bert_directory)) == expected


class TestSpecialTokens:
    def test_templates_use_the_current_special_tokens(self, named_bert):
        named_bert.add_special_tokens({"cls_token": "<c>"})
        expected = [len(VOCABULARY), CAT, SEP]
        assert named_bert.build_inputs_with_special_tokens([CAT]) == expected
        assert named_bert.prepare_for_model([CAT])["input_ids"] == expected
        with pytest.raises(ValueError, match="ambiguous"):  # The fast class kept the old token.
            named_bert.encode_plus("cat")

    @pytest.mark.parametrize("method_name", TEMPLATE_METHODS)
    def test_generic_class_lacks_methods_that_drop_special_tokens(self, method_name, named_bert):
        tokenizer = transformers.TokenizersBackend(tokenizer_object=named_bert.backend_tokenizer)
        assert not hasattr(tokenizer, method_name)
        with pytest.raises(AttributeError, match=r"Call tokenizer\(text, text_pair\)"):
            getattr(tokenizer, method_name)

    def test_generic_subclass_that_adds_special_tokens_has_the_methods(self, named_bert):
        class Subclass(transformers.TokenizersBackend):
            def build_inputs_with_special_tokens(self, ids, pair_ids=None):
                return [CLS, *super().build_inputs_with_special_tokens(ids, pair_ids), SEP]

        tokenizer = Subclass(tokenizer_object=named_bert.backend_tokenizer)
        assert tokenizer.prepare_for_model([CAT])["input_ids"] == [CLS, CAT, SEP]

    def test_generic_class_without_special_tokens_has_the_methods(self):
        backend = samples.make_word_level_backend()
        tokenizer = transformers.TokenizersBackend(tokenizer_object=backend)
        assert tokenizer.build_inputs_with_special_tokens([5], [6]) == [5, 6]
        assert tokenizer.create_token_type_ids_from_sequences([5], [6]) == [0, 1]

    def test_sanitize_special_tokens_counts_only_new_tokens(self, named_bert):
        named_bert.bos_token = "<new>"
        assert [named_bert.sanitize_special_tokens() for _ in range(2)] == [1, 0]
        assert named_bert.bos_token_id == len(VOCABULARY)

    def test_additional_special_tokens_are_assignable(self, tiny_bert):
        tiny_bert.additional_special_tokens += ["a"]
        tiny_bert.add_special_tokens({"extra_special_tokens": ["<b>"]}, False)
        assert tiny_bert.additional_special_tokens == ["a", "<b>"]
        assert {"a", "<b>"} <= set(tiny_bert.all_special_tokens)
        tiny_bert.additional_special_tokens_ids = [6]
        assert tiny_bert.extra_special_tokens == ["b"]
        tiny_bert.additional_special_tokens = None
        assert tiny_bert.additional_special_tokens is None
        assert tiny_bert.all_special_tokens == list(tiny_bert.special_tokens_map.values())

    def test_assignment_before_the_constructor_is_kept(self):
        class EarlyAssignment(transformers.BertTokenizer):
            def __init__(self):
                self.additional_special_tokens = ["<a>"]
                super().__init__()

        assert EarlyAssignment().additional_special_tokens == ["<a>"]

    def test_config_of_late_v4_keeps_additional_special_tokens(self, tiny_bert, tmp_path):
        tiny_bert.add_tokens(["<a>"], special_tokens=True)
        tiny_bert.save_pretrained(tmp_path)
        config = {"additional_special_tokens": ["<a>"], "extra_special_tokens": {}}
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
        assert type(tiny_bert).from_pretrained(tmp_path).additional_special_tokens == ["<a>"]


class TestArguments:
    def test_never_split_token_raises_until_it_is_added(self, bert_directory):
        tokenizer = transformers.BertTokenizer.from_pretrained(
            bert_directory, never_split=["[unused1]"]
        )
        assert tokenizer.encode_plus("cat")["input_ids"] == [CLS, CAT, SEP]
        with pytest.raises(ValueError, match=r"add_tokens\(\['\[unused1\]'\]"):
            tokenizer.encode_plus("cat [unused1]")
        tokenizer.add_tokens(["[unused1]"], special_tokens=True)
        assert tokenizer.encode_plus("cat [unused1]")["input_ids"] == [CLS, CAT, 7, SEP]

    def test_assigned_special_token_in_a_text_raises(self, named_bert):
        named_bert.additional_special_tokens = ["[unused1]"]
        with pytest.raises(ValueError, match=r"splits '\[unused1\]'"):
            named_bert.batch_encode_plus(["cat", "cat [unused1]"])

    def test_do_basic_tokenize_false_raises(self, bert_directory):
        tokenizer = load_auto(bert_directory, use_fast=False, do_basic_tokenize=False)
        with pytest.raises(ValueError, match="do_basic_tokenize=False"):
            tokenizer.encode_plus("cat")

    def test_unknown_keyword_raises(self, named_bert):
        with pytest.raises(TypeError, match="unexpected keyword argument 'maxlen'"):
            named_bert.encode_plus("cat", maxlen=4)

    @pytest.mark.filterwarnings("ignore:`prepare_seq2seq_batch` is deprecated")
    def test_prepare_seq2seq_batch_applies_or_rejects_languages(self, named_bert):
        mbart = transformers.MBartTokenizer()
        language_ids = mbart.convert_tokens_to_ids(["de_DE", "fr_XX"])
        for batch in (
            mbart.prepare_seq2seq_batch(["a"], src_lang="de_DE", tgt_texts=["b"], tgt_lang="fr_XX"),
            mbart.prepare_seq2seq_batch(["a"], "de_DE", ["b"], "fr_XX"),
        ):
            assert [batch["input_ids"][0][-1], batch["labels"][0][-1]] == language_ids
        with pytest.raises(ValueError, match="cannot apply src_lang='de_DE'"):
            named_bert.prepare_seq2seq_batch(["cat"], src_lang="de_DE")

    def test_deprecation_warnings_name_the_caller(self, named_bert):
        with pytest.warns((UserWarning, FutureWarning)) as warning_records:
            named_bert.as_target_tokenizer()
            named_bert.prepare_seq2seq_batch(["cat"])
        assert [record.filename for record in warning_records] == [__file__] * 2


class TestOverrides:
    def test_mixin_takes_precedence(self):
        class CompatibilityMixin:
            def encode_plus(self, text):
                return "mixin result"

        tokenizer = type("Subclass", (transformers.BertTokenizer, CompatibilityMixin), {})()
        tokenizer.additional_special_tokens = ["assigned"]
        assert tokenizer.encode_plus("a") == "mixin result"
        assert tokenizer.additional_special_tokens == ["assigned"]
        with patches_disabled():
            assert not hasattr(transformers.BertTokenizer(), "encode_plus")

    def test_call_override_can_use_encode_plus(self):
        class Subclass(transformers.BertTokenizer):
            def __call__(self, text):
                return super().encode_plus(text)

        tokenizer = Subclass.from_pretrained(download_tokenizer("bert"))
        assert tokenizer("red")["input_ids"] == [101, 2417, 102]

    def test_build_inputs_override_is_applied_or_raises(self):
        class Subclass(transformers.GPT2Tokenizer):
            def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
                return [self.bos_token_id, *token_ids_0, self.eos_token_id]

        tokenizer = Subclass({"<|endoftext|>": 0, "a": 1}, [])
        # Only the slow class accepted ids, and only it called the override for a text.
        assert tokenizer.encode_plus([1, 1], max_length=3, truncation=True)["input_ids"] == [
            0,
            1,
            0,
        ]
        assert tokenizer.prepare_for_model([1])["input_ids"] == [0, 1, 0]
        with pytest.raises(ValueError, match="ambiguous"):
            tokenizer.encode_plus("a")
        with pytest.raises(ValueError, match="ambiguous"):
            tokenizer.batch_encode_plus(["a"])

    @pytest.mark.parametrize(
        "method_name",
        [
            "_convert_token_to_id",
            "_encode_plus",
            "_tokenize",
            "prepare_for_tokenization",
            "tokenize",
        ],
    )
    def test_override_that_the_backend_bypasses_raises(self, method_name):
        subclass = type("Subclass", (transformers.BertTokenizer,), {method_name: lambda *_: []})
        with pytest.raises(ValueError, match=method_name):
            subclass().encode_plus("cat")
        with pytest.raises(ValueError, match=method_name):
            subclass().batch_encode_plus(["cat"])

    @pytest.mark.parametrize("base_name", ["ByT5Tokenizer", "TokenizersBackend"])
    def test_encode_plus_override_of_a_single_class_runs_once(self, base_name):
        texts = []

        class Subclass(getattr(transformers, base_name)):
            def _encode_plus(self, text, **kwargs):
                texts.append(text)
                return super()._encode_plus("b", **kwargs)

        is_slow = base_name == "ByT5Tokenizer"
        backend = {} if is_slow else {"tokenizer_object": samples.make_word_level_backend()}
        tokenizer = Subclass(**backend)
        ids = tokenizer.encode_plus("a")["input_ids"]
        assert texts == ["a"]
        assert ids == tokenizer.encode("b")
