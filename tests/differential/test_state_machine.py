"""Applies random sequences of operations to a patched tokenizer and to an unpatched one.

This finds differences in the state that one operation leaves for the next. The only permitted
differences are those that `replace_with_copy` describes.
"""

import pickle
import subprocess
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import ROOT, is_version_in_range, requires_version

from .tokenizer_driver import SIDE_ATTRIBUTES, TokenizerDriver

# Earlier versions accept releases of tokenizers whose `enable_*` methods cannot be hooked.
pytestmark = requires_version("4.34")

COPY_METHODS = ["pickle", "deepcopy", "copy"]
if not is_version_in_range("5", "5.3"):  # These versions lose the saved settings on loading.
    COPY_METHODS.insert(0, "save")

SIDES = st.sampled_from(["left", "right"])
CALL_KWARGS = st.fixed_dictionaries(
    {},
    optional={
        "truncation": st.just(True),
        "max_length": st.sampled_from([8, 24]),
        "padding": st.sampled_from([True, "max_length"]),
        **({"split_special_tokens": st.booleans()} if is_version_in_range("4.42") else {}),
        **({"padding_side": SIDES} if is_version_in_range("4.45") else {}),
    },
)
BACKEND_SETTINGS = st.one_of(
    st.tuples(st.sampled_from(["truncation", "padding"]), st.none()),
    st.tuples(
        st.just("truncation"),
        st.fixed_dictionaries({"max_length": st.sampled_from([5, 8]), "direction": SIDES}),
    ),
    st.tuples(
        st.just("padding"),
        st.fixed_dictionaries({"length": st.sampled_from([None, 30]), "direction": SIDES}),
    ),
)


class Candidate(NamedTuple):
    """A value that a serialized backend may have for its truncation or its padding."""

    value: object
    is_from_file: bool = False


@pytest.fixture(scope="module")
def unpatched_driver():
    """A function that executes an operation in a process that has not imported the shim."""
    command = [sys.executable, "-m", "tests.differential.tokenizer_driver"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:

        def execute_operation(*operation):
            pickle.dump(operation, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        yield execute_operation
    assert process.returncode == 0


class TokenizerStateMachine(RuleBasedStateMachine):
    def __init__(self, unpatched_driver):
        super().__init__()
        self.execute_unpatched = unpatched_driver
        self.execute_patched = TokenizerDriver().execute
        self.execute_on_both("load_tokenizer")
        self.candidates = {"truncation": [Candidate(None)], "padding": [Candidate(None)]}
        self.record_checkpoint()

    def execute_on_both(self, *operation):
        result = self.execute_patched(*operation)
        assert result == self.execute_unpatched(*operation)
        return result

    def record_checkpoint(self):
        """Record the state after a call or a copy, to which direct writes may later return."""
        self.checkpoint_settings = self.execute_on_both("get_backend_settings")
        self.checkpoint_candidates = dict(self.candidates)

    @rule(method=st.sampled_from(["__call__", "encode", "tokenize"]), kwargs=CALL_KWARGS)
    def call_method(self, method, kwargs):
        self.execute_on_both("call_method", method, kwargs)
        for name, call_value in self.execute_on_both("get_backend_settings").items():
            self.candidates[name] = [
                Candidate(None)
                if candidate.is_from_file and candidate.value != call_value
                else candidate
                for candidate in self.candidates[name]
            ]
        self.record_checkpoint()

    # These tokens differ after normalization. Upstream matches equal ones nondeterministically.
    @rule(
        content=st.sampled_from(["[E1]", "Xy", "[SEP]"]),
        is_special=st.booleans(),
        is_normalized=st.booleans(),
    )
    def add_token(self, content, is_special, is_normalized):
        self.execute_on_both("add_token", content, is_special, is_normalized)

    @rule(name=st.sampled_from(SIDE_ATTRIBUTES), side=SIDES)
    def set_side(self, name, side):
        self.execute_on_both("set_attribute", name, side)

    @rule(token=st.sampled_from(["[PAD]", "[MASK]"]))
    def set_pad_token(self, token):
        self.execute_on_both("set_attribute", "pad_token", token)

    @rule(setting=BACKEND_SETTINGS)
    def configure_backend(self, setting):
        name, requested_value = setting
        previous_value = self.execute_on_both("get_backend_settings")[name]
        self.execute_on_both("configure_backend", name, requested_value)
        value = self.execute_on_both("get_backend_settings")[name]
        self.candidates[name] = [Candidate(value)]
        # A write that restores the value of the checkpoint may or may not count as configuration.
        if value != previous_value and value == self.checkpoint_settings[name]:
            self.candidates[name] += self.checkpoint_candidates[name]

    @rule()
    def encode_with_backend(self):
        self.execute_on_both("encode_with_backend")

    @rule(copy_method=st.sampled_from(COPY_METHODS))
    def replace_with_copy(self, copy_method):
        self.execute_on_both("replace_with_copy", copy_method)
        if copy_method == "copy":
            return
        # The patched copy has a candidate value, and the unpatched one has the last call's.
        for name, value in self.execute_patched("get_backend_settings").items():
            matches = [candidate for candidate in self.candidates[name] if candidate.value == value]
            assert matches
            is_loaded = copy_method == "save"
            self.candidates[name] = [Candidate(value, is_from_file=True)] if is_loaded else matches
            self.execute_unpatched("configure_backend", name, value)
        # Upstream saves a side attribute once it has loaded a setting with that side. The patched
        # tokenizer may start to save it earlier, but must save every side that upstream saves.
        saved_sides = self.execute_patched("get_saved_sides")
        assert copy_method != "save" or saved_sides >= self.execute_unpatched("get_saved_sides")
        self.execute_unpatched("set_saved_sides", saved_sides)
        self.record_checkpoint()

    @invariant()
    def compare_state(self):
        self.execute_on_both("get_state")
        self.execute_on_both("get_backend_settings")


def test_operation_sequences_match_unpatched(unpatched_driver):
    run_state_machine_as_test(
        lambda: TokenizerStateMachine(unpatched_driver), settings=settings(stateful_step_count=30)
    )
