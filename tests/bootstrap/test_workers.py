"""Worker processes get the patches that are enabled in their parent, and no others."""

import json
from pathlib import Path

import pytest

from tests.support import ROOT, download_tokenizer, run_python

pytestmark = pytest.mark.slow


@pytest.mark.integration
def test_workers_inherit_the_patch_selection():
    program = Path(__file__).parent / "programs" / "workers.py"
    process = run_python(program, download_tokenizer("bert"))
    enabled_results, disabled_results = json.loads(process.stdout)
    assert len(enabled_results) == 6
    assert enabled_results == dict.fromkeys(enabled_results, True)
    assert disabled_results == dict.fromkeys(enabled_results, False)


def test_worker_imports_a_vendored_copy_that_is_no_longer_on_the_path(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(f"""
import multiprocessing, sys

def is_shim_imported():
    return "shim" in sys.modules

if __name__ == "__main__":
    sys.path.insert(0, {str(ROOT)!r}); import shim; sys.path.pop(0)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply_async(is_shim_imported).get(30))
""")
    assert run_python("-S", program, env={"PYTHONPATH": ""}).stdout == "True\n"
