"""Saves, pickles and copies have the user's settings, and never those of a call."""

import copy
import gc
import json
import pickle
import weakref

import cloudpickle
import pytest
import tokenizers
import transformers

from shim.cli.check.samples import make_bert_tokenizer, make_word_level_backend
from tests.support import (
    is_version_in_range,
    load_tokenizer,
    make_custom_backend,
    patches_disabled,
    requires_version,
    run_script,
    wrap_backend,
)

from .helpers import TEXT, TRUNCATION_KWARGS

COPY_FUNCTIONS = {
    "original": lambda tokenizer: tokenizer,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda tokenizer: pickle.loads(pickle.dumps(tokenizer)),
}
for_each_copy = pytest.mark.parametrize(
    "copy_tokenizer", COPY_FUNCTIONS.values(), ids=COPY_FUNCTIONS
)


def make_calls(tokenizer):
    """Make calls that write both settings to the backend, and that log the one-time warnings."""
    tokenizer(TEXT * 60)
    tokenizer("hi", max_length=8)
    transformers.DataCollatorWithPadding(tokenizer)([{"input_ids": [5]}])
    tokenizer("hi", truncation=True, padding="max_length", max_length=8)


def serialize_in_every_format(tokenizer, directory):
    tokenizer.save_pretrained(directory)
    files = {path.name: path.read_bytes() for path in directory.iterdir()}
    config = json.loads(files["tokenizer_config.json"])
    # The config also receives `padding_side` and `truncation_side` from the last call.
    files["tokenizer_config.json"] = {key: config[key] for key in config if "_side" not in key}
    return files, pickle.dumps(tokenizer), copy.deepcopy(tokenizer).backend_tokenizer.to_str()


def get_lengths(backend):
    """Return the truncation length and the padding length of `backend`, or None for each."""
    truncation, padding = backend.truncation, backend.padding
    return truncation and truncation["max_length"], padding and padding["length"]


def get_saved_lengths(tokenizer, directory):
    tokenizer.save_pretrained(directory)
    return get_lengths(tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json")))


def make_configured_backend():
    backend = make_word_level_backend()
    backend.enable_truncation(3)
    backend.enable_padding(length=3)
    return backend


@pytest.fixture(scope="module")
def configured_directory(tmp_path_factory):
    """A saved tokenizer whose `tokenizer.json` truncates and pads to 3 tokens."""
    directory = tmp_path_factory.mktemp("configured")
    wrap_backend(make_configured_backend(), pad_token="[PAD]").save_pretrained(directory)
    return directory


@pytest.fixture(params=["from_pretrained", "tokenizer_file", "before_enabling", "unpatched_pickle"])
def inherited(request, configured_directory):
    """A tokenizer whose backend has a length of 3 that the user did not configure."""
    cls = transformers.PreTrainedTokenizerFast
    if request.param == "from_pretrained":
        return cls.from_pretrained(configured_directory)
    if request.param == "tokenizer_file":
        return cls(tokenizer_file=str(configured_directory / "tokenizer.json"), pad_token="[PAD]")
    with patches_disabled():
        tokenizer = wrap_backend(make_word_level_backend(), pad_token="[PAD]")
        tokenizer("a", truncation=True, padding="max_length", max_length=3)
        pickled_tokenizer = pickle.dumps(tokenizer)
    return tokenizer if request.param == "before_enabling" else pickle.loads(pickled_tokenizer)


def test_calls_do_not_change_serialized_state(tmp_path):
    with patches_disabled():
        tokenizer = load_tokenizer("bert")
        expected = serialize_in_every_format(tokenizer, tmp_path)
    assert serialize_in_every_format(tokenizer, tmp_path) == expected
    make_calls(tokenizer)
    assert serialize_in_every_format(tokenizer, tmp_path) == expected


@requires_version("4.32")
def test_save_keeps_sides_of_last_call(tiny_bert, tmp_path):
    tiny_bert.padding_side = tiny_bert.truncation_side = "left"
    tiny_bert([TEXT, "a"], padding=True, **TRUNCATION_KWARGS)
    tiny_bert.save_pretrained(tmp_path)
    loaded = type(tiny_bert).from_pretrained(tmp_path)
    assert (loaded.padding_side, loaded.truncation_side) == ("left", "left")
    assert get_lengths(loaded.backend_tokenizer) == (None, None)


class TestUserSettings:
    @for_each_copy
    @pytest.mark.parametrize("source", ["tokenizer_object", "backend", "method"])
    def test_user_setting_is_saved_after_calls(self, source, copy_tokenizer, tmp_path):
        backend = make_word_level_backend()
        if source == "tokenizer_object":
            backend.enable_truncation(3)
        tokenizer = wrap_backend(backend, pad_token="[PAD]")
        make_calls(tokenizer)
        if source == "backend":
            tokenizer.backend_tokenizer.enable_truncation(3)
        if source == "method":
            strategies = tokenizer._get_padding_truncation_strategies(truncation=True, max_length=3)
            padding_side = [None] if is_version_in_range("4.45") else []
            tokenizer.set_truncation_and_padding(*strategies[:3], 0, None, *padding_side)
        make_calls(tokenizer)
        tokenizer = copy_tokenizer(copy_tokenizer(tokenizer))
        gc.collect(0)
        make_calls(tokenizer)
        assert get_saved_lengths(tokenizer, tmp_path) == (3, None)

    @requires_version("4.34")
    @for_each_copy
    @pytest.mark.parametrize("max_length", [3, 5], ids=["inherited_length", "other_length"])
    def test_user_setting_overrides_inherited(
        self, inherited, copy_tokenizer, max_length, tmp_path
    ):
        tokenizer = copy_tokenizer(inherited)
        tokenizer.backend_tokenizer.enable_truncation(max_length)
        make_calls(tokenizer)
        assert get_saved_lengths(tokenizer, tmp_path) == (max_length, None)

    def test_deep_copy_with_custom_component_has_only_user_setting(self):
        backend = make_custom_backend()
        backend.enable_truncation(3)
        tokenizer = wrap_backend(backend, pad_token="[PAD]")
        for _ in range(2):
            make_calls(tokenizer)
            tokenizer = copy.deepcopy(tokenizer)
            assert get_lengths(tokenizer.backend_tokenizer) == (3, None)


@for_each_copy
class TestInheritedSettings:
    def test_unreplaced_setting_is_saved(self, inherited, copy_tokenizer, tmp_path):
        assert get_saved_lengths(copy_tokenizer(inherited), tmp_path) == (3, 3)
        inherited("a", truncation=True, max_length=3)  # This replaces only the padding.
        assert get_saved_lengths(copy_tokenizer(inherited), tmp_path) == (3, None)

    def test_setting_replaced_before_copying_is_not_saved(
        self, inherited, copy_tokenizer, tmp_path
    ):
        make_calls(inherited)
        assert get_saved_lengths(copy_tokenizer(inherited), tmp_path) == (None, None)

    def test_setting_replaced_after_copying_is_not_saved(self, inherited, copy_tokenizer, tmp_path):
        tokenizer = copy_tokenizer(inherited)
        make_calls(tokenizer)
        assert get_saved_lengths(tokenizer, tmp_path) == (None, None)
        tokenizer("a", truncation=True, max_length=3)  # This is now the setting of a call.
        assert get_saved_lengths(tokenizer, tmp_path) == (None, None)


def test_model_class_does_not_save_replaced_settings(tiny_bert, tmp_path):
    """The `tokenizer.json` of sentence-transformers models truncates and pads to 128 tokens."""
    tiny_bert.backend_tokenizer.enable_truncation(128)
    tiny_bert.backend_tokenizer.enable_padding(length=128)
    assert get_saved_lengths(tiny_bert, tmp_path) == (128, 128)
    tokenizer = type(tiny_bert).from_pretrained(tmp_path)
    texts = ["a " * 300, "a"]
    tokenizer(texts, truncation=True, max_length=384)
    tokenizer.save_pretrained(tmp_path)
    backend = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [len(backend.encode(text)) for text in texts] == [302, 3]


def test_inherited_settings_do_not_change_pickle(inherited):
    pickled_tokenizer = pickle.dumps(inherited)
    with patches_disabled():
        assert pickle.dumps(inherited) == pickled_tokenizer


def test_shallow_copy_shares_all_attributes(tiny_bert):
    tiny_bert.padding_side = "left"
    tiny_bert.backend_tokenizer.enable_truncation(3)
    make_calls(tiny_bert)
    attribute_ids = {name: id(value) for name, value in vars(tiny_bert).items()}
    shallow_copy = copy.copy(tiny_bert)
    assert {name: id(value) for name, value in vars(shallow_copy).items()} == attribute_ids


@pytest.mark.parametrize("copy_function", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize(
    "reduce_value", ["SINGLETON", (str, ("rebuilt",))], ids=["name", "no_state"]
)
def test_subclass_reduce_method_is_used(copy_function, reduce_value):
    class CustomTokenizer(transformers.PreTrainedTokenizerFast):
        def __reduce__(self):
            return reduce_value

    tokenizer = CustomTokenizer(tokenizer_object=make_configured_backend())
    result = copy_function(tokenizer)
    with patches_disabled():
        assert result is copy_function(tokenizer)


def test_calls_add_no_attributes_and_no_references():
    tokenizer = make_bert_tokenizer()
    attribute_names = set(vars(tokenizer))
    make_calls(tokenizer)
    len(tokenizer)
    copy.deepcopy(tokenizer)
    assert (set(vars(tokenizer)), vars(tokenizer.backend_tokenizer)) == (attribute_names, {})
    reference = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert reference() is None


@pytest.mark.slow
def test_saves_and_pickles_load_without_shim(tiny_bert, tmp_path):
    class CustomTokenizer(transformers.PreTrainedTokenizerFast):
        def get_sample_ids(self):
            return self._tokenizer.encode("a b").ids

    make_calls(tiny_bert)
    tiny_bert.save_pretrained(tmp_path)
    custom_tokenizer = CustomTokenizer(tokenizer_object=make_configured_backend())
    objects = tiny_bert, tiny_bert.pad, tiny_bert.backend_tokenizer.encode, custom_tokenizer
    (tmp_path / "objects.pickle").write_bytes(cloudpickle.dumps(objects))
    code = """
        import pickle, sys
        sys.modules["shim"] = None
        tokenizer, _, _, custom_tokenizer = pickle.load(open("objects.pickle", "rb"))
        assert type(tokenizer).from_pretrained(".")("a") == tokenizer("a")
        assert custom_tokenizer.get_sample_ids() == [5, 6, 0]
    """
    run_script(code, cwd=tmp_path)
