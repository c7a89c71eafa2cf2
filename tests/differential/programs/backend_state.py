"""Programs that depend on the state that an earlier call left on the backend."""

import copy
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
import transformers
from tokenizers import AddedToken, Tokenizer, normalizers

from ._common import TEXT, TRUNCATION_KWARGS, load_bert, load_gpt2, print_outcome, require_version


def _reload_tokenizer(tokenizer):
    tokenizer.save_pretrained("saved")
    return type(tokenizer).from_pretrained("saved")


def _require_version_that_loads_sides():
    """Unpatched 5.0 to 5.2 lose a saved `padding_side`, which the shim preserves."""
    if transformers.__version__.startswith("5."):
        require_version("5.3")


def _load_bert_with_token_added_twice():
    tokenizer = load_bert()
    tokenizer.add_tokens(["[E1]"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["[E1]"]})
    return tokenizer


def save_padding_side():
    _require_version_that_loads_sides()
    tokenizer = load_gpt2()
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    print(_reload_tokenizer(tokenizer).padding_side)
    tokenizer([TEXT, "a"], padding=True)
    for instance in tokenizer, copy.deepcopy(tokenizer), pickle.loads(pickle.dumps(tokenizer)):
        print_outcome(_reload_tokenizer(instance), [TEXT, "a"], padding=True)


def save_truncation_side():
    _require_version_that_loads_sides()
    tokenizer = load_bert()
    tokenizer.truncation_side = "left"
    tokenizer(TEXT, **TRUNCATION_KWARGS)
    transformers.DataCollatorWithPadding(tokenizer)([tokenizer(TEXT, **TRUNCATION_KWARGS)])
    print_outcome(_reload_tokenizer(tokenizer), TEXT, **TRUNCATION_KWARGS)


def save_side_assigned_after_loading():
    _require_version_that_loads_sides()
    tokenizer = load_bert()
    tokenizer([TEXT, "a"], padding=True)
    tokenizer = _reload_tokenizer(tokenizer)
    tokenizer.padding_side = "left"
    print(_reload_tokenizer(tokenizer).padding_side)


def encode_with_backend_after_calls():
    tokenizer = load_bert()
    tokenizer.backend_tokenizer.enable_truncation(4)
    tokenizer = _reload_tokenizer(tokenizer)
    for kwargs in {}, TRUNCATION_KWARGS:
        tokenizer("a", **kwargs)
        print(tokenizer.backend_tokenizer.encode(TEXT).ids)


def configure_truncation_equal_to_last_call():
    require_version("4.34")
    tokenizer = load_bert()
    tokenizer("a", **TRUNCATION_KWARGS)
    tokenizer.backend_tokenizer.enable_truncation(TRUNCATION_KWARGS["max_length"])
    print(_reload_tokenizer(tokenizer).backend_tokenizer.truncation)


def add_regular_token_again_as_special():
    print_outcome(_load_bert_with_token_added_twice(), "[e1] a", **TRUNCATION_KWARGS)


def add_special_token_again_as_regular():
    tokenizer = load_bert()
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace("x", "y")
    tokenizer.add_tokens([AddedToken("<x>", normalized=False)], special_tokens=True)
    tokenizer.add_tokens(["<x>"])
    print_outcome(tokenizer, "hi<x> <y>", **TRUNCATION_KWARGS)


def save_after_compiled_call():
    require_version("4.56")
    tokenizer = load_bert()

    def encode_text(text):
        return tokenizer(text, **TRUNCATION_KWARGS)["input_ids"]

    torch.compile(encode_text, backend="eager")(TEXT)
    tokenizer(TEXT)
    tokenizer.save_pretrained("saved")
    print(Tokenizer.from_file(os.path.join("saved", "tokenizer.json")).truncation)


def encode_token_added_twice_in_threads():
    """A replica would not match "[e1]", so this shows that each thread uses the user's backend."""
    tokenizer, barrier = _load_bert_with_token_added_twice(), threading.Barrier(16)
    tokenizer("a", **TRUNCATION_KWARGS)

    def collect_results(_):
        barrier.wait()
        return {str(tokenizer("[e1] a", **TRUNCATION_KWARGS)) for _ in range(100)}

    with ThreadPoolExecutor(16) as executor:
        print(set().union(*executor.map(collect_results, range(16))))
