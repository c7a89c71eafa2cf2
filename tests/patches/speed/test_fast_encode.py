"""fast-encode handles the common calls of real tokenizers, with upstream's results and warnings."""

import copy
import functools
import gc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shim.cli.check import samples
from shim.patches.speed.fast_encode import plans
from tests.differential.test_calls import describe_encoding
from tests.support import capture_outcome, load_tokenizer, requires_version

from .comparison import assert_same_outcome, is_error_outcome, run_patched, run_unpatched

TEXT_FRAGMENTS = "a", " ", "Hello", "world!", "\n", "12345", "é", "日本", "</s>", "[SEP]"
OUTPUT_FLAGS = (
    "return_token_type_ids",
    "return_attention_mask",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
    "return_overflowing_tokens",
)
# fast-encode alone, and with the groups whose patches hook the same methods.
PATCH_SELECTIONS = ("fast-encode",), ("fast-encode", "backend", "releases", "tokens")

TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=14).map("".join)
TEXT_LISTS = st.lists(TEXTS, min_size=1, max_size=3)
TEXT_PAIR_LISTS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3)
POSITIONAL_ARGUMENTS = st.one_of(
    st.tuples(TEXTS),
    st.tuples(TEXTS, TEXTS),
    st.tuples(TEXT_LISTS),
    TEXT_PAIR_LISTS.map(lambda pairs: [list(texts) for texts in zip(*pairs)]),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "add_special_tokens": st.booleans(),
        "padding": st.sampled_from((True, False, "max_length")),
        "truncation": st.sampled_from((True, False, "only_first")),
        "max_length": st.sampled_from((None, 6, 8)),
        "pad_to_multiple_of": st.sampled_from((None, 4)),
        "stride": st.sampled_from((0, 1)),
        "verbose": st.booleans(),
        "return_tensors": st.sampled_from((None, "pt", "np")),
        **dict.fromkeys(OUTPUT_FLAGS, st.booleans()),
    },
)


@pytest.fixture(scope="module", params=["bert", "gpt2", "roberta", "t5"])
def tokenizer(request):
    side = "left" if request.param in ("gpt2", "t5") else "right"
    return load_tokenizer(
        request.param, model_max_length=12, padding_side=side, truncation_side=side
    )


def assert_same_encoding(tokenizer, *functions):
    """Compare each function with upstream. Unless it raises, it must use fast-encode."""

    def capture_encoding(function):
        tokenizer.deprecation_warnings = {}  # This makes the tokenizer repeat one-time warnings.
        return capture_outcome(lambda: describe_encoding(function()))

    def capture_expected_outcomes():
        for function in functions:
            capture_outcome(function)  # This call emits the warnings that appear once per process.
        return list(map(capture_encoding, functions))

    expected_outcomes = run_unpatched(capture_expected_outcomes)
    for patch_names in PATCH_SELECTIONS:
        for function, expected in zip(functions, expected_outcomes):
            outcome, call_counts = run_patched(
                functools.partial(capture_encoding, function), *patch_names
            )
            assert outcome == expected
            assert capture_encoding(function) == expected  # This call has a cached plan.
            assert "fast-encode" in call_counts or is_error_outcome(expected)


@given(args=POSITIONAL_ARGUMENTS, options=OPTIONS)
def test_call_matches_upstream(tokenizer, args, options):
    assert_same_encoding(tokenizer, lambda: tokenizer(*args, **options))


@given(
    word_lists=st.lists(TEXT_LISTS, min_size=1, max_size=3),
    is_batch=st.booleans(),
    has_pair=st.booleans(),
    options=OPTIONS,
)
def test_pretokenized_call_matches_upstream(tokenizer, word_lists, is_batch, has_pair, options):
    text, text_pair = (
        (word_lists, word_lists[::-1]) if is_batch else (word_lists[0], word_lists[-1])
    )
    args = (text, text_pair) if has_pair else (text,)
    assert_same_encoding(tokenizer, lambda: tokenizer(*args, is_split_into_words=True, **options))


@requires_version("4.22")
@given(text=st.none() | TEXTS | TEXT_LISTS, target=TEXTS | TEXT_LISTS, options=OPTIONS)
def test_text_target_matches_upstream(tokenizer, text, target, options):
    if options.get("max_length"):
        options["truncation"] = True
    assert_same_encoding(tokenizer, lambda: tokenizer(text, text_target=target, **options))


@given(
    text=TEXTS,
    text_pair=st.none() | TEXTS,
    options=st.fixed_dictionaries(
        {"add_special_tokens": st.booleans(), "truncation": st.booleans()}
    ),
)
def test_encode_and_tokenize_match_upstream(tokenizer, text, text_pair, options):
    assert_same_encoding(
        tokenizer,
        lambda: tokenizer.encode(text, text_pair, **options),
        lambda: tokenizer.tokenize(text),
    )


@requires_version("4.22")
def test_max_target_length_matches_upstream(tiny_bert):
    text = "a b c d e"
    assert_same_outcome(
        lambda: tiny_bert(
            text, text_target=text, truncation=True, max_length=6, max_target_length=3
        )
    )


@requires_version("4.34")
@pytest.mark.parametrize("patch_name", ["speed", "all"])
@pytest.mark.parametrize("method_name", ["__call__", "encode", "tokenize"])
def test_split_special_tokens_attribute_matches_upstream(method_name, patch_name):
    def encode_with_both_values():
        tokenizer, results = samples.make_bert_tokenizer(), []
        method = getattr(tokenizer, method_name)
        for split_special_tokens in True, False:
            tokenizer.split_special_tokens = split_special_tokens
            results += [method("a [SEP]"), method("[SEP]", add_special_tokens=False)]
        return results

    assert_same_outcome(encode_with_both_values, patch_name)


@pytest.mark.parametrize(
    "method_name", ["_encode_plus", "_convert_encoding", "set_truncation_and_padding"]
)
def test_overridden_method_is_called(bert, method_name):
    tokenizer, called_methods = copy.copy(bert), []
    original_method = getattr(type(tokenizer), method_name)

    @functools.wraps(original_method)
    def record_call(*args, **kwargs):
        called_methods.append(method_name)
        return original_method(*args, **kwargs)

    tokenizer.__class__ = type("Subclass", (type(tokenizer),), {method_name: record_call})
    assert tokenizer("red")["input_ids"] == [101, 2417, 102]
    assert called_methods == [method_name]


TOKENIZER_CHANGES = {
    "model_max_length": lambda tokenizer: setattr(tokenizer, "model_max_length", 3),
    "padding_side": lambda tokenizer: setattr(tokenizer, "padding_side", "left"),
    "truncation_side": lambda tokenizer: setattr(tokenizer, "truncation_side", "left"),
    "pad_token": lambda tokenizer: setattr(tokenizer, "pad_token", "e"),
    "no_pad_token": lambda tokenizer: setattr(tokenizer, "pad_token", None),
    "pad_token_type_id": lambda tokenizer: setattr(tokenizer, "_pad_token_type_id", 1),
    "model_input_names": lambda tokenizer: tokenizer.model_input_names.pop(),
    "split_special_tokens": lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
    "backend": lambda tokenizer: setattr(
        tokenizer, "_tokenizer", samples.make_word_level_backend()
    ),
    "backend_truncation": lambda tokenizer: tokenizer.backend_tokenizer.enable_truncation(3),
    "encode_batch": lambda tokenizer: setattr(tokenizer.backend_tokenizer, "encode_batch", None),
    "encode": lambda tokenizer: setattr(tokenizer.backend_tokenizer, "encode", None),
}
REPEATED_OPTIONS = (
    {},
    {"truncation": True},
    {"truncation": 1},
    {"truncation": True, "max_length": 4},
    {"truncation": True, "max_length": 4.0},
    {"max_length": 4},
    {"padding": True, "max_length": 4},
    {"padding": "max_length", "return_tensors": "pt"},
    {"padding": "max_length", "max_length": 9, "truncation": True, "return_tensors": "np"},
)


@pytest.mark.parametrize("change_name", TOKENIZER_CHANGES)
def test_repeated_call_follows_change_to_tokenizer(change_name):
    def capture_calls():
        tokenizer = samples.make_bert_tokenizer(model_max_length=8)
        tokenizer.model_input_names = list(tokenizer.model_input_names)
        outcomes = []
        for is_changed in False, True:
            if is_changed:
                TOKENIZER_CHANGES[change_name](tokenizer)
            for options in REPEATED_OPTIONS:
                for text in "a b [SEP] c", "a b [SEP] c", "\ud800", ["a", "b c d"]:
                    tokenizer.deprecation_warnings = {}
                    outcomes.append(capture_outcome(tokenizer, text, **options))
        return outcomes

    expected = run_unpatched(capture_calls)
    actual, _ = run_patched(capture_calls, "fast-encode", "shared-settings")
    assert actual == expected


def test_cached_plans_are_limited_and_freed():
    tokenizer = samples.make_bert_tokenizer()
    tokenizer_id = id(tokenizer)
    for max_length in range(3, 3 + 2 * plans.MAX_PLANS_PER_TOKENIZER):
        tokenizer("a", truncation=True, max_length=max_length)
        assert len(plans.cached_plans[tokenizer_id]) <= plans.MAX_PLANS_PER_TOKENIZER
    del tokenizer
    gc.collect()
    assert tokenizer_id not in plans.cached_plans


@pytest.mark.parametrize("return_tensors", ["pt", "np"])
@pytest.mark.parametrize("row_count", [1, 40])
def test_tensors_match_upstream_and_own_their_memory(tiny_bert, row_count, return_tensors):
    def encode_texts():
        texts = ["a b c d e " * (index % 7 + 1) for index in range(row_count)]
        options = {"padding": True, "return_special_tokens_mask": True}
        return tiny_bert(texts, return_tensors=return_tensors, **options)

    assert "fast-encode" in assert_same_outcome(encode_texts, "fast-encode")
    for column in encode_texts().values():
        if return_tensors == "pt":
            column.resize_(10_000)  # This raises for a tensor that shares another object's memory.
        else:
            assert column.flags.owndata and column.flags.writeable
