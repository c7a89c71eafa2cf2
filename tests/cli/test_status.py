"""The `status` command."""

import json

import pytest
import transformers

from shim.patches import NEWEST_VERIFIED
from tests.support import run_python

from .runner import run_command


@pytest.mark.slow
@pytest.mark.usefixtures("subprocess_without_torch")
def test_no_patch_is_left_waiting_in_a_new_process():
    result = json.loads(run_python("-m", "shim", "status", "--json").stdout)
    assert list(result) == ["transformers", "newest_verified", "activated", "patches"]
    assert result["transformers"] == transformers.__version__
    assert {patch["state"] for patch in result["patches"]} == {"applied", "not needed"}


def test_header_names_the_verified_version_and_the_activation_methods():
    header = run_command("status").stdout.split("\n\n")[0]
    assert NEWEST_VERIFIED in header
    assert "only if it has `import shim`" in header
