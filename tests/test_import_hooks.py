"""`import shim` works in any order and from any thread, and defers its work until it is needed."""

import sys

import pytest

from tests.support import ROOT, run_script

pytestmark = pytest.mark.slow

ASSERT_PATCHED = """
from shim.cli.check.samples import make_bert_tokenizer
assert make_bert_tokenizer().pad([])["input_ids"] == []
"""


def build_import_blocker(module_name):
    """Return code after which importing `module_name` raises `ImportError`."""
    return f"import sys; sys.modules[{module_name!r}] = None\n"


def test_import_is_silent_and_loads_only_three_modules():
    process = run_script("""
        import os, sys
        original_modules, original_environment = set(sys.modules), dict(os.environ)
        import shim
        print(sorted(sys.modules.keys() - original_modules), os.environ == original_environment)
    """)
    expected_output = "['shim', 'shim.import_hooks', 'shim.warning'] True\n"
    assert (process.stdout, process.stderr) == (expected_output, "")


def test_public_functions_import_no_large_library():
    run_script("""
        import importlib.util, sys, shim
        assert importlib.util.find_spec("transformers").origin.endswith("__init__.py")
        shim.disable("empty-batch")
        assert {patch.state for patch in shim.status()} == {"waiting", "switched off"}
        assert not {"transformers", "torch", "numpy", "wrapt"} & set(sys.modules)
    """)


@pytest.mark.parametrize(
    "imports",
    [
        "import shim; import transformers.tokenization_utils_base",
        "import transformers; import shim",
        """
import tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast
existing = PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(tokenizers.models.BPE()))
import shim; import shim
assert existing.pad([])["input_ids"] == []""",
    ],
    ids=["before_a_submodule", "after_the_package", "after_a_tokenizer_exists"],
)
def test_patches_apply_in_any_import_order(imports):
    assert "shim" not in run_script(imports + ASSERT_PATCHED, "-W", "always").stderr


def test_transformers_is_imported_normally_and_patched_again_after_a_reimport():
    import_transformers = """
import shim, os
os.environ["TRANSFORMERS_VERBOSITY"] = "debug"
import transformers
assert transformers.logging.get_verbosity() == 10
transformers.logging.set_verbosity_warning()
del os.environ["TRANSFORMERS_VERBOSITY"]
assert type(transformers.__spec__.loader).__name__ == "SourceFileLoader"
"""
    remove_modules = """
import sys
print("removing modules", file=sys.stderr)
for name in [name for name in sys.modules if name.split(".")[0] == "transformers"]:
    del sys.modules[name]
"""
    code = import_transformers + ASSERT_PATCHED + remove_modules + ASSERT_PATCHED
    assert "shim" not in run_script(code, "-W", "always").stderr.partition("removing modules")[0]


@pytest.mark.parametrize("module_name", ["transformers", "transformers.tokenization_utils_base"])
def test_import_while_another_thread_imports_transformers(module_name):
    code = f"""
import sys, threading, time
import_started = threading.Event()

def delay_import(frame, event, argument):
    if frame.f_globals.get("__name__") == {module_name!r} and not import_started.is_set():
        import_started.set()
        sys.settrace(None)
        time.sleep(1)

def import_slowly():
    sys.settrace(delay_import)
    __import__({module_name!r})

threads = [threading.Thread(target=import_slowly)]
threads[0].start()
import_started.wait()
threads += [threading.Thread(target=__import__, args=["shim"]) for _ in range(4)]
for thread in threads[1:]:
    thread.start()
for thread in threads:
    thread.join()
"""
    assert "shim" not in run_script(code + ASSERT_PATCHED).stderr


def test_all_patches_wait_without_transformers():
    code = "import shim; print({str(patch.state) for patch in shim.status()})"
    assert run_script(code, "-S", cwd=ROOT, env={"PYTHONPATH": ""}).stdout == "{'waiting'}\n"


def test_patches_apply_without_torch():
    code = build_import_blocker("torch") + "import shim" + ASSERT_PATCHED
    run_script(code, env={"USE_TORCH": "0"})


def test_missing_wrapt_warns_once_even_if_warnings_are_errors():
    code = """
import warnings, shim
warnings.simplefilter("error", shim.ShimWarning)
import transformers
assert {patch.state for patch in shim.status()} == {"failed"}
"""
    process = run_script(build_import_blocker("wrapt") + code)
    assert process.stderr.count("ShimWarning: transformers-shim") == 1


def test_missing_module_of_the_shim_warns_once():
    process = run_script(build_import_blocker("shim.patches.speed") + "import shim, transformers")
    assert process.stderr.count("ShimWarning: transformers-shim: could not patch transformers") == 1


def test_user_module_named_transformers_is_not_patched(tmp_path):
    (tmp_path / "transformers.py").write_text("")
    assert run_script("import shim, transformers", "-W", "error", cwd=tmp_path).stderr == ""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="requires lazy imports")
def test_no_patch_fails_if_all_imports_are_lazy():
    code = """
        shim = __import__("shim")
        from shim.cli.check.samples import make_bert_tokenizer
        print(make_bert_tokenizer().pad([])["input_ids"], shim.status())
    """
    process = run_script(code, "-X", "lazy_imports=all")
    assert process.stdout.startswith("[] ")
    assert "failed" not in process.stdout + process.stderr
