"""Calls on a backend of fastokens give the results, errors and warnings of fastokens alone."""

from functools import partial
from unittest import mock

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.patches.speed.comparison import is_error_outcome, run_patched, run_unpatched
from tests.patches.speed.test_fast_encode import OPTIONS, POSITIONAL_ARGUMENTS, TEXTS
from tests.support import capture_outcome, count_patch_calls, describe_value, patches_disabled

from .helpers import load_with_fastokens

PLAIN_OPTIONS = OPTIONS.map(lambda options: {**options, "return_offsets_mapping": False})
CALLS = st.one_of(
    st.tuples(st.just("__call__"), POSITIONAL_ARGUMENTS, OPTIONS),
    st.tuples(st.just("__call__"), st.tuples(TEXTS | st.lists(TEXTS, min_size=1)), PLAIN_OPTIONS),
    st.tuples(st.sampled_from(("encode", "tokenize")), st.tuples(TEXTS), st.just({})),
    st.tuples(st.just("encode"), st.tuples(TEXTS | st.just("a \ud800")), OPTIONS),
    st.tuples(
        st.just("__call__"),
        st.tuples(TEXTS),
        st.sampled_from(
            (
                {"text_target": "b c"},
                {"split_special_tokens": True},
                {"is_split_into_words": True},
                {"add_special_tokens": 1},
                {"truncation": True, "max_length": 1},
                {"truncation": "only_second", "max_length": 3},
            )
        ),
    ),
)


@pytest.fixture(scope="module", params=["right", "left"])
def short_tokenizer(request, directory):
    side = request.param
    return load_with_fastokens(
        directory, model_max_length=12, padding_side=side, truncation_side=side
    )


def capture_call(tokenizer, method_name, args, options):
    def describe_call():
        result = getattr(tokenizer, method_name)(*args, **options)
        encodings = getattr(result, "encodings", None) or []
        return result, [(encoding.ids, encoding.special_tokens_mask) for encoding in encodings]

    tokenizer.deprecation_warnings = {}  # This makes the tokenizer repeat one-time warnings.
    return capture_outcome(describe_call)


@given(calls=st.lists(CALLS, min_size=3, max_size=6))
def test_calls_match_fastokens_alone(short_tokenizer, calls):
    def capture_calls():
        # The second round reuses the plans that fast-encode has cached in the first.
        return [capture_call(short_tokenizer, *call) for call in calls * 2]

    run_unpatched(capture_calls)  # This emits the warnings that appear once per process.
    expected = capture_calls()
    actual, call_counts = run_patched(capture_calls, "speed", "backend")
    assert actual == expected
    assert "fast-encode" in call_counts or all(map(is_error_outcome, expected))


@pytest.mark.parametrize("collator_name", ["WithPadding", "ForSeq2Seq", "ForTokenClassification"])
def test_collator_uses_fast_path(tokenizer, collator_name):
    features = [tokenizer(text).data for text in ("a b c", "d")]
    if collator_name != "WithPadding":
        features = [{**feature, "labels": feature["input_ids"]} for feature in features]
    collate = partial(getattr(transformers, f"DataCollator{collator_name}")(tokenizer), features)
    with count_patch_calls() as call_counts:
        actual = describe_value(collate())
    with patches_disabled():
        assert actual == describe_value(collate())
    assert call_counts.keys() & {"fast-pad", "fast-collate"}


@pytest.mark.parametrize("is_on_class", [False, True], ids=["instance", "class"])
def test_wrapper_on_encode_batch_is_called(tokenizer, is_on_class):
    backend, inputs = tokenizer.backend_tokenizer, []
    encode_batch = backend.encode_batch

    def record_inputs(*args, **kwargs):
        inputs.append(args[-1])
        return encode_batch(args[-1], **kwargs)

    expected = tokenizer("a b")
    owner = type(backend) if is_on_class else backend
    with mock.patch.object(owner, "encode_batch", record_inputs):
        assert [tokenizer("a b"), tokenizer("a b")] == [expected, expected]
    assert inputs == [["a b"], ["a b"]]


def test_other_backend_class_is_left_to_upstream(tokenizer):
    backend = tokenizer.backend_tokenizer
    backend.__class__ = type("OtherBackend", (type(backend),), {})
    with count_patch_calls() as call_counts:
        assert tokenizer("a b c", truncation=True, max_length=4)["input_ids"] == [2, 5, 6, 3]
        assert tokenizer(["a", "b c"], padding=True)["input_ids"] == [[2, 5, 3, 0], [2, 6, 7, 3]]
    assert call_counts == {}
