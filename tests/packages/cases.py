"""Records published packages on unpatched transformers, and verifies them with the shim.

The `packages` nox session runs this module. It sets `V4_PYTHONPATH` and `V5_PYTHONPATH`.
"""

import json
import os
from pathlib import Path

import pytest

from tests.support import run_python

PROGRAMS_PATH = Path(__file__).with_name("programs.py")
UNPATCHED = {"SHIM_DISABLE": "all"}
PROGRAMS_FOR_V4 = (
    "bert_score",
    "bert_score_with_roberta",
    "flag_embedding",
    "flair",
    "lm_eval",
    "setfit",
    "spacy_transformers",
)
PROGRAMS_FOR_V5 = "sentence_transformers", "trl_with_peft"


def run_program(name, option, record_path, **subprocess_options):
    arguments = "-m", "shim", "run", option, record_path, PROGRAMS_PATH, name
    return run_python(*arguments, **subprocess_options)


def parse_result(process):
    return json.loads(process.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", PROGRAMS_FOR_V4)
def test_package_for_v4_gives_its_v4_results(name, tmp_path):
    record_path = tmp_path / "record"
    v4_variables = {"PYTHONPATH": os.environ["V4_PYTHONPATH"]}
    v5_variables = {"PYTHONPATH": os.environ["V5_PYTHONPATH"]}
    recording = run_program(name, "--record", record_path, env={**UNPATCHED, **v4_variables})
    unpatched_verification = run_program(
        name, "--verify", record_path, env={**UNPATCHED, **v5_variables}, check=False
    )
    assert unpatched_verification.returncode == 1
    verification = run_program(name, "--verify", record_path, env=v5_variables)
    print(verification.stderr[verification.stderr.index("transformers-shim verify") :])
    assert "recorded on transformers 4.57.6" in verification.stderr
    assert parse_result(verification) == pytest.approx(parse_result(recording), abs=1e-4)


@pytest.mark.parametrize("name", PROGRAMS_FOR_V5)
def test_package_for_v5_gives_its_unpatched_results(name, tmp_path):
    recording = run_program(name, "--record", tmp_path / "record", env=UNPATCHED)
    verification = run_program(name, "--verify", tmp_path / "record")
    assert parse_result(verification) == parse_result(recording)
