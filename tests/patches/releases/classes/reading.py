"""Loads each directory and records its token ids. This module never imports the shim."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import transformers

from . import building
from .texts import PAIR, TEXTS, WORDS

# The candidates for each placeholder in the "special" texts. The second one is the default.
_SPECIAL_TOKEN_CANDIDATES = {
    "bos": ("<bos>", "<s>", "[CLS]", "<|endoftext|>"),
    "eos": ("<eos>", "</s>", "[SEP]", "<|endoftext|>"),
    "mask": ("<mask>", "[MASK]", "<extra_id_0>"),
    "unk": ("<unk>", "[UNK]"),
}


def capture_result(function, *args):
    """Return the result of `function` as JSON data, or its error as a string after "!"."""
    try:
        return json.loads(json.dumps(function(*args)))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic is not an `Exception`.
        return f"!{type(error).__name__}: {error!s:.160}"


def is_error(result):
    return isinstance(result, str) and result.startswith("!")


def find_special_tokens(directory):
    """Search the files, so that the texts do not depend on how a version loads the tokenizer."""
    content = "".join(path.read_text("utf-8")[:40000] for path in sorted(directory.glob("*.json")))
    return {
        role: next((token for token in candidates if token in content), candidates[1])
        for role, candidates in _SPECIAL_TOKEN_CANDIDATES.items()
    }


def format_texts(special_tokens):
    """Return each text by its label, such as "plain 0"."""
    return {
        f"{category} {index}": text.format(**special_tokens) if category == "special" else text
        for category, texts in TEXTS.items()
        for index, text in enumerate(texts)
    }


def encode_text(tokenizer, text, *text_pair, **options):
    """Call `tokenizer`. A layout tokenizer receives the last text as words with bounding boxes."""
    if not hasattr(tokenizer, "pad_token_box"):
        return tokenizer(text, *text_pair, **options)
    options.pop("is_split_into_words", None)
    last_text = text_pair[0] if text_pair else text
    words = last_text.split() if isinstance(last_text, str) else last_text
    inputs = (text, words) if text_pair else (words,)
    return tokenizer(*inputs, boxes=[[1, 2, 3, 4]] * len(words), **options)


def observe_token_ids(tokenizer, special_tokens):
    """Return the ids of each input by its label, with its tokens if the input is one text."""

    def get_ids(*texts, **options):
        return encode_text(tokenizer, *texts, **options)["input_ids"]

    def get_tokens(text):
        return tokenizer.convert_ids_to_tokens(get_ids(text, add_special_tokens=False))

    results = {
        label: [capture_result(get_ids, text), capture_result(get_tokens, text)]
        for label, text in format_texts(special_tokens).items()
    }
    batch_options = {"padding": True, "truncation": True, "max_length": 6}
    other_calls = {
        "pair": lambda: get_ids(*PAIR),
        "target": lambda: tokenizer(text_target=PAIR[1])["input_ids"],
        "words": lambda: get_ids(WORDS, is_split_into_words=True),
        "batch": lambda: tokenizer(["a", PAIR[0]], **batch_options)["input_ids"],
    }
    results.update({label: [capture_result(call), None] for label, call in other_calls.items()})
    return results


def get_configured_class(directory):
    """Return the class that the config names, or its fast equivalent."""
    class_name = json.loads((directory / "tokenizer_config.json").read_text())["tokenizer_class"]
    return getattr(transformers, f"{class_name}Fast", None) or getattr(transformers, class_name)


def load_directory(directory, loader="auto"):
    """Load with `AutoTokenizer`, or with the configured class if `loader` is "class"."""
    if loader == "auto":
        return transformers.AutoTokenizer.from_pretrained(str(directory))
    return get_configured_class(directory).from_pretrained(str(directory))


def load_and_observe(directory, loader, special_tokens):
    return capture_result(
        lambda: observe_token_ids(load_directory(directory, loader), special_tokens)
    )


def build_and_observe(output_directory, *family_names):
    """Build the named families, or all of them, and return the result of `_observe_directories`."""
    _build_directories(output_directory, family_names)
    return _observe_directories(output_directory)


def build_and_observe_with_old_forms(output_directory):
    """Add the forms of 4.21.0. `OLD_RELEASE` lists its interpreter and `PYTHONPATH`, as JSON."""
    _build_directories(output_directory, ())
    executable, python_path = json.loads(os.environ["OLD_RELEASE"])
    variables = {**os.environ, "PYTHONPATH": python_path}
    subprocess.run([executable, building.__file__, output_directory], env=variables, check=True)
    return _observe_directories(output_directory)


def _build_directories(output_directory, family_names):
    from .families import FAMILIES  # Importing it trains the vocabularies.

    for name in family_names or FAMILIES:
        building.write_source_directory(output_directory / f"{name}.bare", FAMILIES[name])
    building.save_all_forms(output_directory)


def _observe_directories(output_directory):
    """Return the special tokens and the results of each "DIRECTORY LOADER" case that loads."""
    cases = {}
    for directory in sorted(output_directory.iterdir()):
        special_tokens = find_special_tokens(directory)
        for loader in ("auto", "class") if directory.suffix == ".added" else ("auto",):
            results = load_and_observe(directory, loader, special_tokens)
            if not is_error(results):
                cases[f"{directory.name} {loader}"] = [special_tokens, results]
    return cases


def save_with_model_config(tokenizer, source_directory, output_directory):
    tokenizer.save_pretrained(output_directory)
    shutil.copy(source_directory / "config.json", output_directory)


def save_and_observe_tokenizers(output_directory, source_parent):
    """Save each `added` directory of `source_parent` again, and return the results of each."""
    cases = {}
    for directory in sorted(Path(source_parent).glob("*.added")):
        tokenizer, special_tokens = load_directory(directory), find_special_tokens(directory)
        save_with_model_config(tokenizer, directory, output_directory / directory.name)
        cases[directory.name] = [special_tokens, observe_token_ids(tokenizer, special_tokens)]
    return cases
