"""The `explain` command."""

import operator
import textwrap
import traceback

import pytest
import torch
import transformers

from shim.cli.explain import explain_error
from tests.support import (
    download_tokenizer,
    is_version_in_range,
    patches_disabled,
    requires_version,
    run_python,
)

CHAT_OPTIONS = {"conversation": [{"role": "user", "content": "a"}], "chat_template": "a"}


def explain_text(text, version=transformers.__version__):
    return "\n\n".join(explain_error(text, version))


def capture_traceback(function, *args, **kwargs):
    """Return the traceback of a call that fails on unpatched transformers."""
    with patches_disabled():
        try:
            function(*args, **kwargs)
        except Exception:
            return traceback.format_exc()
    pytest.fail(f"{function} did not raise")


class TestPatches:
    def test_command_is_offered_only_if_the_patch_applies(self):
        explanation = explain_text("iteration over a 0-d tensordict")
        is_applicable = is_version_in_range("4.55", "5")
        assert explanation.startswith("tensordict-rows: ")
        assert ("It applies" in explanation) == is_applicable
        assert ("SHIM_ONLY=tensordict-rows" in explanation) == is_applicable

    @pytest.mark.parametrize(
        "reformat",
        [
            str,
            lambda text: textwrap.indent(text, "[rank3]: "),
            lambda text: textwrap.fill(text, 30, break_long_words=False),
            lambda text: text.replace("\n", "\x1b[0m\r\n").replace("/", "\\"),
        ],
    )
    def test_reformatted_traceback_matches_one_patch(self, reformat):
        text = reformat(capture_traceback(transformers.default_data_collator, []))
        (explanation,) = explain_error(text, transformers.__version__)
        assert "SHIM_ONLY=empty-rows" in explanation

    def test_same_message_from_another_function_does_not_match(self):
        text = 'File "job.py", line 1, in pad\nIndexError: list index out of range'
        assert explain_text(text) == ""

    @pytest.mark.parametrize(
        ("message", "expected"),
        [
            ("'BertTokenizer' object has no attribute 'encode_plus'", "SHIM_ONLY=removed-methods"),
            ("BertTokenizer has no attribute encode_plus", "SHIM_ONLY=removed-methods"),
            ("'NoneType' object has no attribute 'encode_plus'", ""),
            ("BertTokenizer has no attribute encode_plus_boxes", ""),
            ("cannot import name 'AdamW' from 'transformers'", "Use `torch.optim.AdamW`"),
            ("cannot import name 'TFBertModel' from 'transformers'", "Use the PyTorch class"),
            ("cannot import name 'is_tf_available' from 'transformers'", "SHIM_ONLY=moved-names"),
            ("cannot import name 'Nonsense' from 'transformers'", ""),
            ("RuntimeError: Already borrowed", "It fixes this error only if"),
        ],
    )
    def test_explanation_without_transformers(self, message, expected):
        explanation = explain_text(message, version=None)
        assert expected in explanation
        assert bool(explanation) == bool(expected)
        assert ("SHIM_ONLY=" in explanation) == expected.startswith(("SHIM_ONLY=", "It fixes"))


class TestMissingNames:
    @requires_version("5")
    @pytest.mark.parametrize(
        ("statement", "expected"),
        [
            ("from transformers import AdamW", "Use `torch.optim.AdamW`"),
            ("from transformers import Nonsense", "check --source"),
            ("from transformers.deepspeed import HfDeepSpeedConfig", "integrations.deepspeed"),
            ("transformers.TRANSFORMERS_CACHE", "HF_HUB_CACHE"),
            ("transformers.Seq2SeqTrainer(tokenizer=None)", "Use `processing_class`"),
            ("transformers.TrainingArguments(evaluation_strategy='no')", "Use `eval_strategy`"),
            ("transformers.GPT2Model(None, load_in_8bit=True)", "BitsAndBytesConfig"),
            ("transformers.DynamicCache().to_legacy_cache()", "layer.keys"),
            ("transformers.HfArgumentParser([]).parse_dict({'no_cuda': 1})", "Use `use_cpu`"),
        ],
    )
    def test_removed_name_gets_its_replacement_and_no_patch(self, statement, expected):
        explanation = explain_text(
            capture_traceback(exec, statement, {"transformers": transformers})
        )
        assert explanation.startswith("No patch fixes this")
        assert expected in explanation
        assert "SHIM_ONLY" not in explanation

    @requires_version("5")
    def test_restored_name_gets_only_its_patch(self, bert):
        text = capture_traceback(getattr, bert, "encode_plus")
        (explanation,) = explain_error(text, transformers.__version__)
        assert "SHIM_ONLY=removed-methods" in explanation

    @requires_version("5")
    def test_patch_is_not_offered_for_its_own_error(self):
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(download_tokenizer("bert"))
        with pytest.raises(AttributeError) as error_info:
            tokenizer.build_inputs_with_special_tokens([5])
        explanation = explain_text(error_info.exconly())
        assert explanation.startswith("The shim was active")
        assert "SHIM_ONLY" not in explanation

    @requires_version("5")
    def test_patch_is_not_offered_for_a_class_that_it_does_not_change(self):
        text = "type object 'AutoTokenizer' has no attribute 'encode_plus'"
        assert "SHIM_ONLY" not in explain_text(text)

    @requires_version("5")
    @pytest.mark.parametrize(
        ("message", "base_class_name"),
        [
            ("SFTTrainer.__init__() got an unexpected keyword argument 'tokenizer'", "Trainer"),
            (
                "Trainer(tokenizer=x)\n__init__() got an unexpected keyword argument 'tokenizer'",
                "Trainer",
            ),
            ("'DPOConfig' object has no attribute 'no_cuda'", "TrainingArguments"),
        ],
    )
    def test_advice_for_another_class_is_conditional(self, message, base_class_name):
        assert f"derives from {base_class_name}." in explain_text(message)

    @pytest.mark.parametrize(
        "message",
        [
            "Trainer.__init__() got an unexpected keyword argument 'gpus'",
            "Dataset.__init__() got an unexpected keyword argument 'tokenizer'",
            "cannot import name 'AdamW' from 'transformers_interpret'",
            "No module named 'sentence_transformers.models'",
        ],
    )
    def test_error_of_another_library_is_not_explained(self, message):
        assert explain_text(message) == ""

    def test_name_that_the_installed_version_has(self):
        explanation = explain_text("cannot import name 'AutoTokenizer' from 'transformers'")
        assert "an environment with another version" in explanation


class TestKnownErrors:
    @pytest.mark.parametrize(
        ("texts", "options", "expected"),
        [
            (["a", "a b"], {"return_tensors": "pt"}, "pass `padding=True`"),
            (["a", None], {}, "isinstance(text, str)"),
            pytest.param(["a", "\ud800"], {}, "lone surrogate", marks=requires_version("4.57")),
            (float("nan"), {}, "isinstance(text, str)"),
            (
                "a " * 20,
                {"text_pair": "b", "truncation": "only_second", "max_length": 8},
                "longest_first",
            ),
        ],
    )
    def test_invalid_tokenizer_call(self, bert, texts, options, expected):
        assert expected in explain_text(capture_traceback(bert, texts, **options))

    def test_missing_padding_token(self, gpt2):
        assert "eos_token" in explain_text(capture_traceback(gpt2, ["a"], padding=True))

    def test_rows_without_input_ids(self, bert):
        assert "Tokenize the dataset" in explain_text(capture_traceback(bert.pad, [{"label": 1}]))
        assert "Tokenize the dataset" not in explain_text(
            "You should supply an encoding, but you provided []"
        )

    @requires_version("5")
    def test_directory_without_tokenizer_files(self, tmp_path):
        (tmp_path / "tokenizer_config.json").write_text("{}")
        text = capture_traceback(transformers.PreTrainedTokenizerFast.from_pretrained, tmp_path)
        assert "load the tokenizer from the base model" in explain_text(text)

    @requires_version("5")
    def test_missing_chat_template_and_tensorflow(self, bert):
        text = capture_traceback(bert.apply_chat_template, CHAT_OPTIONS["conversation"])
        assert "instruction-tuned" in explain_text(text)
        assert "TensorFlow" in explain_text(capture_traceback(bert, "a", return_tensors="tf"))

    @requires_version("5")
    @pytest.mark.parametrize(
        ("use_ids", "return_tensors"),
        [
            (lambda ids: ids.shape, "pt"),
            (lambda ids: ids.size(1), "pt"),
            (torch.ones_like, "pt"),
            (torch.tensor, None),
            (lambda ids: operator.add(ids, [1]), None),
            ([1].__add__, None),
        ],
    )
    def test_chat_template_result_used_as_ids(self, bert, use_ids, return_tensors):
        options = {**CHAT_OPTIONS, "return_tensors": return_tensors}
        text = capture_traceback(use_ids, bert.apply_chat_template(**options))
        assert "return_dict=False" in explain_text(text)
        use_ids(bert.apply_chat_template(**options, return_dict=False))

    @requires_version("5")
    def test_model_class_written_for_version_4(self, tmp_path):
        class Model(transformers.PreTrainedModel):
            config_class = transformers.GPT2Config

            def __init__(self, config):
                super().__init__(config)
                self.embed, self.lm_head = torch.nn.Embedding(2, 2), torch.nn.Linear(2, 2)

        model = Model(transformers.GPT2Config())
        model.post_init()
        model.save_pretrained(tmp_path)
        assert "post_init()" in explain_text(capture_traceback(Model.from_pretrained, tmp_path))
        model._tied_weights_keys = ["lm_head.weight"]
        assert "requires a dictionary" in explain_text(capture_traceback(model.post_init))
        model._tied_weights_keys = {"lm_head.weight": "embed.weight"}
        model.post_init()
        assert model.lm_head.weight is model.embed.weight

    @pytest.mark.slow  # Importing the pipelines takes seconds.
    @requires_version("5")
    def test_removed_pipeline_task(self):
        text = capture_traceback(transformers.pipeline, "translation_en_to_de")
        assert "AutoModelForSeq2SeqLM" in explain_text(text)

    def test_cause_is_omitted_if_a_patch_certainly_fixes_the_error(self):
        text = "Unable to create tensor. Perhaps your features (`offset_mapping` in this case)"
        (explanation,) = explain_error(text, transformers.__version__)
        assert "SHIM_ONLY=offset-padding" in explanation


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "stdin", "exit_status", "expected"),
    [
        (["Already", "borrowed"], "", 0, "SHIM_ONLY=shared-settings"),
        ([], "ZeroDivisionError: division by zero", 1, "No patch matches"),
        ([], "", 1, "an error message"),
    ],
)
def test_command_reads_arguments_or_stdin(arguments, stdin, exit_status, expected):
    process = run_python("-m", "shim", "explain", *arguments, input=stdin, check=False)
    assert process.returncode == exit_status
    assert expected in process.stdout + process.stderr
