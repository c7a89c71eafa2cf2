"""Versions newer than any verified one, simulated by lowering `NEWEST_VERIFIED`."""

import shutil
from pathlib import Path

import pytest
import transformers

from shim.patches import NEWEST_VERIFIED, PATCHES
from tests import refresh_ast_hashes
from tests.support import (
    ROOT,
    TRANSFORMERS_VERSION,
    download_tokenizer,
    requires_version,
    run_python,
    run_script,
)

pytestmark = pytest.mark.slow
requires_newest_version = pytest.mark.skipif(
    str(TRANSFORMERS_VERSION) != NEWEST_VERIFIED, reason="needs the newest verified version"
)

MARK_UNVERIFIED = """
import shim, shim.patches
shim.patches.NEWEST_VERIFIED = "4.20.0"
"""
PAD_AND_PRINT_STATUS = """
from shim.cli.check.samples import make_bert_tokenizer
tokenizer = make_bert_tokenizer()
features = [{"input_ids": [5, 6]}, {"input_ids": [7]}]
assert tokenizer.pad(features, return_tensors="np")["input_ids"].tolist() == [[5, 6], [7, 0]]
assert tokenizer.pad([])["input_ids"] == []
print(shim.status())
"""


def get_status_line(patch_name, status_table):
    line = next(line for line in status_table.splitlines() if line.startswith(patch_name))
    return " ".join(line.split())


def run_on_modified_transformers(directory, replacements, code):
    """Run `code` on a copy of transformers whose tokenizer modules have the `replacements`."""
    ignore = shutil.ignore_patterns("modeling_[b-t]*", "modular_*")
    package_copy = directory / "transformers"
    shutil.copytree(Path(transformers.__file__).parent, package_copy, ignore=ignore)
    for path in package_copy.glob("token*.py"):
        source = path.read_text(encoding="utf-8")
        for old_text, new_text in replacements.items():
            source = source.replace(old_text, new_text)
        path.write_text(source, encoding="utf-8")
    return run_script(MARK_UNVERIFIED + code, cwd=directory)


@requires_newest_version
def test_stored_ast_hashes_match_newest_version():
    stored_module = refresh_ast_hashes.OUTPUT_PATH.read_text(encoding="utf-8")
    assert stored_module == refresh_ast_hashes.render_module(), "run tests.refresh_ast_hashes"


@requires_newest_version
def test_ast_hashes_are_independent_of_python_version():
    older_python = run_python("-m", "uv", "python", "find", "--no-project", "3.11").stdout.strip()
    code = f"""
        import pathlib, runpy
        hash_functions = runpy.run_path("shim/engine/ast_hashes.py")["hash_functions"]
        stored = runpy.run_path("shim/patches/verified.py")["AST_HASHES"]
        print(hash_functions(pathlib.Path({transformers.__file__!r}).parent, stored) == stored)
    """
    assert run_script(code, executable=older_python, cwd=ROOT).stdout == "True\n"


@requires_newest_version
def test_fast_path_is_disabled_only_if_reimplemented_code_changed(tmp_path):
    replacements = {
        "Pad a single encoded input": "Pad one encoded input",
        "    def _encode_plus(": "    # A new comment.\n    def _encode_plus(",
        "= max_length - len(required_input)": "= -len(required_input) + max_length",
    }
    process = run_on_modified_transformers(tmp_path, replacements, PAD_AND_PRINT_STATUS)
    expected = "fast-pad switched off PreTrainedTokenizerBase._pad changed after 4.20.0"
    assert get_status_line("fast-pad", process.stdout) == expected
    for name in "fast-encode", "fast-tensors", "empty-batch":
        assert get_status_line(name, process.stdout).startswith(f"{name} applied")
    assert "ShimWarning" not in process.stderr


@requires_newest_version
def test_incompatible_patch_is_disabled_and_call_continues_unpatched(tmp_path):
    code = f"""
import transformers
from shim.engine.manager import manager

directory = {download_tokenizer("gpt2")!r}
for _ in range(2):
    tokenizer = transformers.LlamaTokenizer.from_pretrained(directory)
with manager.disable_temporarily():
    assert tokenizer("a b") == transformers.LlamaTokenizer.from_pretrained(directory)("a b")
print(shim.status())
"""
    replacements = {"._special_tokens_map": "._tokens", '"_special_tokens_map"': '"_tokens"'}
    process = run_on_modified_transformers(tmp_path, replacements, code)
    status_line = get_status_line("tokenizer-file", process.stdout)
    assert status_line.startswith("tokenizer-file failed its hook raised")
    assert "it depends on tokenizer-file" in get_status_line("bos-eos-flags", process.stdout)
    assert process.stderr.count("ShimWarning: ") == process.stdout.count(" failed ")


@requires_version("4.57")  # Older versions of tokenizers accept a lone surrogate.
def test_caller_and_upstream_errors_disable_no_patch():
    code = """
import pytest, transformers
from shim.cli.check.samples import make_bert_tokenizer

class FailingFeature(dict):
    def __getitem__(self, key):
        raise AttributeError("raised by the user's code")

tokenizer = make_bert_tokenizer()
invalid_calls = (
    lambda: tokenizer.pad(FailingFeature(input_ids=[1])),
    lambda: tokenizer.pad([{}]),
    tokenizer.pad,
    lambda: tokenizer("\\ud800"),
)
for invalid_call in invalid_calls:
    with pytest.raises((AttributeError, TypeError, ValueError)):
        invalid_call()
with pytest.raises((AssertionError, NotImplementedError, TypeError)):
    tokenizer.get_special_tokens_mask(5)
for _ in range(2):
    with pytest.raises((TypeError, ValueError)):
        transformers.BertTokenizer(vocab_file="missing/vocab.txt")
print(shim.status())
"""
    process = run_script(MARK_UNVERIFIED + code)
    assert " failed " not in process.stdout
    assert "ShimWarning" not in process.stderr


def test_changed_target_fails_only_its_own_patch():
    change_targets = """
changes = {
    "offset-padding": {"module": "transformers.moved_away"},
    "model-columns": {"path": "PreTrainedTokenizerBase.removed"},
    "untouched-rows": {"first_parameter": "renamed"},
}
def change_target(patch):
    target = next(target for target in patch.targets if target.path.endswith("Base.pad"))
    return patch._replace(targets=(target._replace(min_version=None, max_version_exclusive=None,
                                                   **changes[patch.name]),))
shim.patches.PATCHES = tuple(
    change_target(patch) if patch.name in changes else patch for patch in shim.patches.PATCHES
)
"""
    expected_reasons = {
        "offset-padding": "there is no module transformers.moved_away",
        "model-columns": "has no PreTrainedTokenizerBase.removed",
        "untouched-rows": "the first parameter of PreTrainedTokenizerBase.pad is no longer renamed",
    }
    process = run_script(MARK_UNVERIFIED + change_targets + PAD_AND_PRINT_STATUS)
    for name, reason in expected_reasons.items():
        status_line = get_status_line(name, process.stdout)
        assert status_line.startswith(f"{name} failed")
        assert status_line.endswith(reason)
    assert process.stdout.count(" failed ") == process.stderr.count("ShimWarning: ") == 3


@requires_newest_version
def test_backend_patches_are_disabled_on_tokenizers_1():
    code = """
import tokenizers
tokenizers.__version__ = "1.0.0"
original_attributes = dict(vars(tokenizers.Tokenizer))
import shim
"""
    check_backend_class = "assert dict(vars(tokenizers.Tokenizer)) == original_attributes"
    process = run_script(code + PAD_AND_PRINT_STATUS + check_backend_class)
    for patch in PATCHES:
        status_line = get_status_line(patch.name, process.stdout)
        is_needed = "not needed" not in status_line
        assert ("tokenizers 1.0.0 is installed" in status_line) == (
            patch.uses_backend and is_needed
        )
    assert get_status_line("tokenizer-file", process.stdout).startswith("tokenizer-file switched")
