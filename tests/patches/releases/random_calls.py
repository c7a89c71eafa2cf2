"""Seeded random calls of the restored methods, and their results on an unpatched 4.x version.

This module never imports the shim. A call is stored as the `repr` of its method name, `args` and
`kwargs`, because JSON would turn its tuples into lists.
"""

import ast
import copy
import json
import random
from pathlib import Path

import transformers

from .classes.reading import capture_result
from .classes.texts import TEXTS

REAL_CLASS_PREFIXES = {
    "bert": "Bert",
    "roberta": "Roberta",
    "gpt2": "GPT2",
    "xlmr": "XLMRoberta",
    "t5": "T5",
}
REAL_TOKENIZERS_DIRECTORY = Path(__file__).parents[3] / ".tokenizers"
# The classes differ in the defaults of these attributes, so each tokenizer gets the same values.
SHARED_ATTRIBUTES = (
    "_pad_token_type_id",
    "model_input_names",
    "pad_token",
    "padding_side",
    "truncation_side",
)

ENCODE_METHODS = "encode_plus", "batch_encode_plus"
ID_METHODS = (
    "build_inputs_with_special_tokens",
    "create_token_type_ids_from_sequences",
    "get_special_tokens_mask",
    "prepare_for_model",
    "truncate_sequences",
)
SEQ2SEQ_METHODS = "as_target_tokenizer", "prepare_seq2seq_batch"
RESTORED_METHODS = (*ENCODE_METHODS * 4, *ID_METHODS, "prepare_for_model", *SEQ2SEQ_METHODS)

_SHORT_TEXTS = "a", "Paris is", "no change at all for the time being", "it was 12 or 13"
_OPTION_VALUES = {
    "add_special_tokens": (True, False),
    "padding": (True, False, "max_length"),
    "truncation": (True, True, False, "only_first", "only_second"),
    "max_length": (2, 8, 13, 40),
    "stride": (1,),
    "pad_to_multiple_of": (4,),
    "return_tensors": ("np",),
    "return_token_type_ids": (True, False),
    "return_attention_mask": (True, False),
    "return_special_tokens_mask": (True,),
    "return_overflowing_tokens": (True,),
    "return_offsets_mapping": (True,),
    "return_length": (True,),
    "add_prefix_space": (True, False),
}
_OPTION_VALUES_V4_57 = {"padding_side": ("left",), "split_special_tokens": (True, False)}
# 4.57.6 no longer has these keywords.
_OPTION_VALUES_V4_44 = {
    "pad_to_max_length": (True, True, False),
    "truncation_strategy": ("longest_first", "only_first"),
}


class CallGenerator:
    """Draws calls whose texts are strings, or lists of words, tokens or ids of `tokenizer`."""

    def __init__(self, seed, tokenizer, texts, methods, option_values):
        self._random = random.Random(seed)
        self._tokenizer = tokenizer
        self._texts = texts
        self._tokens_by_text = {text: tokenizer.tokenize(text) for text in set(texts)}
        self._methods = methods
        self._option_values = option_values
        self._drawn_texts = []

    def draw_call(self):
        """Return the `repr` of a call, and the strings that it tokenizes."""
        self._drawn_texts = []
        method = self._random.choice(self._methods)
        if method in ID_METHODS:
            args, kwargs = self._draw_id_arguments(method)
        elif method in SEQ2SEQ_METHODS:
            args, kwargs = self._draw_seq2seq_arguments(method)
        else:
            args, kwargs = self._draw_text_arguments(method)
        return repr((method, args, kwargs)), self._drawn_texts

    def _draw_options(self):
        names = self._random.sample(sorted(self._option_values), self._random.randrange(4))
        if "truncation" in names or "pad_to_max_length" in names:
            names.append("max_length")
        options = {name: self._random.choice(self._option_values[name]) for name in names}
        if "stride" in options:  # The backend panics if `stride` is not below the window's length.
            options.update(truncation=True, max_length=13, return_overflowing_tokens=True)
        return options

    def _draw_text(self, form="string"):
        text = self._random.choice(self._texts)
        if form in ("string", "words"):
            self._drawn_texts += [text] if form == "string" else text.split()
            return text if form == "string" else text.split()
        tokens = self._tokens_by_text[text]
        return tokens if form == "tokens" else self._tokenizer.convert_tokens_to_ids(tokens)

    def _draw_id_arguments(self, method):
        ids = self._draw_text("ids")
        if self._tokenizer.eos_token_id is not None and self._random.random() < 0.1:
            ids.append(self._tokenizer.eos_token_id)
        args = ids, self._random.choice((None, None, [], self._draw_text("ids")))
        if method == "truncate_sequences":
            strategy = self._random.choice(("longest_first", "only_first", "only_second"))
            return (*args, self._random.randrange(12), strategy, self._random.randrange(3)), {}
        return args, self._draw_options() if method == "prepare_for_model" else {}

    def _draw_seq2seq_arguments(self, method):
        texts = [self._draw_text(), self._draw_text()]
        if method == "as_target_tokenizer":
            return (texts[0],), {}
        kwargs = {"tgt_texts": [self._draw_text(), self._draw_text()], "max_length": 12}
        optional_kwargs = {"max_target_length": 8, "padding": False, "return_length": True}
        if hasattr(self._tokenizer, "lang_code_to_id"):
            optional_kwargs.update(src_lang="de_DE", tgt_lang="fr_XX")
        kwargs.update(item for item in optional_kwargs.items() if self._random.random() < 0.4)
        return (texts,), kwargs

    def _draw_text_arguments(self, method):
        kwargs = self._draw_options()
        forms = ("string",) * 5 + ("words", "tokens", "ids") * (method in ENCODE_METHODS)
        form = self._random.choice(forms)
        if form == "words":
            kwargs["is_split_into_words"] = True

        def draw_pair():
            return self._draw_text(form), self._draw_text(form)

        shape = self._random.choice(("single",) * 5 + ("pair",) * 3 + ("tuple",))
        if method == "batch_encode_plus":
            draw_item = {
                "single": lambda: self._draw_text(form),
                "pair": draw_pair,
                "tuple": lambda: (self._draw_text(form), None),
            }[shape]
            return ([draw_item(), draw_item()],), kwargs
        if shape == "tuple" and method == "encode_plus":
            return (draw_pair(),), kwargs
        return (draw_pair() if shape == "pair" else (self._draw_text(form),)), kwargs


def to_plain_data(value):
    """Convert a result to nested lists. A mapping becomes a list of items, in their order."""
    if hasattr(value, "items"):
        return [[key, to_plain_data(item)] for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return [to_plain_data(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def run_call(tokenizer, call):
    method, args, kwargs = ast.literal_eval(call)
    # Switching languages, and CodeLlama's infilling, can change the tokenizer for later calls.
    switches_language = method in SEQ2SEQ_METHODS and hasattr(tokenizer, "tgt_lang")
    if switches_language or hasattr(tokenizer, "set_infilling_processor"):
        tokenizer = copy.deepcopy(tokenizer)

    def call_method():
        if method != "as_target_tokenizer":
            return getattr(tokenizer, method)(*args, **kwargs)
        with tokenizer.as_target_tokenizer():
            return tokenizer.encode_plus(*args)

    return capture_result(lambda: to_plain_data(call_method()))


def tokenize_text(tokenizer, text):
    """Return the tokens by way of their ids, so that an unknown token has one spelling."""
    return capture_result(
        lambda: tokenizer.convert_ids_to_tokens(tokenizer.encode(text, add_special_tokens=False))
    )


def load_tokenizer(directory, class_name, **kwargs):
    tokenizer = getattr(transformers, class_name).from_pretrained(str(directory), **kwargs)
    if tokenizer.pad_token is None and tokenizer.eos_token is not None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def set_attributes(tokenizer, attributes):
    for name, value in attributes.items():
        setattr(tokenizer, name, value)


def _load_if_possible(directory, class_name, **kwargs):
    """Return a list with the tokenizer, or an empty list if 4.x cannot load it in this way."""
    try:
        return [load_tokenizer(directory, class_name, **kwargs)]
    except Exception:  # The class does not exist, or the directory lacks its files.
        return []


def _load_named_classes(directory, class_prefix):
    """Load with the slow and the fast class. The slow base class is abstract."""
    suffixes = ("Fast",) if class_prefix == "PreTrained" else ("", "Fast")
    return [
        tokenizer
        for suffix in suffixes
        for tokenizer in _load_if_possible(directory, f"{class_prefix}Tokenizer{suffix}")
    ]


def _load_in_each_way(directory, class_prefix):
    named_tokenizers = _load_named_classes(directory, class_prefix)
    if not hasattr(transformers, f"{class_prefix}TokenizerFast"):
        return {"named": named_tokenizers}  # `AutoTokenizer` would select the same class.
    return {
        "named": named_tokenizers,
        "auto fast": _load_if_possible(directory, "AutoTokenizer"),
        "auto slow": _load_if_possible(directory, "AutoTokenizer", use_fast=False),
    }


def _collect_case(directory, tokenizers_by_load, call_count, texts, methods, option_values):
    """Run the same calls on each class, and note which classes each way of loading can mean."""
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    meant_classes, tokenizers = {}, {}
    for load, loaded_tokenizers in tokenizers_by_load.items():
        if loaded_tokenizers:
            meant_classes[load] = [type(tokenizer).__name__ for tokenizer in loaded_tokenizers]
            tokenizers.update(zip(meant_classes[load], loaded_tokenizers))
    reference = tokenizers[meant_classes["named"][-1]]
    attributes = {name: getattr(reference, name) for name in SHARED_ATTRIBUTES}
    if random.Random(directory.name).random() < 0.3:
        attributes["truncation_side"] = "left"
    for tokenizer in tokenizers.values():
        set_attributes(tokenizer, attributes)

    generator = CallGenerator(directory.name, reference, texts, methods, option_values)
    calls = []
    for _ in range(call_count):
        call, drawn_texts = generator.draw_call()
        results = {name: run_call(tokenizer, call) for name, tokenizer in tokenizers.items()}
        calls.append((call, drawn_texts, results))
    all_texts = {text for _, drawn_texts, _ in calls for text in drawn_texts}
    return {
        "directory": str(directory),
        "named_class": meant_classes["named"][-1],
        "meant_classes": meant_classes,
        "attributes": attributes,
        "calls": calls,
        "tokens": {
            name: {text: tokenize_text(tokenizer, text) for text in all_texts}
            for name, tokenizer in tokenizers.items()
        },
    }


def _select_texts(tokenizer):
    """Return texts of every category, of which more than half are ordinary."""
    special_tokens = {
        role: getattr(tokenizer, f"{role}_token") or "<|tool|>"
        for role in ("bos", "eos", "mask", "unk")
    }
    return (
        *_SHORT_TEXTS * 5,
        *TEXTS["plain"] * 4,
        *(text for category in ("script", "space", "added") for text in TEXTS[category]),
        *(text.format(**special_tokens) for text in TEXTS["special"]),
    )


def collect_tiny_results(output_directory, parent_directory, call_count, *family_names):
    """Call the tiny tokenizers of `family_names`, or of all families. For 4.57.6."""
    option_values = {**_OPTION_VALUES, **_OPTION_VALUES_V4_57}
    cases = {}
    # A family that has no fast class has only the `slow` form.
    for form in "added", "slow":
        for directory in sorted(Path(parent_directory).glob(f"*.{form}")):
            name = directory.stem
            if name in cases or (family_names and name not in family_names):
                continue
            config = json.loads((directory / "tokenizer_config.json").read_text())
            class_prefix = config["tokenizer_class"].partition("Tokenizer")[0]
            tokenizers_by_load = _load_in_each_way(directory, class_prefix)
            texts = _select_texts(tokenizers_by_load["named"][-1])
            cases[name] = _collect_case(
                directory,
                tokenizers_by_load,
                int(call_count),
                texts,
                RESTORED_METHODS,
                option_values,
            )
    return cases


def collect_real_results(output_directory, call_count):
    """Call real tokenizers, with the keywords that 4.57.6 lacks too. For 4.44.2."""
    methods = (*ENCODE_METHODS, "prepare_for_model", "encode", "__call__")
    option_values = {**_OPTION_VALUES, **_OPTION_VALUES_V4_44}
    return {
        name: _collect_case(
            REAL_TOKENIZERS_DIRECTORY / name,
            {"named": _load_named_classes(REAL_TOKENIZERS_DIRECTORY / name, class_prefix)},
            int(call_count),
            (*_SHORT_TEXTS, "Hello, world!"),
            methods,
            option_values,
        )
        for name, class_prefix in REAL_CLASS_PREFIXES.items()
    }
