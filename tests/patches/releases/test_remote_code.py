"""The classes of 4.57.6 and of the installed 5.x, loaded as remote code.

The `remote_code` nox session tests every family, and prints the counts in docs/moving.md.
"""

import functools

import pytest
from torch.utils.data import DataLoader

from shim.patches import NEWEST_VERIFIED
from tests.support import TRANSFORMERS_VERSION, patches_disabled, requires_version

from .classes import remote_code
from .classes.lifecycle import SPACED_DECODING, encode_sample
from .classes.reading import capture_result, find_special_tokens, is_error
from .remote_comparison import (
    RemoteCase,
    count_equal_cases,
    find_differences,
    find_failures,
    find_regressions,
    find_wrong_values,
    observe_remote_cases,
    observe_without_and_with_shim,
)
from .remote_directories import (
    FAMILY_NAMES,
    IS_FULL_SWEEP,
    build_remote_directories,
    build_source_directories,
)

pytestmark = requires_version("5")

V4_CASE_COUNT = 191 if IS_FULL_SWEEP else 14
MIN_EQUAL_COUNT = 180 if IS_FULL_SWEEP else V4_CASE_COUNT
ASPECTS = "ids", "lifecycle"
# The directories of 4.57.6 that the newest version's class contradicts as remote code.
CONTRADICTED_CASES = (
    *("fnet.slow", "rembert.slow"),  # The special tokens are missing from the ids.
    "mamba.fast",  # `add_eos_token` is ignored.
    "prophetnet.slow",  # A token that the directory does not have is appended.
    "xlm.slow",  # Added tokens are matched before the text is lower-cased.
)
# This one agrees with its files, but the shim gives a pair the `token_type_ids` of 4.57.6.
OTHER_CHANGED_CASES = ("m2m_100.slow",)
# A spawned worker imports torch again, which takes seconds.
START_METHODS = ("fork", "spawn") if IS_FULL_SWEEP else ("fork",)


@pytest.fixture(scope="module")
def v4_cases(tmp_path_factory):
    return observe_remote_cases(build_remote_directories(), tmp_path_factory.mktemp("v4"))


def test_v4_classes_return_the_ids_of_v4(v4_cases, capsys):
    counts = count_equal_cases(v4_cases, "ids")
    if IS_FULL_SWEEP:
        lifecycle_counts = count_equal_cases(v4_cases, *ASPECTS)
        with capsys.disabled():
            print(f"\n{TRANSFORMERS_VERSION}: ids {counts}, all operations {lifecycle_counts}")
    assert counts["cases"] == V4_CASE_COUNT
    assert counts["unpatched"] < MIN_EQUAL_COUNT <= counts["shim"]


@pytest.mark.parametrize("aspect", ASPECTS)
def test_no_v4_class_is_worse_than_unpatched(v4_cases, aspect):
    assert find_failures(v4_cases, find_regressions, aspect) == {}


@pytest.mark.parametrize("aspect", ASPECTS)
def test_v4_class_returns_the_value_of_v4_or_raises(v4_cases, aspect):
    assert find_failures(v4_cases, find_wrong_values, aspect) == {}


def test_v4_class_with_correct_ids_supports_every_operation(v4_cases):
    differences_by_case = {
        name: find_differences(case.expected, case.patched, "lifecycle")
        for name, case in v4_cases.items()
        if not find_differences(case.expected, case.patched, "ids")
    }
    assert {name: values for name, values in differences_by_case.items() if values} == {}


@pytest.mark.slow
@pytest.mark.parametrize("start_method", START_METHODS)
def test_v4_class_returns_the_ids_of_v4_in_a_data_loader_worker(v4_cases, start_method, tmp_path):
    picklable_names = {
        name
        for name, case in v4_cases.items()
        if not find_differences(case.expected, case.patched, "ids")
        and not is_error(case.expected["lifecycle"]["pickle"])
    }
    directories = [path for path in build_remote_directories() if path.name in picklable_names]
    with remote_code.isolate_remote_modules(tmp_path):
        loader = DataLoader(
            [remote_code.load_remote_directory(directory) for directory in directories],
            batch_size=None,
            collate_fn=functools.partial(capture_result, encode_sample),
            num_workers=1,
            multiprocessing_context=start_method,
        )
        worker_ids = dict(zip((directory.name for directory in directories), loader))
    assert len(worker_ids) > 0.9 * V4_CASE_COUNT
    assert worker_ids == {
        name: v4_cases[name].expected["lifecycle"]["original"] for name in worker_ids
    }


@pytest.fixture(scope="module")
def v5_results(tmp_path_factory):
    """The unpatched and the patched results of each directory that loads unpatched, by name."""
    work_directory = tmp_path_factory.mktemp("v5")
    special_tokens_by_directory = {}
    with patches_disabled():
        for source in remote_code.list_source_directories(build_source_directories(), FAMILY_NAMES):
            for directory in remote_code.write_v5_directories(source, work_directory / "remote"):
                special_tokens_by_directory[directory] = find_special_tokens(source)
    unpatched, patched = observe_without_and_with_shim(special_tokens_by_directory, work_directory)
    return {
        name: (results, patched[name])
        for name, results in unpatched.items()
        if not is_error(results)
    }


def find_changed_labels(v5_results, name_suffix):
    """Return the labels whose value the shim changes, for each directory that has any."""
    labels_by_name = {
        name: {label for aspect in ASPECTS for label in find_differences(*results, aspect)}
        for name, results in v5_results.items()
        if name.endswith(name_suffix)
    }
    assert len(labels_by_name) >= 0.4 * V4_CASE_COUNT
    return {name: labels for name, labels in labels_by_name.items() if labels}


def test_v5_class_is_unchanged_in_a_directory_that_v5_saved(v5_results):
    assert find_changed_labels(v5_results, "-saved-by-v5") == {}


def test_v5_class_changes_only_where_it_contradicts_the_files_of_v4(v5_results, v4_cases):
    changed_names, regressions = set(), {}
    for name, labels in find_changed_labels(v5_results, "-saved-by-v4").items():
        case_name = name[: -len("-saved-by-v4")].replace(".added", ".fast")
        # Unpatched 5.x ignores `spaces_between_special_tokens`.
        if labels != {SPACED_DECODING}:
            changed_names.add(case_name)
        if case_name in v4_cases:
            case = RemoteCase(v4_cases[case_name].expected, *v5_results[name])
            # Corrected ids change the input of the other operations, such as `decode`.
            aspects = ("ids",) if find_differences(case.unpatched, case.patched, "ids") else ASPECTS
            regressions[name] = [
                label for aspect in aspects for label in find_regressions(case, aspect)
            ]
    assert {name: labels for name, labels in regressions.items() if labels} == {}
    if str(TRANSFORMERS_VERSION) == NEWEST_VERIFIED:
        assert changed_names <= {*CONTRADICTED_CASES, *OTHER_CHANGED_CASES}
