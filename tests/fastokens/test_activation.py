"""The shim works with fastokens in any order of activation, and never activates it."""

import copy
import json
from importlib import metadata

import pytest
from tokenizers import processors

import shim
from shim.core import libraries
from tests.support import count_patch_calls, run_script

from .helpers import build_backend, load_with_fastokens, save_directory

BLOCK_TORCH = 'import sys; sys.modules["torch"] = None'  # Importing torch would take seconds.
PATCH_FASTOKENS = f"{BLOCK_TORCH}; import fastokens; fastokens.patch_transformers()"
REPORT_RESULTS = """
import json, sys, transformers
def describe_load():
    tokenizer = transformers.AutoTokenizer.from_pretrained({directory!r})
    return type(tokenizer.backend_tokenizer).__module__, tokenizer.encode("a")
loads = [describe_load()]
fastokens.unpatch_transformers()
loads.append(describe_load())
fastokens.patch_transformers()
loads.append(describe_load())
failed_names = [patch.name for patch in shim.status() if patch.state == "failed"]
call_counts = {{patch.name: patch.calls for patch in shim.status()}}
print(json.dumps([loads, failed_names, call_counts["fast-encode"]]))
"""


@pytest.mark.slow
def test_fastokens_patched_before_import_of_shim(tmp_path):
    """For a Llama directory of 4.x, tokenizer-file has to see the call to `from_pretrained`."""
    backend = build_backend()
    backend.post_processor = processors.ByteLevel()
    config = {"tokenizer_class": "LlamaTokenizer", "bos_token": "[CLS]", "eos_token": "[SEP]"}
    directory = save_directory(tmp_path, backend, model_type="mistral", **config)
    script = f"{PATCH_FASTOKENS}\nimport shim\n{REPORT_RESULTS.format(directory=directory)}"
    loads, failed_names, call_count = json.loads(run_script(script).stdout.splitlines()[-1])
    assert loads == [["fastokens", [2, 5]], ["tokenizers", [2, 5]], ["fastokens", [2, 5]]]
    assert (failed_names, call_count) == ([], 3)


@pytest.mark.slow
def test_shim_does_not_import_fastokens(directory):
    run_script(
        f"""
        {BLOCK_TORCH}
        import shim, transformers
        transformers.PreTrainedTokenizerFast.from_pretrained({directory!r})("a")
        assert not any("fastokens" in patch.detail for patch in shim.status())
        assert "fastokens" not in sys.modules
        """
    )


@pytest.mark.parametrize("version", ["0.3.4", "0.4.0", "0.4.0rc1", "1.0"])
def test_unverified_version_is_left_to_upstream(version, directory, monkeypatch):
    import fastokens

    for name in "fastokens_version", "fastokens_classes":  # This restores them after the test.
        monkeypatch.setattr(libraries, name, getattr(libraries, name))
    monkeypatch.setattr(metadata, "version", lambda name: version)
    libraries._store_fastokens(fastokens)
    tokenizer = load_with_fastokens(directory)
    with count_patch_calls() as call_counts:
        assert tokenizer.encode("a b c", truncation=True, max_length=3) == [2, 5, 3]
        assert copy.deepcopy(tokenizer).backend_tokenizer.truncation["max_length"] == 3
    assert call_counts == {}
    details = {patch.name: patch.detail for patch in shim.status()}
    for name in "fast-encode", "shared-settings":
        assert f"unsupported on the backend of fastokens {version}" in details[name]
