"""Every class, with each keyword that its constructor declares, on directories from 4.x and 5.x.

A keyword that changes the result of unpatched transformers has that effect with the shim, and
saving and loading then changes no token ids. A seeded sample runs unless `FULL_SWEEP=1` is set.
"""

import copy
import inspect
import os
import random
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from shim.patches import NEWEST_VERIFIED
from tests.support import patches_disabled, requires_version

from .class_directories import build_class_directories
from .classes import reading
from .classes.reading import capture_result, is_error
from .classes.texts import PAIR

pytestmark = requires_version(NEWEST_VERIFIED)

IS_FULL_SWEEP = os.environ.get("FULL_SWEEP") == "1"
SAMPLE_SIZE = 30
BYTE_LEVEL_LLAMA_FAMILIES = "deepseek", "r1-distill-qwen"
REMOVED_FAMILIES = "bloom", "realm", "retribert"

# These parameters receive the content of the directory, so they are not options.
FILE_PARAMETERS = "self", "vocab", "merges", "source_spm", "target_spm", "codes"
# The values for parameters whose default does not imply their alternatives.
VALUES_BY_PARAMETER = {
    "add_prefix_space": [True, False],
    "additional_special_tokens": [["<|tool|>", "newword"]],
    "errors": ["ignore"],
    "extra_special_tokens": [["<|tool|>", "newword"]],
    "language": ["en", "fr"],
    "strip_accents": [True, False],
    "task": ["translate"],
    "unk_token": ["<pad>", "[PAD]"],  # One is an existing token, and the other is new.
    "src_lang": ["de_DE", "fra_Latn", "de", "java", "fra"],
    "tgt_lang": ["fr_XX", "deu_Latn", "de", "java", "eng"],
}


class Case(NamedTuple):
    v4_directory: Path
    is_saved_by_v5: bool  # Whether unpatched 5.x first loads the directory and saves it again.
    keyword: str
    value: object


def list_keyword_values(tokenizer_class):
    """Yield each option that a constructor of `tokenizer_class` declares, with each test value."""
    defaults = {}
    for base in reversed(tokenizer_class.__mro__):
        if inspect.isfunction(vars(base).get("__init__")):
            for name, parameter in inspect.signature(base.__init__).parameters.items():
                if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                    defaults[name] = parameter.default
    for name, default in defaults.items():
        if name in FILE_PARAMETERS or name.startswith("_") or name.endswith("_file"):
            continue
        if name in VALUES_BY_PARAMETER:
            values = VALUES_BY_PARAMETER[name]
        elif isinstance(default, bool):
            values = [True, False]
        elif name.endswith("_token"):
            values = ["<new>"]
        elif isinstance(default, int):
            values = [default + 1]
        else:
            values = [default, None] if default not in (None, inspect.Parameter.empty) else [None]
        for value in values:
            yield name, value


def observe_tokenizer(tokenizer, texts):
    """Return the ids of each input, and the offsets and the decoded form of one text."""
    if tokenizer is None:
        return None

    def get_field(field, *inputs, **options):
        return reading.encode_text(tokenizer, *inputs, **options)[field]

    results = {label: capture_result(get_field, "input_ids", text) for label, text in texts.items()}
    other_calls = {
        "pair": lambda: get_field("input_ids", *PAIR),
        "target": lambda: tokenizer(text_target=PAIR[1])["input_ids"],
        "offsets": lambda: get_field("offset_mapping", PAIR[1], return_offsets_mapping=True),
        "decoded": lambda: tokenizer.decode(results["plain 0"]),
    }
    results.update({label: capture_result(call) for label, call in other_calls.items()})
    return results


def load_tokenizer(tokenizer_class, directory, kwargs):
    """Return None if loading raises. Constructors append to lists, so each load gets a copy."""
    try:
        return tokenizer_class.from_pretrained(directory, **copy.deepcopy(kwargs))
    except Exception:
        return None


def find_lost_effects(unpatched_default, unpatched, patched_default, patched):
    """Return the labels of the inputs on which a keyword loses its unpatched effect."""
    if patched is None:
        return ["loading"]
    lost_labels = []
    for label, expected in unpatched.items():
        if is_error(expected) or expected == patched[label]:
            continue
        has_effect = expected != unpatched_default[label]
        if patched_default == unpatched_default:  # The shim has nothing to correct here.
            is_lost = has_effect or patched[label] == patched_default[label]
        elif patched_default[label] == unpatched_default[label]:
            is_lost = has_effect
        else:  # The shim corrects this input, so the keyword need only change some result.
            is_lost = has_effect and patched == patched_default
        if is_lost:
            lost_labels.append(label)
    return lost_labels


def find_ids_changed_by_save(tokenizer, results, texts, save_directory):
    """Return the labels of the inputs whose `results` change after saving and loading."""
    shutil.rmtree(save_directory, ignore_errors=True)
    if is_error(capture_result(tokenizer.save_pretrained, save_directory)):
        return ["saving"]
    reloaded_results = observe_tokenizer(load_tokenizer(type(tokenizer), save_directory, {}), texts)
    if reloaded_results is None:
        return ["reloading"]
    return [
        label
        for label, token_ids in results.items()
        if label != "decoded" and not is_error(token_ids) and token_ids != reloaded_results[label]
    ]


def is_inapplicable_keyword(directory, kwargs):
    """Llama's `Metaspace` options do not apply to a byte-level file, which that class corrupts."""
    is_metaspace_option = kwargs.keys() <= {"add_prefix_space", "legacy"}
    return is_metaspace_option and directory.name.startswith(BYTE_LEVEL_LLAMA_FAMILIES)


def is_upstream_save_bug(tokenizer, directory, kwargs, texts, save_directory):
    """Return whether a slow class, whose vocabulary no patch builds, changes unpatched too."""
    if tokenizer.is_fast:
        return False
    with patches_disabled():
        unpatched = load_tokenizer(type(tokenizer), directory, kwargs)
        results = observe_tokenizer(unpatched, texts)
        return bool(results and find_ids_changed_by_save(unpatched, results, texts, save_directory))


def list_v4_directories():
    """Return one directory that 4.57.6 saved for each distinct pair of a class and its files."""
    parent_directory, _ = build_class_directories(IS_FULL_SWEEP)
    directories = {}
    for source_directory in sorted(parent_directory.glob("*.bare")):
        forms = (source_directory.with_suffix(form) for form in (".added", ".slow"))
        directory = next((path for path in forms if path.exists()), None)
        if directory is not None and directory.stem not in REMOVED_FAMILIES:
            paths = (path for path in sorted(directory.iterdir()) if path.name != "config.json")
            # The 4.x names of one 5.x class, such as BERT's and ELECTRA's, count as one.
            content = re.sub(
                rb'"tokenizer_class": "\w+"', b"", b"".join(map(Path.read_bytes, paths))
            )
            directories.setdefault((reading.get_configured_class(directory), content), directory)
    return list(directories.values())


def list_cases():
    cases = [
        Case(directory, is_saved_by_v5, keyword, value)
        for directory in list_v4_directories()
        for is_saved_by_v5 in (False, True)
        for keyword, value in list_keyword_values(reading.get_configured_class(directory))
    ]
    return cases if IS_FULL_SWEEP else random.Random(0).sample(cases, SAMPLE_SIZE)


def check_directory(directory, kwargs_list, save_directory, counts):
    """Yield a description of each failure, for the loads of `directory` with `kwargs_list`."""
    tokenizer_class = reading.get_configured_class(directory)
    texts = reading.format_texts(reading.find_special_tokens(directory))
    with patches_disabled():
        unpatched_default, *unpatched_results = (
            observe_tokenizer(load_tokenizer(tokenizer_class, directory, kwargs), texts)
            for kwargs in ({}, *kwargs_list)
        )
    patched_default = observe_tokenizer(load_tokenizer(tokenizer_class, directory, {}), texts)
    for kwargs, unpatched in zip(kwargs_list, unpatched_results):
        tokenizer = load_tokenizer(tokenizer_class, directory, kwargs)
        patched = observe_tokenizer(tokenizer, texts)
        counts["cases"] += 1
        if unpatched is not None and unpatched_default is not None:
            counts["with an effect"] += unpatched != unpatched_default
            labels = find_lost_effects(unpatched_default, unpatched, patched_default, patched)
            if labels and is_inapplicable_keyword(directory, kwargs):
                counts["inapplicable to the file"] += 1
            elif labels:
                yield f"{directory.name} {kwargs}: the effect is lost for {labels}"
        if tokenizer is not None:
            labels = find_ids_changed_by_save(tokenizer, patched, texts, save_directory)
            if labels and is_upstream_save_bug(tokenizer, directory, kwargs, texts, save_directory):
                counts["saved incorrectly by an unpatched slow class too"] += 1
            elif labels:
                yield f"{directory.name} {kwargs}: saving and loading changes {labels}"


def iter_failures(cases, temporary_directory, counts):
    kwargs_lists = defaultdict(list)
    for case in cases:
        kwargs_lists[case.v4_directory, case.is_saved_by_v5].append({case.keyword: case.value})
    for (v4_directory, is_saved_by_v5), kwargs_list in kwargs_lists.items():
        directory = v4_directory
        if is_saved_by_v5:
            directory = temporary_directory / f"{v4_directory.stem}.v5"
            with patches_disabled():
                tokenizer = reading.load_directory(v4_directory, "class")
                reading.save_with_model_config(tokenizer, v4_directory, directory)
        yield from check_directory(directory, kwargs_list, temporary_directory / "saved", counts)


def test_keywords_keep_their_effect_and_survive_a_save(tmp_path, capsys):
    counts = Counter()
    failures = list(iter_failures(list_cases(), tmp_path, counts))
    if IS_FULL_SWEEP:
        with capsys.disabled():
            print(f"\n{dict(counts)}")
    assert failures == []
    assert counts["with an effect"] >= 5
