"""Compares the results of a remote-code tokenizer with those of its reference version."""

from typing import NamedTuple

from tests.support import patches_disabled

from .classes.lifecycle import COPY_OPERATIONS, DECODING_OPERATIONS, SPACED_DECODING
from .classes.reading import is_error
from .classes.remote_code import isolate_remote_modules, observe_remote_directory


class RemoteCase(NamedTuple):
    """The results of `observe_remote_directory` on 4.x, and on 5.x without and with the shim."""

    expected: dict
    unpatched: object
    patched: object


def observe_directories(special_tokens_by_directory, work_directory):
    """Return the results of each directory by its name, with its modules imported again."""
    with isolate_remote_modules(work_directory / "modules"):
        return {
            directory.name: observe_remote_directory(directory, special_tokens, work_directory)
            for directory, special_tokens in special_tokens_by_directory.items()
        }


def observe_without_and_with_shim(special_tokens_by_directory, work_directory):
    with patches_disabled():
        unpatched = observe_directories(special_tokens_by_directory, work_directory / "unpatched")
    return unpatched, observe_directories(special_tokens_by_directory, work_directory / "patched")


def observe_remote_cases(reference, work_directory):
    """Return a `RemoteCase` by name. `reference` maps directories to special tokens and results."""
    special_tokens_by_directory = {
        directory: tokens for directory, (tokens, _) in reference.items()
    }
    unpatched, patched = observe_without_and_with_shim(special_tokens_by_directory, work_directory)
    return {
        directory.name: RemoteCase(expected, unpatched[directory.name], patched[directory.name])
        for directory, (_, expected) in reference.items()
    }


def _get_values(results, aspect):
    if aspect == "ids":
        return {label: ids for label, (ids, _) in results["ids"].items()}
    return results[aspect]


def _is_accepted_variant(label, value, expected, actual):
    if label in COPY_OPERATIONS:  # 4.x saves some settings wrongly, so an exact copy is correct.
        return value == expected["lifecycle"]["original"]
    # The spaces in decoded text are a new default of 5.x. Only a slow class has an option for them.
    if label in DECODING_OPERATIONS or (label == SPACED_DECODING and actual["is_fast"]):
        return str(value).replace(" ", "") == str(expected["lifecycle"][label]).replace(" ", "")
    return False


def find_differences(expected, actual, aspect):
    """Return each value of `actual` that differs, by label. `aspect` is "ids" or "lifecycle".

    An operation that raises in `expected` is not compared. If loading raised, each value is that
    error.
    """
    expected_values = _get_values(expected, aspect)
    differences = {}
    for label, expected_value in expected_values.items():
        value = actual if is_error(actual) else _get_values(actual, aspect)[label]
        if value == expected_value or is_error(expected_value):
            continue
        if is_error(value) or not _is_accepted_variant(label, value, expected, actual):
            differences[label] = value
    return differences


def find_wrong_values(case, aspect):
    """Return the labels for which the shim returns another value than 4.x, and raises nothing."""
    differences = find_differences(case.expected, case.patched, aspect)
    return [label for label, value in differences.items() if not is_error(value)]


def find_regressions(case, aspect):
    """Return the labels whose value equals that of 4.x without the shim, but not with it."""
    unpatched_differences = find_differences(case.expected, case.unpatched, aspect)
    patched_differences = find_differences(case.expected, case.patched, aspect)
    return [label for label in patched_differences if label not in unpatched_differences]


def find_failures(cases, find_labels, aspect):
    """Return the labels that `find_labels` reports, by the name of each case that has any."""
    labels_by_case = {name: find_labels(case, aspect) for name, case in cases.items()}
    return {name: labels for name, labels in labels_by_case.items() if labels}


def count_equal_cases(cases, *aspects):
    """Return the number of cases that equal 4.x in all `aspects`, unpatched and with the shim."""

    def is_equal(expected, actual):
        return not any(find_differences(expected, actual, aspect) for aspect in aspects)

    return {
        "cases": len(cases),
        "unpatched": sum(is_equal(case.expected, case.unpatched) for case in cases.values()),
        "shim": sum(is_equal(case.expected, case.patched) for case in cases.values()),
    }
