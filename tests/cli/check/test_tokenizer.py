"""`check --tokenizer`."""

import json
import shutil

import pytest

import shim
from tests.cli.runner import run_command
from tests.support import TRANSFORMERS_VERSION, download_tokenizer, requires_version, run_python

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"  # Unpatched 5.x drops its `Digits` pre-tokenizer.


@pytest.fixture
def bert_directory(tmp_path):
    return shutil.copytree(download_tokenizer("bert"), tmp_path / "model")


def write_remote_code(directory, source):
    (directory / "custom.py").write_text(source)
    config = {"tokenizer_class": "Custom", "auto_map": {"AutoTokenizer": [None, "custom.Custom"]}}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))


def copy_files(tokenizer_name, directory, *file_names):
    for file_name in file_names:
        shutil.copy(f"{download_tokenizer(tokenizer_name)}/{file_name}", directory)


def test_correct_tokenizer_passes():
    path = download_tokenizer("bert")
    result = run_command("check", "--tokenizer", path)
    assert result.returncode == 0
    assert "are the same" in result.stdout
    assert result.stdout.splitlines()[-1].startswith(
        f"PASS: {path} on transformers {TRANSFORMERS_VERSION}"
    )
    assert "Loading the tokenizer with the shim...\n" in result.stderr


def test_missing_directory_fails():
    result = run_command("check", "--tokenizer", "./missing")
    assert result.returncode == 1
    assert "no such directory" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("FAIL: ./missing")


@pytest.mark.slow
@requires_version("5")
def test_difference_from_unpatched_names_the_text_and_the_patch():
    report = json.loads(run_command("check", "--json", "--tokenizer", SMOLLM).stdout)
    assert (report["text"], report["patches"]) == ("x =  1", ["tokenizer-file"])
    assert report["ids"]["with the shim"] == report["ids"]["tokenizer.json"] == [104, 446, 256, 33]


@pytest.mark.slow
@requires_version("5")
def test_unexplained_difference_from_the_file_fails():
    shim.disable()
    result = run_command("check", "--tokenizer", SMOLLM)
    assert result.returncode == 1
    assert "for no known reason" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("assignment", "expected_aspect"),
    [
        ("decoder = tokenizers.decoders.Metaspace()", "decoded text"),
        ("post_processor = tokenizers.processors.ByteLevel()", "ids"),
    ],
)
@pytest.mark.usefixtures("remote_code_cache")
@requires_version("4.29")
def test_class_that_replaces_a_component_fails(assignment, expected_aspect, bert_directory):
    source = (
        "import tokenizers, transformers\n"
        "class Custom(transformers.BertTokenizerFast):\n"
        "    def __init__(self, *args, **kwargs):\n"
        "        super().__init__(*args, **kwargs)\n"
        f"        self.backend_tokenizer.{assignment}\n"
    )
    write_remote_code(bert_directory, source)
    result = run_command("check", "--json", "--trust-remote-code", "--tokenizer", bert_directory)
    assert (result.returncode, json.loads(result.stdout)["aspect"]) == (1, expected_aspect)


@pytest.mark.slow
@pytest.mark.usefixtures("remote_code_cache")
@requires_version("4.29")
def test_remote_code_runs_only_with_the_option(bert_directory):
    source = "import transformers\nprint('ran')\nclass Custom(transformers.BertTokenizerFast): pass"
    write_remote_code(bert_directory, source)
    command = "check", "--tokenizer", bert_directory
    assert "ran\n" not in run_command(*command, stdin="y\n").stdout
    assert "ran\n" in run_command(*command, "--trust-remote-code").stdout


@pytest.mark.slow
def test_setting_that_overrides_the_file_is_a_known_reason(bert_directory):
    (bert_directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    result = run_command("check", "--tokenizer", bert_directory)
    assert result.returncode == 0
    assert "the config or the class sets do_lower_case" in result.stdout


@pytest.mark.slow
def test_directory_without_tokenizer_json_passes_with_a_note(tmp_path):
    copy_files("bert", tmp_path, "config.json", "vocab.txt")
    result = run_command("check", "--tokenizer", tmp_path)
    assert result.returncode == 0
    assert "no file to compare with" in result.stdout


@requires_version("5")
def test_directory_without_a_vocabulary_fails(tmp_path):
    copy_files("bert", tmp_path, "config.json")
    result = run_command("check", "--tokenizer", tmp_path)
    assert result.returncode == 1
    assert "stub of 5 tokens" in result.stdout


@pytest.mark.slow
@requires_version("5")
def test_tokenizer_that_loads_only_with_the_shim(tmp_path):
    copy_files("gpt2", tmp_path, "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "XLMRobertaTokenizer"}')
    assert "loads only with the shim" in run_command("check", "--tokenizer", tmp_path).stdout


@pytest.mark.slow
@pytest.mark.usefixtures("subprocess_without_torch")
def test_verify_detects_a_change_after_record(bert_directory, tmp_path):
    command = "-m", "shim", "check", "--tokenizer", bert_directory
    record_path = tmp_path / "calls"
    run_python(*command, "--record", record_path)
    run_python(*command, "--verify", record_path)
    (bert_directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    process = run_python(*command, "--verify", record_path, check=False)
    assert process.returncode == 1
    assert "first difference: input_ids" in process.stderr
    assert "'[UNK]'" in process.stderr  # The uncased vocabulary has no capital letters.
