"""Calls reflect every change to the tokenizer, whether they run on its backend or on a replica."""

from hypothesis import given
from hypothesis import strategies as st
from tokenizers import models, normalizers, pre_tokenizers, processors

from shim.cli.check.samples import VOCABULARY, make_bert_tokenizer, make_word_level_backend
from tests.support import capture_outcome, patches_disabled

from .helpers import (
    CALL_KWARGS,
    PADDING_KWARGS,
    TEXT,
    TRUNCATION_KWARGS,
    block_concurrent_call,
    count_tokens,
)

SENSITIVE_TEXT = "A xy Xy ada b c d1 e e"  # Each mutation below affects some part of this text.
REVERSED_VOCABULARY = {word: 9 - token_id for word, token_id in VOCABULARY.items()}


def assign_component(name, create_component):
    return lambda tokenizer: setattr(tokenizer._tokenizer, name, create_component())


MUTATIONS = {
    "add_tokens": lambda tokenizer: tokenizer.add_tokens(["b c"]),
    "backend.add_tokens": lambda tokenizer: tokenizer.backend_tokenizer.add_tokens(["Xy"]),
    "add_special_tokens": lambda tokenizer: tokenizer.add_special_tokens({"bos_token": "d"}),
    "normalizer": assign_component("normalizer", normalizers.NFC),
    "lowercase": lambda tokenizer: setattr(tokenizer._tokenizer.normalizer, "lowercase", False),
    "pre_tokenizer": assign_component("pre_tokenizer", pre_tokenizers.Digits),
    "post_processor": assign_component("post_processor", processors.ByteLevel),
    "model": assign_component("model", lambda: models.WordLevel(REVERSED_VOCABULARY, "[UNK]")),
    "backend": lambda tokenizer: setattr(tokenizer, "_tokenizer", make_word_level_backend()),
    "truncation_side": lambda tokenizer: setattr(tokenizer, "truncation_side", "left"),
    "pad_token": lambda tokenizer: setattr(tokenizer, "pad_token", "e"),
    "enable_padding": lambda tokenizer: tokenizer.backend_tokenizer.enable_padding(length=30),
}


def test_replica_reflects_each_mutation(tiny_bert):
    for name, mutate in MUTATIONS.items():
        mutate(tiny_bert)
        if name not in ("pre_tokenizer", "backend"):
            expected = tiny_bert(SENSITIVE_TEXT, **PADDING_KWARGS)
            with block_concurrent_call(tiny_bert, **TRUNCATION_KWARGS):
                assert tiny_bert(SENSITIVE_TEXT, **PADDING_KWARGS) == expected, name


def test_token_added_twice_keeps_its_matching_in_concurrent_call(tiny_bert):
    tiny_bert.add_tokens(["[E1]"])
    tiny_bert.add_special_tokens({"additional_special_tokens": ["[E1]"]})
    expected = tiny_bert("[e1] a")
    with block_concurrent_call(tiny_bert, **TRUNCATION_KWARGS):
        assert tiny_bert("[e1] a") == expected


@given(
    st.lists(st.tuples(st.sampled_from(list(MUTATIONS)), st.sampled_from(CALL_KWARGS)), max_size=6)
)
def test_calls_after_mutations_match_unpatched(operations):
    def collect_outcomes():
        tokenizer = make_bert_tokenizer()
        outcomes = [capture_outcome(tokenizer, TEXT, **TRUNCATION_KWARGS)]
        for mutation_name, kwargs in operations:
            outcomes.append(capture_outcome(MUTATIONS[mutation_name], tokenizer))
            outcomes.append(capture_outcome(tokenizer, SENSITIVE_TEXT, **kwargs))
        return outcomes

    with patches_disabled():
        expected = collect_outcomes()
    assert collect_outcomes() == expected


def test_mutation_while_patch_is_disabled_takes_effect(tiny_bert):
    count_tokens(tiny_bert, **TRUNCATION_KWARGS)
    with patches_disabled():
        tiny_bert.add_tokens(["new"])
    assert tiny_bert.encode("new", **TRUNCATION_KWARGS) == [2, 10, 3]
