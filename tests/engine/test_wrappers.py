"""The shim's wrappers are transparent and removable, and coexist with other libraries' wrappers."""

import contextlib
import functools
import inspect
import pickle

import pytest
import torch
import transformers
import wrapt

import shim
from shim import State
from shim.cli.check.reproducers import run_reproducer
from shim.core.patch import NewAttribute, NewImplementation, NewOverride
from shim.engine.manager import manager
from shim.engine.versions import get_skip_reason
from shim.patches import PATCHES
from tests.support import (
    TRANSFORMERS_VERSION,
    capture_outcome,
    get_patch_state,
    patches_disabled,
    run_script,
)

APPLICABLE_PATCHES = {
    patch.name: patch for patch in PATCHES if not get_skip_reason(patch, str(TRANSFORMERS_VERSION))
}


@pytest.fixture
def base_class():
    """`PreTrainedTokenizerBase`, whose `pad` is restored after the test."""
    cls = transformers.PreTrainedTokenizerBase
    with patches_disabled():
        original_pad = cls.pad
    yield cls
    cls.pad = original_pad
    shim.enable()


def wrap_with_functools(owner, name, on_call):
    descriptor = inspect.getattr_static(owner, name)
    is_class_method = isinstance(descriptor, classmethod)
    wrapped = descriptor.__func__ if is_class_method else getattr(owner, name)

    @functools.wraps(wrapped)
    def forward_call(*args, **kwargs):
        on_call()
        return wrapped(*args, **kwargs)

    setattr(owner, name, classmethod(forward_call) if is_class_method else forward_call)


def wrap_with_wrapt(owner, name, on_call):
    def forward_call(wrapped, instance, args, kwargs):
        on_call()
        return wrapped(*args, **kwargs)

    wrapt.wrap_function_wrapper(owner, name, forward_call)


def wrap_without_metadata(owner, name, on_call):
    wrapped = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: on_call() or wrapped(*args, **kwargs))


@contextlib.contextmanager
def wrap_attributes(attributes, wrap, is_below_shim):
    """Put a pass-through wrapper on each function in `attributes`, above or below the shim's."""
    toggle_patches = patches_disabled if is_below_shim else contextlib.nullcontext
    originals = []
    with toggle_patches():
        for owner, name in attributes:
            descriptor = inspect.getattr_static(owner, name, None)
            if descriptor is not None and not inspect.isdatadescriptor(descriptor):
                originals.append((owner, name, vars(owner).get(name)))
                wrap(owner, name, on_call=lambda: None)
    shim.enable()
    try:
        yield
    finally:
        with toggle_patches():
            for owner, name, original in originals:
                delattr(owner, name) if original is None else setattr(owner, name, original)
        shim.enable()


@pytest.mark.parametrize("is_below_shim", [False, True], ids=["above", "below"])
@pytest.mark.parametrize("wrap", [wrap_with_functools, wrap_with_wrapt])
def test_every_patch_works_with_pass_through_wrappers(wrap, is_below_shim):
    for patch in APPLICABLE_PATCHES.values():
        assert run_reproducer(patch).is_correct  # This imports the modules that it patches.
    attributes = {
        (attribute.owner, attribute.name): None
        for name in APPLICABLE_PATCHES
        for target, attribute in manager._get_bindings(name)
        if not isinstance(target.hook, (NewAttribute, NewImplementation, NewOverride))
    }
    with wrap_attributes(attributes, wrap, is_below_shim):
        outcomes = {name: run_reproducer(patch) for name, patch in APPLICABLE_PATCHES.items()}
        states = {patch.state for patch in shim.status()}
    assert {name: outcome for name, outcome in outcomes.items() if not outcome.is_correct} == {}
    assert states == {State.APPLIED, State.NOT_NEEDED}


def test_disabling_restores_original_attributes_and_reloading_keeps_patches():
    run_script("""
        import importlib
        import transformers.tokenization_utils_base as base
        from tokenizers import Tokenizer
        from transformers import PreTrainedTokenizerFast
        from transformers.data import data_collator

        def copy_attributes():
            classes = base.BatchEncoding, base.PreTrainedTokenizerBase, PreTrainedTokenizerFast
            return [dict(vars(owner)) for owner in (*classes, Tokenizer, data_collator)]

        def get_state():
            return {patch.name: patch.state for patch in shim.status()}["empty-batch"]

        original_attributes = copy_attributes()
        import shim
        assert copy_attributes() != original_attributes
        shim.disable()
        assert copy_attributes() == original_attributes

        shim.enable()
        importlib.reload(shim)
        assert not hasattr(base.PreTrainedTokenizerBase.pad.__wrapped__, "__wrapped__")
        assert get_state() == "applied"
        importlib.reload(base)
        assert get_state() == "applied"
    """)


def test_wrapper_preserves_method_metadata(base_class):
    def get_metadata():
        method = base_class.pad
        return method.__qualname__, method.__doc__, inspect.signature(method), type(method)

    with patches_disabled():
        expected = get_metadata()
    assert get_metadata() == expected


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), (([{"input_ids": [5]}],), {"nope": 1}), ((None,), {})]
)
def test_malformed_call_raises_unpatched_error(bert, args, kwargs):
    with patches_disabled():
        expected = capture_outcome(bert.pad, *args, **kwargs)[0]
    assert capture_outcome(bert.pad, *args, **kwargs)[0] == expected


def test_call_without_positional_self_behaves_as_unpatched(bert):
    def capture_outcomes():
        pad, features = transformers.PreTrainedTokenizerBase.pad, [{"input_ids": [5]}]
        without_self = capture_outcome(pad, encoded_inputs=features)
        return without_self[0], capture_outcome(pad, self=bert, encoded_inputs=features)[0]

    with patches_disabled():
        expected = capture_outcomes()
    assert [outcome[0] for outcome in expected] == ["raised", "returned"]
    assert capture_outcomes() == expected


def test_bound_method_pickle_is_unchanged(bert):
    with patches_disabled():
        expected = pickle.dumps(bert.pad)
    assert pickle.dumps(bert.pad) == expected
    assert pickle.loads(expected)([])["input_ids"] == []


@pytest.mark.slow
def test_patches_apply_under_torch_compiler_disable(bert):
    @torch.compiler.disable
    def pad_features(features):
        return bert.pad(features, return_tensors="pt")["input_ids"]

    compiled = torch.compile(lambda features: pad_features(features) + 1, backend="eager")
    assert compiled([]).shape == (0, 0)


@pytest.mark.slow
def test_call_with_none_argument_compiles_without_graph_break():
    def increment_column(tensor):
        return transformers.BatchFeature({"values": tensor})["values"] + 1

    compiled = torch.compile(increment_column, backend="eager", fullgraph=True)
    assert compiled(torch.ones(1)).tolist() == [2.0]


def test_previously_bound_method_follows_disable_and_enable(bert):
    bound_pad = bert.pad
    shim.disable()
    assert capture_outcome(bound_pad, [])[0][0] == "raised"
    shim.enable()
    assert bound_pad([])["input_ids"] == []


@pytest.mark.parametrize("wrap", [wrap_with_functools, wrap_with_wrapt])
def test_patch_can_be_toggled_beneath_another_wrapper(base_class, bert, wrap):
    calls = []
    wrap(base_class, "pad", on_call=lambda: calls.append("pad"))
    assert get_patch_state("empty-batch") is State.APPLIED
    shim.disable()
    assert capture_outcome(bert.pad, [])[0][0] == "raised"
    shim.enable()
    assert bert.pad([])["input_ids"] == []
    assert len(calls) == 2


@pytest.mark.parametrize("wrap", [wrap_with_functools, wrap_with_wrapt, wrap_without_metadata])
def test_inner_wrapper_receives_every_valid_call(base_class, bert, wrap):
    calls = []
    shim.disable()
    wrap(base_class, "pad", on_call=lambda: calls.append("pad"))
    shim.enable()
    assert bert.pad([])["input_ids"] == []
    for _ in range(2):
        bert.pad([{"input_ids": [5, 6]}, {"input_ids": [7]}], return_tensors="pt")
    assert len(calls) == 2


def test_replaced_method_is_reported_and_enable_reinstalls_patch(base_class, bert):
    base_class.pad = inspect.unwrap(base_class.pad)
    assert get_patch_state("empty-batch") is State.FAILED
    shim.enable()
    assert get_patch_state("empty-batch") is State.APPLIED
    assert bert.pad([])["input_ids"] == []
