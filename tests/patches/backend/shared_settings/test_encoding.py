"""The pool also serves the encode methods of model classes, and those that a library wraps."""

import copy
import functools
from functools import partial

import pytest
import transformers
import wrapt

import shim
from tests.support import (
    download_tokenizer,
    is_version_in_range,
    load_luke,
    patches_disabled,
    requires_version,
)

from .helpers import (
    CALL_KWARGS,
    EXPECTED_LENGTHS,
    TEXT,
    TRUNCATION_KWARGS,
    block_concurrent_call,
    count_tokens,
    run_concurrently,
)

ENCODE_METHOD = "_encode_plus" if is_version_in_range("5") else "_batch_encode_plus"


def wrap_with_functools(function, **replaced_kwargs):
    @functools.wraps(function)
    def forward_call(*args, **kwargs):
        return function(*args, **{**kwargs, **replaced_kwargs})

    return forward_call


def wrap_with_wrapt(function):
    return wrapt.FunctionWrapper(
        function, lambda wrapped, _, args, kwargs: wrapped(*args, **kwargs)
    )


@pytest.fixture
def install_wrapper():
    """A function that wraps a method of the fast tokenizer class until the end of the test."""
    cls = transformers.PreTrainedTokenizerFast
    originals = {}

    def wrap_method(name, wrap, is_below_shim):
        if is_below_shim:
            shim.disable()
        originals[name] = vars(cls)[name]
        setattr(cls, name, wrap(originals[name]))
        shim.enable()

    yield wrap_method
    with patches_disabled():
        for name, original in originals.items():
            setattr(cls, name, original)


def test_layout_model_is_thread_safe():
    tokenizer = transformers.LayoutLMv2TokenizerFast.from_pretrained(download_tokenizer("bert"))
    words, boxes = TEXT.split(), [[0, 0, 1, 1]] * 10
    jobs = [partial(tokenizer, words, boxes=boxes, **kwargs) for kwargs in CALL_KWARGS]
    assert run_concurrently([*jobs, partial(tokenizer.tokenize, TEXT)], 2000) == []


@requires_version("5")
def test_backend_padding_is_not_inserted_between_luke_spans(tmp_path):
    tokenizer = load_luke(tmp_path)
    expected = tokenizer("Paris is here", entity_spans=[(0, 5)]).data
    tokenizer.backend_tokenizer.enable_padding(length=8)
    tokenizer("a")
    assert tokenizer("Paris is here", entity_spans=[(0, 5)]).data == expected


@pytest.mark.parametrize("is_below_shim", [False, True], ids=["above", "below"])
@pytest.mark.parametrize("wrap", [wrap_with_functools, wrap_with_wrapt])
@pytest.mark.parametrize("method", [ENCODE_METHOD, "set_truncation_and_padding"])
def test_wrapped_method_is_thread_safe(tiny_bert, install_wrapper, method, wrap, is_below_shim):
    install_wrapper(method, wrap, is_below_shim)
    with block_concurrent_call(tiny_bert, **TRUNCATION_KWARGS):
        assert [count_tokens(tiny_bert, **kwargs) for kwargs in CALL_KWARGS] == EXPECTED_LENGTHS
        assert tiny_bert.backend_tokenizer.truncation["max_length"] == 8
    assert copy.deepcopy(tiny_bert).backend_tokenizer.truncation is None
    assert (
        run_concurrently([partial(tiny_bert, TEXT, **kwargs) for kwargs in CALL_KWARGS], 160) == []
    )


def test_wrapper_that_changes_max_length_is_thread_safe(tiny_bert, install_wrapper):
    install_wrapper(ENCODE_METHOD, partial(wrap_with_functools, max_length=5), is_below_shim=True)
    assert count_tokens(tiny_bert, **TRUNCATION_KWARGS) == 5
    assert run_concurrently([partial(tiny_bert, TEXT, **TRUNCATION_KWARGS)], 800) == []
