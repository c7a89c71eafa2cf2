"""The directories that `fast_scenarios` built on 4.57.6, and the results of that version."""

from .reference_version import LAST_V4, run_on_version


def get_parent_directory():
    """Return the parent of the directories. Tests must not modify them."""
    return run_on_version(LAST_V4, "fast_scenarios.collect_results")[0]


def get_expected(group):
    return run_on_version(LAST_V4, "fast_scenarios.collect_results")[1][group]
