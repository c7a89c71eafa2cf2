"""A random call of a restored method returns the result of the 4.x class that was meant, or raises.

By default a sample of the tokenizer families runs. With FULL_SWEEP=1, all of them run.
"""

import ast
import os
from collections import Counter

import pytest
import transformers

from tests.support import TRANSFORMERS_VERSION, download_tokenizer, requires_version

from . import random_calls
from .class_directories import build_class_directories
from .classes.reading import capture_result, is_error
from .old_code import LAST_WITH_OLD_KEYWORDS
from .reference_version import LAST_V4, run_on_version

pytestmark = requires_version("5")

IS_FULL_SWEEP = os.environ.get("FULL_SWEEP") == "1"
SAMPLE_FAMILIES = (
    "albert-cased",
    "bert-cased",
    "bertweet",
    "deepseek-coder",
    "gpt_neox",
    "llama2-legacy",
    "opt",
    "roberta",
    "smollm",
    "t5",
)
# 5.x loads these with other ids than 4.x, which is not an effect of the restored methods.
MISLOADED_FAMILIES = "mluke", "siglip", "xlm"
TINY_CALL_COUNT = 200 if IS_FULL_SWEEP else 80
REAL_CALL_COUNT = 200

# Of the calls that 4.x accepted, the shares for which the shim must return a value.
MIN_RETURNED_SHARE_BY_LOAD = {"auto fast": 0.9, "auto slow": 0.7, "named": 0.65}
MIN_RETURNED_SHARE_BY_METHOD = 0.6


def load_case(case, load):
    class_name = case["named_class"] if load == "named" else "AutoTokenizer"
    kwargs = {"use_fast": False} if load == "auto slow" else {}
    tokenizer = random_calls.load_tokenizer(case["directory"], class_name, **kwargs)
    random_calls.set_attributes(tokenizer, case["attributes"])
    return tokenizer


def is_restored(tokenizer, method_name):
    """Return False for a method that this class of 5.x still defines itself."""
    method = getattr(type(tokenizer), method_name)
    if method_name == "get_special_tokens_mask":
        return method is transformers.PreTrainedTokenizerBase.get_special_tokens_mask
    return method.__module__.startswith("shim.")


def remove_keys(result, keys):
    """Return an encoding's items as a dict without `keys`, and any other result unchanged."""
    if "'input_ids'" not in repr(result):
        return result
    return {key: value for key, value in result if key not in keys}


def is_expected(result, expected_results):
    """The slow and the fast class may order the keys differently. Either order is accepted."""
    return result in expected_results and all(
        remove_keys(expected, ()) == remove_keys(result, ()) for expected in expected_results
    )


def is_whitespace_exception(tokenizer, result, expected_results, texts, expected_tokens):
    """Return whether `WhitespaceSplit` changed only the offsets, or a text's whitespace tokens."""
    if "WhitespaceSplit" not in capture_result(lambda: repr(tokenizer._tokenizer.pre_tokenizer)):
        return False
    results_without_offsets = [
        remove_keys(value, ("offset_mapping",)) for value in (result, *expected_results)
    ]
    if results_without_offsets[1:] == results_without_offsets[:1]:
        return True
    token_pairs = [
        (random_calls.tokenize_text(tokenizer, text), tokens[text])
        for tokens in expected_tokens
        for text in texts
    ]
    differing_pairs = [pair for pair in token_pairs if pair[0] != pair[1]]
    # tokenizers 0.23 shows an added token in its normalized form, so letter case is ignored.
    return bool(differing_pairs) and all(
        len({"".join(tokens).replace("▁", "").lower() for tokens in pair}) == 1
        for pair in differing_pairs
    )


def compare_calls(tokenizer, case, load):
    """Yield the method name, the outcome and a description of each call of a restored method."""
    class_names = case["meant_classes"][load]
    for call, texts, results in case["calls"]:
        method_name = ast.literal_eval(call)[0]
        if not is_restored(tokenizer, method_name):
            continue
        result = random_calls.run_call(tokenizer, call)
        accepting_names = [name for name in class_names if not is_error(results[name])]
        expected_results = [results[name] for name in accepting_names]
        expected_tokens = [case["tokens"][name] for name in accepting_names]
        if is_error(result):
            outcome = "raised" if expected_results else "raised as on 4.x"
        elif is_expected(result, expected_results):
            outcome = "returned"
        elif is_whitespace_exception(tokenizer, result, expected_results, texts, expected_tokens):
            outcome = "whitespace exception"
        else:
            outcome = "wrong"
        lines = call, result, *(results[name] for name in class_names)
        yield method_name, outcome, "\n  ".join(map(str, lines))


def compute_returned_share(outcomes):
    return outcomes["returned"] / (outcomes["returned"] + outcomes["raised"])


def test_restored_methods_match_tiny_tokenizers_of_v4(capsys):
    parent_directory, _ = build_class_directories(has_all_families=IS_FULL_SWEEP)
    family_names = () if IS_FULL_SWEEP else SAMPLE_FAMILIES
    arguments = str(parent_directory), TINY_CALL_COUNT, *family_names
    _, cases = run_on_version(LAST_V4, "random_calls.collect_tiny_results", *arguments)
    cases = {name: case for name, case in cases.items() if name not in MISLOADED_FAMILIES}
    outcomes_by_load = {load: Counter() for load in MIN_RETURNED_SHARE_BY_LOAD}
    outcomes_by_method = {name: Counter() for name in random_calls.RESTORED_METHODS}
    wrong_calls = []
    for name, case in cases.items():
        for load in case["meant_classes"]:
            if load == "named" and not hasattr(transformers, case["named_class"]):
                continue
            for method, outcome, description in compare_calls(load_case(case, load), case, load):
                outcomes_by_load[load][outcome] += 1
                outcomes_by_method[method][outcome] += 1
                if outcome == "wrong":
                    wrong_calls.append(f"{name}, {load}: {description}")
    if IS_FULL_SWEEP:
        with capsys.disabled():
            print(f"\n{len(cases)} tokenizers on {TRANSFORMERS_VERSION}")
            for label, outcomes in {**outcomes_by_load, **outcomes_by_method}.items():
                print(f"{label}: {dict(sorted(outcomes.items()))}")

    assert len(cases) >= len(SAMPLE_FAMILIES)
    assert not wrong_calls, f"{len(wrong_calls)} wrong results:\n" + "\n".join(wrong_calls[:5])
    for load, outcomes in outcomes_by_load.items():
        assert compute_returned_share(outcomes) >= MIN_RETURNED_SHARE_BY_LOAD[load], outcomes
    for method, outcomes in outcomes_by_method.items():
        assert compute_returned_share(outcomes) >= MIN_RETURNED_SHARE_BY_METHOD, (method, outcomes)


@pytest.fixture(scope="module", params=random_calls.REAL_CLASS_PREFIXES)
def real_case(request):
    """A real tokenizer, and the results of 4.44.2 for calls that include the removed keywords."""
    for name in random_calls.REAL_CLASS_PREFIXES:
        download_tokenizer(name)
    function_path = "random_calls.collect_real_results"
    _, cases = run_on_version(LAST_WITH_OLD_KEYWORDS, function_path, REAL_CALL_COUNT)
    return load_case(cases[request.param], "named"), cases[request.param]


def test_restored_methods_match_real_tokenizers_of_v4(real_case):
    comparisons = list(compare_calls(*real_case, "named"))
    assert [description for _, outcome, description in comparisons if outcome == "wrong"] == []
    outcomes = Counter(outcome for _, outcome, _ in comparisons)
    assert compute_returned_share(outcomes) >= MIN_RETURNED_SHARE_BY_LOAD["named"], outcomes


def test_old_keywords_match_real_tokenizers_of_v4(real_case):
    """`__call__` and `encode` give the fast class's result, or else the slow class's."""
    tokenizer, case = real_case
    # These entries keep the format of 5.x, which is that of the fast class.
    format_keys = "length", "offset_mapping"
    compared_count = 0
    for call, _, results in case["calls"]:
        method_name, _, kwargs = ast.literal_eval(call)
        slow_result, fast_result = (results[name] for name in case["meant_classes"]["named"])
        if method_name not in ("__call__", "encode"):
            continue
        if is_error(fast_result) and (
            is_error(slow_result) or "return_overflowing_tokens" in kwargs
        ):
            continue
        result = random_calls.run_call(tokenizer, call)
        # The backend raises if it cannot truncate, where the slow class only logged an error.
        if is_error(fast_result) and is_error(result) and "Truncation error" in result:
            continue
        expected = slow_result if is_error(fast_result) else fast_result
        assert remove_keys(result, format_keys) == remove_keys(expected, format_keys), call
        compared_count += 1
    assert compared_count > REAL_CALL_COUNT / 5
