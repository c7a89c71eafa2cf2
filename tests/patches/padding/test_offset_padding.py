"""`pad` pads `offset_mapping`, but only where unpatched transformers raises."""

import pytest

from tests.support import capture_outcome, describe_value, load_tokenizer, patches_disabled

TEXTS = ["one two three", "four"]

pytestmark = pytest.mark.parametrize(
    "padding_options", [{"padding": True}, {"padding": "max_length", "max_length": 9}]
)


@pytest.fixture(scope="module", params=["left", "right"])
def tokenizer(request):
    return load_tokenizer("bert", padding_side=request.param)


@pytest.fixture
def features(tokenizer):
    return [tokenizer(text, return_offsets_mapping=True) for text in TEXTS]


def test_padded_offsets_match_those_from_encoding(tokenizer, features, padding_options):
    options = {"return_tensors": "pt", **padding_options}
    expected = tokenizer(TEXTS, return_offsets_mapping=True, **options)
    for encoded_inputs in features, tokenizer(TEXTS, return_offsets_mapping=True):
        assert describe_value(tokenizer.pad(encoded_inputs, **options)) == describe_value(expected)


@pytest.mark.parametrize(("feature_count", "return_tensors"), [(2, None), (2, "np"), (1, "pt")])
def test_offsets_that_upstream_accepts_are_not_padded(
    tokenizer, features, padding_options, feature_count, return_tensors
):
    options = {"return_tensors": return_tensors, **padding_options}
    with patches_disabled():
        expected = capture_outcome(tokenizer.pad, features[:feature_count], **options)[0]
    assert capture_outcome(tokenizer.pad, features[:feature_count], **options)[0] == expected
