"""`status`, `disable`, `enable`, `only`, the environment variables, and patches that fail."""

import pytest

import shim
from shim import State
from tests.support import capture_outcome, get_patch_state, requires_version, run_script

PATCH_NAMES = sorted(patch.name for patch in shim.status())


def list_applied_patches():
    return [patch.name for patch in shim.status() if patch.state is State.APPLIED]


def get_patch_status(name):
    return next(patch for patch in shim.status() if patch.name == name)


def test_status_is_typed_and_prints_as_table():
    status = shim.status()
    assert all(isinstance(patch, shim.PatchStatus) for patch in status)
    assert [patch.name for patch in status] == PATCH_NAMES
    line = next(line for line in str(status).splitlines() if line.startswith("whitespace-text"))
    assert line.split()[1:] == ["not", "needed", "fixed", "in", "2.9.0"]


@pytest.mark.parametrize("spelling", ["empty-batch", " Empty_Batch, ", "ALL"])
def test_disable_and_enable_take_effect_immediately(bert, spelling):
    shim.disable(spelling)
    assert get_patch_state("empty-batch") is State.SWITCHED_OFF
    assert capture_outcome(bert.pad, [])[0][0] == "raised"
    shim.enable(spelling)
    assert get_patch_state("empty-batch") is State.APPLIED
    assert bert.pad([])["input_ids"] == []


def test_patches_are_selected_by_name_or_group(bert):
    shim.only("Empty_Batch,", "row-containers")
    assert list_applied_patches() == ["empty-batch", "row-containers"]
    shim.enable("padding")
    shim.disable("EMPTY")
    assert {"offset-padding", "row-containers"} <= set(list_applied_patches())
    assert capture_outcome(bert.pad, [])[0][0] == "raised"
    shim.only()
    assert list_applied_patches() == []


@requires_version("5")
def test_selection_follows_dependencies():
    shim.only("bos-eos-flags")
    assert list_applied_patches() == ["bos-eos-flags", "tokenizer-file"]
    shim.disable("tokenizer-file")
    assert list_applied_patches() == []
    assert "it depends on tokenizer-file, which is disabled" in str(shim.status())
    shim.enable("tokenizer-file")
    assert list_applied_patches() == ["bos-eos-flags", "tokenizer-file"]


def test_status_counts_affected_calls_and_unpacks_as_four_fields(bert):
    initial_count = get_patch_status("empty-batch").calls
    bert.pad([])
    bert.pad([{"input_ids": [5]}])
    bert([])
    status = get_patch_status("empty-batch")
    name, _, _, _ = status
    assert (name, status.calls) == ("empty-batch", initial_count + 2)
    assert f"calls acted on: {initial_count + 2:,}" in str(shim.status())


@pytest.mark.parametrize(
    ("shim_only", "shim_disable", "statement", "expected"),
    [
        (" Empty_Batch, fast-pad,", "", "", ["empty-batch", "fast-pad"]),
        ("padding", "model-columns older_pad_overrides", "", ["offset-padding"]),
        ("", "fast-pad", "shim.only('fast-pad', 'fast-len');", ["fast-len"]),
        ("nope", "", "", []),
        (" ", "", "", PATCH_NAMES),
    ],
)
def test_environment_variables_select_patches(shim_only, shim_disable, statement, expected):
    enabled_names = "[patch.name for patch in shim.status() if 'off' not in patch.state]"
    process = run_script(
        f"import shim; {statement} print({enabled_names})",
        env={"SHIM_ONLY": shim_only, "SHIM_DISABLE": shim_disable},
    )
    assert process.stdout == f"{expected}\n"
    assert ("SHIM_ONLY: no patch is named" in process.stderr) == (shim_only == "nope")


@pytest.mark.parametrize("function", [shim.disable, shim.enable, shim.only])
def test_unknown_name_raises_and_changes_nothing(function):
    with pytest.raises(ValueError, match=r"'nope'.*empty-batch"):
        function("empty-batch", "nope")
    with pytest.raises(TypeError, match="separate string argument"):
        function(["empty-batch"])
    assert get_patch_state("empty-batch") is State.APPLIED


@pytest.mark.parametrize(
    ("value", "expected"), [("Empty-Batch, nope,", ["empty-batch"]), ("all", PATCH_NAMES), ("", [])]
)
def test_shim_disable_warns_about_unknown_names(value, expected):
    code = "import shim; print([patch.name for patch in shim.status() if 'off' in patch.state])"
    process = run_script(code, env={"SHIM_DISABLE": value})
    assert process.stdout == f"{expected}\n"
    has_warning = "ShimWarning" in process.stderr and "empty-batch" in process.stderr
    assert has_warning == ("nope" in value)


@pytest.mark.slow
def test_read_only_class_fails_only_its_own_patches():
    process = run_script("""
        import transformers.tokenization_utils_base as base

        class Frozen(type(base.BatchEncoding)):
            def __setattr__(cls, name, value):
                if callable(value):
                    raise TypeError("frozen")
                super().__setattr__(name, value)

        base.BatchEncoding = Frozen("BatchEncoding", (base.BatchEncoding,), {})
        import shim
        states = {patch.name: str(patch.state) for patch in shim.status()}
        print(states["fast-tensors"], states["empty-batch"])
    """)
    assert process.stdout == "failed applied\n"
    assert "convert_to_tensors cannot be replaced: frozen" in process.stderr
    assert "reload the tokenizer" not in process.stderr
