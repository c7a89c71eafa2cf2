"""On 5.x, a slow subclass for 4.x gives the results of 4.57.6, and one for 5.x is unchanged."""

import copy
import json
import pickle

import pytest
import transformers

from tests.support import count_patch_calls, patches_disabled, requires_version

from .reference_version import LAST_V4, run_on_version
from .slow_classes import (
    CLASSES,
    TEXTS,
    ByteTokenizer,
    CharacterTokenizer,
    LowerCaseTokenizer,
    PublicOverridesTokenizer,
    create_tokenizer,
    observe_loaded_tokenizer,
    observe_tokenizer,
)

pytestmark = requires_version("5")
for_each_class = pytest.mark.parametrize("class_name", CLASSES)


@pytest.fixture(scope="module")
def v4_directory():
    return run_on_version(LAST_V4, "slow_classes.collect_results")[0]


@pytest.fixture(scope="module")
def v4_results():
    return run_on_version(LAST_V4, "slow_classes.collect_results")[1]


def read_files(directory):
    return {path.name: path.read_text("utf-8") for path in sorted(directory.iterdir())}


def encode_texts(tokenizer):
    words = tokenizer(["Hello", "NewWord", "."], is_split_into_words=True)
    return [dict(tokenizer(text)) for text in TEXTS], dict(tokenizer(list(TEXTS))), dict(words)


@for_each_class
def test_constructed_tokenizer_matches_v4(class_name, v4_results, tmp_path):
    tokenizer, expected = create_tokenizer(class_name), v4_results[class_name]
    assert observe_tokenizer(tokenizer) == expected["constructed"]
    tokenizer.save_pretrained(tmp_path)
    loaded_results = observe_tokenizer(CLASSES[class_name].from_pretrained(tmp_path))
    for name in "call", "batch", "words":
        assert loaded_results[name] == expected["loaded"][name]
    assert loaded_results["special ids"] == expected["constructed"]["special ids"]


@for_each_class
def test_loaded_tokenizer_and_its_copies_match_v4(class_name, v4_directory, v4_results):
    tokenizer = CLASSES[class_name].from_pretrained(v4_directory / class_name)
    copies = copy.copy(tokenizer), copy.deepcopy(tokenizer), pickle.loads(pickle.dumps(tokenizer))
    for instance in (tokenizer, *copies):
        assert observe_loaded_tokenizer(instance) == v4_results[class_name]["loaded"]


def test_saved_tokenizer_matches_v4_on_both_versions(v4_directory, v4_results, tmp_path):
    expected = {class_name: results["loaded"] for class_name, results in v4_results.items()}
    for class_name, tokenizer_class in CLASSES.items():
        directory = tmp_path / class_name
        tokenizer_class.from_pretrained(v4_directory / class_name).save_pretrained(directory)
        tokenizer = tokenizer_class.from_pretrained(directory)
        assert observe_loaded_tokenizer(tokenizer) == expected[class_name], class_name
    files = json.dumps({class_name: read_files(tmp_path / class_name) for class_name in CLASSES})
    assert run_on_version(LAST_V4, "slow_classes.observe_saved_files", files)[1] == expected


def test_saved_files_and_pickle_load_without_the_shim(tmp_path):
    tokenizer = create_tokenizer("LowerCaseTokenizer")
    tokenizer.save_pretrained(tmp_path)
    pickled_tokenizer, text = pickle.dumps(tokenizer), "a newword <TOOL>"
    assert b"shim" not in pickled_tokenizer
    expected = tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text)), tokenizer.all_special_ids
    with patches_disabled():
        for instance in (
            LowerCaseTokenizer.from_pretrained(tmp_path),
            pickle.loads(pickled_tokenizer),
        ):
            ids = instance.encode(text, add_special_tokens=False)
            assert (ids, instance.all_special_ids) == expected


@pytest.mark.parametrize("class_name", ["ByteTokenizer", "PrefixSpaceTokenizer"])
def test_byte_level_class_decodes_non_ascii_added_tokens(class_name, v4_results):
    tokenizer = create_tokenizer(class_name)
    text = tokenizer.decode(tokenizer.encode("a café 日本 b"))
    assert text == v4_results[class_name]["added token"]
    assert tokenizer.decode(tokenizer.convert_tokens_to_ids("café")) == "café"
    tokenizer.add_tokens("語")
    assert tokenizer.decode(tokenizer.encode("語")) == "語"


def test_spaces_around_convertible_added_tokens_follow_v5(v4_directory):
    tokenizer = ByteTokenizer.from_pretrained(v4_directory / "ByteTokenizer")
    assert tokenizer.decode(tokenizer.encode("aNewWordb<TOOL>")) == "aNewWordb<TOOL>"


@pytest.mark.parametrize("has_token_list", [False, True])
def test_custom_token_keyword_is_not_made_special(has_token_list, tmp_path):
    class EndTokenizer(CharacterTokenizer):
        end_token_id = 5

        def __init__(self, end_token="<eod>", **kwargs):
            super().__init__(end_token=end_token, **kwargs)

    config = {"end_token": "<end>", **({"added_tokens_decoder": {}} if has_token_list else {})}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    EndTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    tokenizer = EndTokenizer.from_pretrained(tmp_path)
    assert (tokenizer.end_token, tokenizer.tokenize("<end>")) == ("<end>", list("<end>"))
    assert len(tokenizer) == tokenizer.vocab_size
    with_keyword = EndTokenizer.from_pretrained(tmp_path, end_token="<new>")
    assert with_keyword.tokenize("<new>") == ["<new>"]


def test_custom_token_of_an_early_v4_directory_is_not_made_special(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text('{"boundary_token": "<b>"}')
    assert CharacterTokenizer.from_pretrained(tmp_path).tokenize("<b>") == ["<b>"]
    (tmp_path / "special_tokens_map.json").write_text("{}")
    assert CharacterTokenizer.from_pretrained(tmp_path).tokenize("<b>") == list("<b>")
    CharacterTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "saved")
    assert CharacterTokenizer.from_pretrained(tmp_path / "saved").tokenize("<b>") == list("<b>")


def test_custom_token_stays_special_without_a_sign_of_v4(tmp_path):
    config = {"image_token": "<image>", "added_tokens_decoder": {}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer = CharacterTokenizer.from_pretrained(tmp_path)
    assert tokenizer.encode("<image>") == [tokenizer.image_token_id]


@pytest.mark.parametrize("name", ["_switch_to_target_mode", "_call_one", "_batch_encode_plus"])
def test_upstream_class_lacks_the_private_methods(name):
    assert not hasattr(transformers.ByT5Tokenizer(), name)
    assert hasattr(LowerCaseTokenizer(), name)


def test_custom_special_token_survives_saving(tmp_path):
    LowerCaseTokenizer(image_token="<image>").save_pretrained(tmp_path)
    tokenizer = LowerCaseTokenizer.from_pretrained(tmp_path)
    assert tokenizer.encode("<image>") == [tokenizer.image_token_id]
    assert "<image>" in tokenizer.all_special_tokens


@pytest.mark.parametrize(
    "class_name", ["LowerCaseTokenizer", "MaskOptionsTokenizer", "PublicOverridesTokenizer"]
)
def test_directory_saved_by_unpatched_v5_keeps_its_ids(class_name, tmp_path):
    with patches_disabled():
        CLASSES[class_name](cls_token="<s>", sep_token="</s>").save_pretrained(tmp_path / "first")
        expected = encode_texts(CLASSES[class_name].from_pretrained(tmp_path / "first"))
    tokenizer = CLASSES[class_name].from_pretrained(tmp_path / "first")
    tokenizer.save_pretrained(tmp_path / "second")
    for instance in tokenizer, CLASSES[class_name].from_pretrained(tmp_path / "second"):
        assert encode_texts(instance) == expected


class PatternTokenizer(PublicOverridesTokenizer):
    do_lower_case = True

    def __init__(self, **kwargs):
        super().__init__(special_tokens_pattern="eos", **kwargs)


class ModelSubclassTokenizer(transformers.ByT5Tokenizer):
    do_lower_case = True


class BatchAwareTokenizer(CharacterTokenizer):
    def _encode_plus(self, text, **kwargs):
        return super()._encode_plus(text.upper() if isinstance(text, str) else text, **kwargs)


@pytest.mark.parametrize(
    "tokenizer_class", [PatternTokenizer, ModelSubclassTokenizer, BatchAwareTokenizer]
)
def test_v5_subclass_keeps_its_results_state_and_files(tokenizer_class, tmp_path):
    def observe_class(directory):
        kwargs = {"additional_special_tokens": ["<eod>"], "extra_ids": 0}
        tokenizer = tokenizer_class(cls_token="<s>", sep_token="</s>", **kwargs)
        tokenizer.save_pretrained(directory)
        return sorted(vars(tokenizer)), encode_texts(tokenizer), read_files(directory)

    with patches_disabled():
        expected = observe_class(tmp_path / "unpatched")
    with count_patch_calls() as call_counts:
        assert observe_class(tmp_path / "patched") == expected
    assert "slow-subclasses" not in call_counts


def test_encode_plus_that_forwards_to_call_is_bypassed():
    class ForwardingTokenizer(CharacterTokenizer):
        def __call__(self, text, **kwargs):
            return super().__call__([*text, "!"] if type(text) is list else f"{text}!", **kwargs)

        def encode_plus(self, text, **kwargs):
            return self(text, **kwargs)

        def batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
            return self(batch_text_or_text_pairs, **kwargs)

    def observe_class():
        tokenizer = ForwardingTokenizer(cls_token="<s>", sep_token="</s>")
        kwargs = {"add_special_tokens": False}
        batches = tokenizer("a", **kwargs), tokenizer(["a"], **kwargs)
        return batches, tokenizer.encode_plus("a", **kwargs), tokenizer.encode("a", **kwargs)

    with patches_disabled():
        expected = observe_class()
    assert observe_class() == expected


def test_routed_call_rejects_batches_of_different_lengths():
    with pytest.raises(ValueError, match="text_pair must be a list of the same length"):
        PublicOverridesTokenizer()(["a", "b"], ["c"])


def test_collator_pads_with_an_override(v4_directory, v4_results):
    tokenizer = CLASSES["PositionTokenizer"].from_pretrained(v4_directory / "PositionTokenizer")
    expected = v4_results["PositionTokenizer"]["loaded"]
    features = [{"input_ids": row} for row in expected["encode"]]
    batch = transformers.DataCollatorWithPadding(tokenizer)(features)
    assert {key: column.tolist() for key, column in batch.items()} == expected["pad"]
