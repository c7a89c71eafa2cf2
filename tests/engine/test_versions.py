"""Each patch's version range agrees with its reproducer. The `sweep` session runs this file."""

import fnmatch
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import transformers

import shim
from shim import State
from shim.cli.check.reproducers import run_reproducer
from shim.cli.error_patterns import match_patterns
from shim.core.patch import MIN_SUPPORTED_VERSION
from shim.engine.versions import get_backend_skip_reason, get_skip_reason, select_targets
from shim.patches import PATCHES
from tests.support import (
    TRANSFORMERS_VERSION,
    count_patch_calls,
    get_patch_state,
    is_version_in_range,
    only_patches,
    patches_disabled,
)

HAS_MISTRAL_COMMON = find_spec("mistral_common")
INSTALLED_VERSION = str(TRANSFORMERS_VERSION)
PATCHES_BY_NAME = {patch.name: patch for patch in PATCHES}
# The minor versions within a patch's range that get its reproducer right. On these two,
# configured-class is still needed for `use_fast=False`, which its own tests cover.
MINORS_WITHOUT_REPRODUCER_BUG = {"configured-class": ((5, 3), (5, 6))}


def is_bug_status_known(patch):
    """Return whether the declaration states that the installed version has or lacks the bug."""
    is_before_regression = patch.is_regression and is_version_in_range(MIN_SUPPORTED_VERSION)
    return is_version_in_range(patch.min_version) or is_before_regression


@pytest.mark.parametrize("patch", PATCHES, ids=list(PATCHES_BY_NAME))
def test_bug_reproduces_only_unpatched_within_version_range(patch):
    with patches_disabled():
        unpatched = run_reproducer(patch)
    with_all_patches = run_reproducer(patch)
    correct_minors = MINORS_WITHOUT_REPRODUCER_BUG.get(patch.name, ())
    is_correct_upstream = TRANSFORMERS_VERSION.release[:2] in correct_minors
    if is_correct_upstream or get_skip_reason(patch, INSTALLED_VERSION):
        if unpatched.is_correct is None or not is_bug_status_known(patch):
            pytest.skip("older than the versions that this patch supports")
        assert unpatched.is_correct, unpatched.text
        assert with_all_patches.is_correct, with_all_patches.text
        return

    with only_patches(patch.name), count_patch_calls() as call_counts:
        with_one_patch = run_reproducer(patch)
    assert unpatched.is_correct is patch.is_fast_path, unpatched.text
    assert with_one_patch.is_correct, with_one_patch.traceback or with_one_patch.text
    assert with_all_patches.is_correct, with_all_patches.traceback or with_all_patches.text
    assert set(call_counts) - set(patch.dependencies) == {patch.name}
    if unpatched.traceback:
        assert match_patterns(unpatched.traceback, patch.error_patterns), unpatched.traceback
    assert get_patch_state(patch.name) is State.APPLIED


def test_every_target_exists_in_installed_version():
    package_directory = Path(transformers.__file__).parent
    paths = (path.relative_to(package_directory.parent) for path in package_directory.rglob("*.py"))
    module_names = [".".join(path.with_suffix("").parts) for path in paths]
    applicable_patches = [
        patch for patch in PATCHES if not get_skip_reason(patch, INSTALLED_VERSION)
    ]
    for patch in applicable_patches:
        for target in select_targets(patch, INSTALLED_VERSION):
            if "mistral_common" in target.module and not HAS_MISTRAL_COMMON:
                continue
            if "*" not in target.module:
                import_module(target.module)
            elif ".*." not in target.module:  # A pattern for all models would import hundreds.
                for module_name in fnmatch.filter(module_names, target.module):
                    import_module(module_name)
    assert {patch.state for patch in shim.status()} <= {State.APPLIED, State.NOT_NEEDED}


@pytest.mark.parametrize(
    ("version", "detail"),
    [
        ("4.54.1", "first needed in 4.55.0"),
        ("4.55.0.dev0", None),
        ("4.57.6+vendor1", None),
        ("5.0.0.dev0", None),
        ("5.0.0rc3", None),
        ("5.0.0", "fixed in 5.0.0"),
    ],
)
def test_prerelease_at_version_boundary_is_patched(version, detail):
    expected = detail and (State.NOT_NEEDED, detail)
    assert get_skip_reason(PATCHES_BY_NAME["tensordict-rows"], version) == expected


def test_release_candidate_uses_targets_of_final_release():
    targets = select_targets(PATCHES_BY_NAME["custom-components"], "5.0.0rc1")
    assert "transformers.tokenization_utils_fast" not in {target.module for target in targets}


def test_no_patch_applies_before_oldest_supported_version():
    assert all(get_skip_reason(patch, "2.4.1") for patch in PATCHES)


@pytest.mark.parametrize(
    ("version", "is_skipped"), [("0.23.3", False), ("1.0.0rc1", True), ("1.2.0", True)]
)
def test_backend_patches_require_tokenizers_0(version, is_skipped):
    assert bool(get_backend_skip_reason(version)) is is_skipped
