"""On 5.x, the imports that were written for 4.x resolve to equivalent objects."""

import importlib
import sys

import pytest
import transformers

from shim.patches.releases.moved_names.table import MOVED_NAMES
from tests.support import get_patch_state, patches_disabled, requires_version, run_script

from .old_calls import observe_imports
from .reference_version import LAST_V4, run_on_version

pytestmark = requires_version("5")


def test_imported_names_behave_as_in_v4():
    importlib.import_module("transformers.processing_utils")  # This recreates upstream's aliases.
    _, expected = run_on_version(LAST_V4, "old_calls.collect_v4_results")
    assert observe_imports() == expected["imports"]


@pytest.mark.slow
def test_every_moved_name_is_importable_in_a_new_process():
    statements = (
        f"from {f'transformers.{module_name}'.rstrip('.')} import {row.name}"
        for row in MOVED_NAMES
        for module_name in row.old_modules
    )
    check = "assert not is_tf_available() and default_logdir().startswith('runs')"
    run_script("\n".join(("import shim", *statements, check)))


@pytest.mark.parametrize("module_name", ["transformers_modules.model.code", "transformers_cfg"])
@pytest.mark.parametrize(
    "statement",
    [
        "from transformers import is_tf_available",
        "from transformers.models.gpt2.tokenization_gpt2 import bytes_to_unicode",
        "from transformers.tokenization_utils import _is_control",
        "from transformers.utils import is_tf_tensor",
    ],
)
def test_remote_code_can_import_moved_names(module_name, statement):
    namespace = {"__name__": module_name}
    exec(statement, namespace)
    assert callable(namespace[statement.split()[-1]])


def test_remote_code_may_import_tensorflow_if_it_is_available(tmp_path):
    path = tmp_path / "tokenization.py"
    path.write_text("import json\nif is_tf_available():\n    import tensorflow\n")
    assert transformers.dynamic_module_utils.get_imports(path) == ["json"]


def test_transformers_itself_does_not_see_moved_names():
    namespace = {"__name__": "transformers.utils.generic", "transformers": transformers}
    assert not eval("hasattr(transformers, 'is_tf_available')", namespace)
    assert hasattr(transformers, "is_tf_available")


@pytest.mark.parametrize("name", ["BloomTokenizerFast", "MT5Tokenizer", "MT5TokenizerFast"])
def test_class_that_v5_merged_with_another_is_not_aliased(name):
    with patches_disabled():
        expected = getattr(transformers, name, None)
    assert getattr(transformers, name, None) is expected


@pytest.mark.parametrize(
    "statement",
    [
        "import transformers.models.bert.nonexistent",
        "from transformers.tokenization_utils import nonexistent",
    ],
)
def test_unknown_name_raises_import_error(statement):
    with pytest.raises(ImportError, match="nonexistent"):
        exec(statement)


def test_disabling_removes_the_created_modules():
    module_name = "transformers.models.vit.feature_extraction_vit"
    importlib.import_module(module_name)
    with patches_disabled(), pytest.raises(ImportError):
        importlib.import_module(module_name)
    assert module_name not in sys.modules
    assert get_patch_state("moved-names") == "applied"
