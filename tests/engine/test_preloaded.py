"""A tokenizer that was loaded before `import shim` is reported until it is replaced."""

import pytest

from tests.support import download_tokenizer, requires_version, run_script


@pytest.mark.slow
@requires_version("5")
def test_warning_and_status_request_reload():
    directory = download_tokenizer("gpt2")
    process = run_script(f"""
        import gc
        from transformers import AutoTokenizer

        def print_status():
            (patch,) = [patch for patch in shim.status() if patch.name == "tokenizer-file"]
            print(patch.state, patch.detail.partition(":")[0])

        tokenizer = AutoTokenizer.from_pretrained({directory!r})
        import shim
        print_status()
        tokenizer = AutoTokenizer.from_pretrained({directory!r})
        gc.collect()
        print_status()
    """)
    assert process.stdout == f"applied reload the tokenizer {directory}\napplied \n"
    assert process.stderr.count(f"transformers-shim: reload the tokenizer {directory}") == 1
