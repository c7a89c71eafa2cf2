"""Programs written for 4.x, compared with what the installed version does when they run."""

import pytest
import transformers

import shim
from shim.cli.check.source import replacements
from shim.cli.check.source.findings import Category
from tests.support import is_version_in_range, only_patches, patches_disabled, requires_version

from .support import assert_expected_findings, check_program

TOKENIZER_PROGRAM = """
    from transformers import AutoTokenizer, BertTokenizerFast
    from transformers.models.gpt2.tokenization_gpt2 import bytes_to_unicode  # fixed: bytes_to_unicode
    encoder = AutoTokenizer.from_pretrained("name")
    encoder.encode_plus("a"), encoder.pad_token_id, encoder.custom  # fixed: encode_plus
    BertTokenizerFast.from_pretrained("name").prepare_for_model([1])  # fixed: prepare_for_model
    encoder.add_special_tokens({}, replace_additional_special_tokens=False)  # fixed: replace_additional_special_tokens
    class Dataset:
        def __getitem__(self, index):
            self.tokenizer.additional_special_tokens = []  # fixed: additional_special_tokens
            self.backend.batch_encode_plus(["a"])  # fixed: batch_encode_plus
            self.options.additional_special_tokens, self.helper.truncate_sequences([1])
        def truncate_sequences(self, ids): pass
    def annotated(tokenizer: AutoTokenizer): tokenizer.encode_plus("a")  # fixed: encode_plus
"""  # noqa: E501


@requires_version("5")
def test_names_that_only_the_shim_provides(tmp_path):
    assert_expected_findings(tmp_path, TOKENIZER_PROGRAM)


@requires_version(max_version_exclusive="5")
def test_version_4_provides_those_names(tmp_path):
    assert check_program(tmp_path, TOKENIZER_PROGRAM) == []


@requires_version("5")
def test_patch_is_named_regardless_of_the_selection_which_is_restored(tmp_path):
    with only_patches("empty-batch"):
        states = [status.state for status in shim.status()]
        patch_names = {finding.patch_name for finding in check_program(tmp_path, TOKENIZER_PROGRAM)}
        assert [status.state for status in shim.status()] == states
    assert patch_names == {"moved-names", "removed-methods"}


@pytest.mark.parametrize(
    "statement",
    [
        "from transformers import AdamW",
        "from transformers import AutoModelForVision2Seq",
        "from transformers import BloomTokenizerFast",
        "from transformers.utils import send_example_telemetry",
        "from transformers.tokenization_utils import Trie",
        "from transformers.models.bert.tokenization_bert_fast import BertTokenizerFast",
        "from transformers.models.bert.tokenization_bert_fast import Removed",
        "import transformers; transformers.TRANSFORMERS_CACHE",
    ],
)
def test_category_agrees_with_running_the_statement(statement, tmp_path):
    def is_failing():
        try:
            exec(statement, {})
        except (ImportError, AttributeError):
            return True
        return False

    categories = {finding.category for finding in check_program(tmp_path, statement)}
    with patches_disabled():
        assert bool(categories) == is_failing()
    assert (Category.BROKEN in categories) == is_failing()


@requires_version("4.44")
def test_trainer_keyword_is_broken_from_version_5(tmp_path):
    source = """
        from transformers import Seq2SeqTrainer
        class Trainer(Seq2SeqTrainer):
            def __init__(self, *args, **kwargs): super().__init__(*args, **kwargs)
        Trainer(tokenizer=tokenizer).tokenizer
    """
    advice = [finding.replacement for finding in check_program(tmp_path, source)]
    assert advice == (["Use `processing_class`."] * 2 if is_version_in_range("5") else [])


@requires_version("4.44")
@pytest.mark.parametrize("class_name", ["AutoModel", "GPT2Model"])
def test_loading_keywords_agree_with_loading_a_model(class_name, tmp_path):
    config = transformers.GPT2Config(vocab_size=8, n_positions=8, n_embd=4, n_layer=1, n_head=1)
    transformers.GPT2Model(config).save_pretrained(tmp_path)
    keywords = "load_in_4bit", "load_in_8bit", "resume_download", "use_auth_token", "from_tf"
    rejected_keywords = set()
    for keyword in keywords:
        try:
            getattr(transformers, class_name).from_pretrained(tmp_path, **{keyword: False})
        except TypeError:
            rejected_keywords.add(keyword)
    arguments = ", ".join(f"{keyword}=False" for keyword in keywords)
    source = f"import transformers; transformers.{class_name}.from_pretrained('x', {arguments})"
    assert {finding.name for finding in check_program(tmp_path, source)} == rejected_keywords


@requires_version("5.27")
def test_every_listed_name_is_missing_from_the_newest_version(tmp_path):
    lines = ["import transformers"]
    lines += [f"import {name}" for name in replacements.MODULE_REPLACEMENTS]
    lines += [f"transformers.{name}" for name in replacements.NAME_REPLACEMENTS]
    for class_name, members in replacements.MEMBER_REPLACEMENTS.items():
        lines += [f"transformers.{class_name}().{name.replace(')', '=1)')}" for name in members]
    findings = check_program(tmp_path, "\n".join(lines))
    reported_lines = [
        lines[finding.location.line - 1] for finding in findings if finding.replacement
    ]
    assert reported_lines == lines[1:]
