"""`check --tokenizer --trust-remote-code`, and record and verify of a remote-code tokenizer."""

import json
import shutil

import pytest
import transformers

import shim
from shim.cli.check import tokenizer_sample
from shim.recording.known_changes import find_known_changes
from shim.recording.record_file import Example
from tests.cli.runner import run_command
from tests.patches.releases.reference_version import LAST_V4, create_environment
from tests.patches.releases.remote_directories import build_remote_directories
from tests.support import ROOT, download_tokenizer, requires_version, run_python

pytestmark = [requires_version("4.34"), pytest.mark.usefixtures("remote_code_cache")]

LETTER_TOKENIZER_SOURCE = """
import transformers

class LetterTokenizer(transformers.PreTrainedTokenizer):
    vocab_size = 128

    def get_vocab(self):
        return {self.convert_ids_to_tokens(index): index for index in range(128)}

    def _tokenize(self, text):
        return list(text)

    def _convert_token_to_id(self, token):
        return ord(token) % 128

    def _convert_id_to_token(self, index):
        return chr(index)
"""
RECORDING_SCRIPT = """
import os, sys, shim
from shim.cli.check import tokenizer_sample
for directory in sys.argv[1:]:
    with shim.record(os.path.basename(directory)):
        tokenizer_sample.main(directory, "--trust-remote-code")
"""


def write_letter_tokenizer(directory, extra_method=""):
    directory.mkdir(exist_ok=True)
    (directory / "letters.py").write_text(f"{LETTER_TOKENIZER_SOURCE}\n    {extra_method}\n")
    auto_map = {"AutoTokenizer": ["letters.LetterTokenizer", None]}
    config = {"tokenizer_class": "LetterTokenizer", "auto_map": auto_map}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    return directory


def load_remote_tokenizer(directory):
    return tokenizer_sample.load_tokenizer(str(directory), trust_remote_code=True)


def check_directory(directory):
    return run_command("check", "--trust-remote-code", "--tokenizer", directory)


def test_slow_class_is_not_compared_with_an_unused_tokenizer_json(tmp_path):
    directory = write_letter_tokenizer(tmp_path / "model")
    shutil.copy(f"{download_tokenizer('bert')}/tokenizer.json", directory)
    result = check_directory(directory)
    assert result.returncode == 0
    assert "does not use tokenizer.json" in result.stdout


def test_class_that_raises_for_every_text_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("logging.disable", lambda *level: None)
    method = "def tokenize(self, text, **kwargs): raise KeyError('no pieces')"
    directory = write_letter_tokenizer(tmp_path / "model", method)
    result = check_directory(directory)
    assert result.returncode == 1
    assert "cannot encode any sample text, even with the shim: KeyError" in result.stdout
    with pytest.raises(SystemExit, match="cannot encode any sample text"):
        tokenizer_sample.main(str(directory), "--trust-remote-code")


def test_remote_code_is_imported_again_with_the_shim(tmp_path):
    directory = write_letter_tokenizer(tmp_path / "model", "print('imported')")
    assert check_directory(directory).stdout.count("imported\n") == 2


@pytest.mark.parametrize(
    ("method_name", "argument", "recorded_result", "current_result"),
    [
        ("decode", [97], "'a'", "'b'"),
        ("tokenize", "a", "[b'a']", "[b'b']"),
        ("encode", "a", "super().encode(argument)", "[*super().encode(argument), 0]"),
    ],
)
def test_verify_compares_the_result_of_an_override(
    method_name, argument, recorded_result, current_result, tmp_path
):
    def call_override(directory_name, expression):
        method = f"def {method_name}(self, argument): return {expression}"
        tokenizer = load_remote_tokenizer(write_letter_tokenizer(tmp_path / directory_name, method))
        getattr(tokenizer, method_name)(argument)

    record_path = tmp_path / "record"
    with shim.record(record_path):
        call_override("recorded", recorded_result)
    with shim.verify(record_path):
        call_override("recorded", recorded_result)
    expected_error = pytest.raises(shim.VerificationError, match="FAIL: 1 call differed")
    with expected_error, shim.verify(record_path):
        call_override("changed", current_result)


def test_override_of_a_loaded_class_is_hooked_only_inside_the_block(tmp_path, capsys):
    method = "def decode(self, ids): return 'a'"
    tokenizer = load_remote_tokenizer(write_letter_tokenizer(tmp_path / "model", method))
    original_method = type(tokenizer).decode
    for open_block in shim.record, shim.verify:
        with open_block(tmp_path / "record"):
            tokenizer.decode([97])
    assert "Calls: 1 agreed" in capsys.readouterr().err
    assert type(tokenizer).decode is original_method
    assert "__init_subclass__" not in vars(transformers.PreTrainedTokenizerBase)


def test_calls_from_a_method_that_the_base_class_calls_are_not_recorded(tmp_path, capsys):
    tokenizer = load_remote_tokenizer(write_letter_tokenizer(tmp_path / "model"))
    for open_block, token in (shim.record, "<a>"), (shim.verify, "<b>"):
        with open_block(tmp_path / "record"):
            tokenizer.add_tokens([token])  # This calls `get_vocab`.
            tokenizer.encode("a")
    assert "Calls: 1 agreed, 0 differed, 0 missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("current_text", "is_slow", "expected_remedy"),
    [("a big", False, "normalized=False"), ("aBig", True, "spaces_between_special_tokens")],
)
def test_decoding_of_an_added_token_is_a_known_change(current_text, is_slow, expected_remedy):
    recorded, current = (Example("", text, {}, (), "", is_slow) for text in ("a Big", current_text))
    (change,) = find_known_changes("decode", recorded, current)
    assert expected_remedy in change.remedy


@pytest.mark.slow
@requires_version("5")
def test_v4_record_of_remote_code_passes_only_with_the_shim(tmp_path, monkeypatch):
    monkeypatch.setattr("logging.disable", lambda *level: None)
    names = "deberta.fast", "opt.fast", "llama2-legacy.slow", "opt.slow"
    directories = [path for path in build_remote_directories() if path.name in names]
    variables = {"PYTHONPATH": str(ROOT), "SHIM_DISABLE": "all", "HF_MODULES_CACHE": str(tmp_path)}
    python = create_environment(LAST_V4)
    run_python("-c", RECORDING_SCRIPT, *directories, executable=python, env=variables, cwd=tmp_path)

    def verify_directory(directory):
        with shim.verify(tmp_path / directory.name):
            tokenizer_sample.main(str(directory), "--trust-remote-code")

    assert len(directories) == len(names)
    for directory in directories:
        verify_directory(directory)
        assert check_directory(directory).returncode == 0
    shim.disable()
    with pytest.raises(shim.VerificationError, match="first difference: input_ids"):
        verify_directory(directories[0].with_name("deberta.fast"))
