"""Imports, attributes and scoping. No version of transformers has a name such as `Removed`."""

import importlib
import sys

import pytest
import transformers

from shim.cli.check.source.findings import Category

from .support import assert_expected_findings, check_program


def test_imports_and_aliases(tmp_path):
    source = """
        import transformers as hf, transformers.removed_a  # broken: transformers.removed_a
        import transformers.utils.logging as hf_logging
        from transformers import BatchEncoding as Batch, Removed as Alias  # broken: Removed
        from transformers.removed_b import first, second  # broken: transformers.removed_b
        from transformers.utils import logging, versions
        from transformers_other import Removed
        from .transformers import Removed
        hf.utils.logging.get_logger, hf.utils.versions.require_version, hf.__version__.split
        hf.utils.removed.nested  # broken: removed
        hf_logging.removed  # broken: removed
        Batch.removed, Batch.word_ids  # broken: removed
        Alias.anything(keyword=1)
        module_alias = hf.utils
        module_alias.removed  # broken: removed
        hf.TensorType.NUMPY, hf.TensorType.__members__, hf.TensorType.REMOVED  # broken: REMOVED
    """
    assert_expected_findings(tmp_path, source)


def test_shadowed_names_are_not_checked(tmp_path):
    source = """
        import transformers
        from transformers import BatchEncoding
        def with_parameter(transformers): return transformers.removed
        def with_local():
            transformers = load()
            return transformers.removed
        def with_global(): return transformers.removed  # broken: removed
        [transformers.removed for transformers in steps]
        lambda transformers: transformers.removed
        class Pipeline:
            transformers = []
            transformers.append(1)
            def run(self): return transformers.removed  # broken: removed
        def with_rebound_global(): return BatchEncoding.removed
        BatchEncoding.removed  # broken: removed
        if condition:
            from other import BatchEncoding
        BatchEncoding.removed
    """
    assert_expected_findings(tmp_path, source)


def test_names_rebound_by_statements_are_not_checked(tmp_path):
    source = """
        import transformers as a, transformers as b, transformers as c, transformers as d
        a.removed  # broken: removed
        for a in items: a.removed
        with manager() as b: b.removed
        try: pass
        except OSError as c: c.removed
        def rebind():
            global d
            d = other
        d.removed
    """
    assert_expected_findings(tmp_path, source)


def test_monkey_patched_attribute_exists_after_its_assignment(tmp_path):
    sources = {
        "job.py": """
            import transformers
            from transformers.utils import added
            original = transformers.BatchEncoding.removed  # broken: removed
            transformers.BatchEncoding.removed = replacement
            transformers.BatchEncoding.removed
            unrelated.other = 1
            transformers.other  # broken: other
        """,
        "compat.py": "import transformers.utils as utils; setattr(utils, 'added', 1)",
    }
    assert_expected_findings(tmp_path, sources)


def test_star_imports(tmp_path):
    sources = {
        "job.py": """
            from transformers.tokenization_utils_base import *
            from_this_file = 1
            print(from_this_file, __file__, BatchEncoding)
            BatchEncoding(removed=1)  # broken: removed
            Removed()  # broken: Removed
        """,
        "mixed.py": """
            from transformers.tokenization_utils_base import *
            from torch.optim import *
            AdamW()
        """,
    }
    assert_expected_findings(tmp_path, sources)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs newer syntax")
def test_type_parameters_and_patterns_bind_names(tmp_path):
    source = """
        from transformers.tokenization_utils_base import *
        type Alias[A] = list[A]
        def convert[B, *C](value): return B, C, D  # broken: D
        match input():
            case [first, *others, {**rest}]: first, others, rest
    """
    assert_expected_findings(tmp_path, source)


def test_imports_between_checked_files(tmp_path):
    sources = {
        "src/package/__init__.py": "from .compat import *",
        "src/package/compat.py": "from transformers import BatchEncoding as Batch",
        "src/package/cycle.py": "from .inner.job import Cyclic",
        "src/package/inner/job.py": """
            from .. import Batch, compat
            from ..cycle import Cyclic
            Batch(first=1), compat.Batch(second=1)  # broken: first # broken: second
            Cyclic(keyword=1)
        """,
        "scripts/job.py": """
            import package.compat
            from sibling import Batch
            package.compat.Batch(first=1), Batch(second=1)  # broken: first # broken: second
        """,
        "scripts/sibling.py": "from package import Batch",
    }
    assert_expected_findings(tmp_path, sources)


def test_instance_attributes(tmp_path):
    source = """
        from transformers import BertConfig, HfArgumentParser, TrainerState, TrainingArguments
        from other import Mixin
        parser = HfArgumentParser((Unknown, TrainingArguments))
        if is_json:
            unknown, arguments = parser.parse_json_file(path)
        else:
            unknown, arguments = parser.parse_args_into_dataclasses()
        unknown.removed, arguments.output_dir, arguments.device, arguments._frozen_by_user
        arguments.removed  # broken: removed
        def freeze(value): value._frozen_by_user = True
        def annotated(arguments: TrainingArguments): return arguments.field_of_a_subclass
        BertConfig(custom=1).custom
        class State(TrainerState):
            def update(self):
                self.assigned = self.global_step + self.from_subclass + self.__generated__
                return self.assigned, self.removed  # broken: removed
        class SubState(State):
            from_subclass = 1
        class MixedState(TrainerState, Mixin):
            def update(self): return self.from_mixin
        class DynamicState(TrainerState):
            def update(self, name):
                setattr(self, name, 1)
                return self.dynamic
    """
    assert_expected_findings(tmp_path, source)


def test_long_chain_of_assignments(tmp_path):
    chain = "batch = batch.copy()\n" * 500
    sources = {
        "data.py": f"from transformers import BatchEncoding\nbatch = BatchEncoding()\n{chain}",
        "check.py": "from data import batch\nbatch.name\nfrom transformers import A  # broken: A",
    }
    assert_expected_findings(tmp_path, sources)


@pytest.mark.parametrize(
    ("module_source", "category"),
    [
        ("import missing_dependency", Category.UNCHECKED),
        ("import sys\nsys.exit('needs a GPU')", Category.UNCHECKED),
        ("is_x_available = bool\nif is_x_available():\n    def name(): pass", Category.UNCHECKED),
        (
            "class DummyObject(type): pass\nclass name(metaclass=DummyObject): pass",
            Category.UNCHECKED,
        ),
        ("import typing\nif typing.TYPE_CHECKING:\n    from os import name", Category.BROKEN),
    ],
)
def test_missing_optional_dependency_is_not_broken(module_source, category, tmp_path, monkeypatch):
    package_directory, module_name = tmp_path / ".package", "transformers.utils.optional"
    package_directory.mkdir()
    (package_directory / "optional.py").write_text(module_source)
    search_path = [*transformers.utils.__path__, str(package_directory)]
    monkeypatch.setattr(transformers.utils, "__path__", search_path)
    importlib.invalidate_caches()
    try:
        findings = check_program(tmp_path, f"from {module_name} import name")
    finally:
        sys.modules.pop(module_name, None)
        vars(transformers.utils).pop("optional", None)
    assert [finding.category for finding in findings] == [category]


def test_moved_name_and_module_are_located(tmp_path):
    source = """
        from transformers.trainer_utils import DataCollatorWithPadding
        from transformers.modeling_bert import BertModel
    """
    assert [finding.replacement for finding in check_program(tmp_path, source)] == [
        "`transformers.data.data_collator` defines this name.",
        "Use `transformers.models.bert.modeling_bert`.",
    ]
