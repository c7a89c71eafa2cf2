"""Each program that works on unpatched transformers has the same output with the shim."""

import pytest

from tests.differential.programs._common import SKIP_MESSAGE
from tests.differential.runner import find_programs
from tests.support import ROOT, download_tokenizer, run_python

pytestmark = pytest.mark.integration

MODES = ("unpatched", "patched")


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    for name in "bert", "gpt2", "xlmr":
        download_tokenizer(name)
    directory = tmp_path_factory.mktemp("programs")
    for mode in MODES:
        run_python("-m", "tests.differential.runner", mode, directory / mode, cwd=ROOT)
    return directory


@pytest.mark.parametrize("program_name", list(find_programs()))
def test_program_output_matches_unpatched(output_directory, program_name):
    unpatched_output, patched_output = (
        (output_directory / mode / f"{program_name}.txt").read_text() for mode in MODES
    )
    if unpatched_output.startswith(SKIP_MESSAGE):
        pytest.skip(SKIP_MESSAGE)
    assert unpatched_output.endswith("\nfinished\n"), unpatched_output
    assert patched_output == unpatched_output
