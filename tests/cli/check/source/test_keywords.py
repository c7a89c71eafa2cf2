"""Keywords of functions, constructors and methods. No version accepts the keyword `removed`."""

from .support import assert_expected_findings, check_paths, check_program


def test_functions_constructors_and_methods(tmp_path):
    source = """
        import transformers
        from transformers import BatchEncoding, DataCollatorWithPadding, TrainerState
        transformers.set_seed(seed=1, removed=1)  # broken: removed
        TrainerState(global_step=1, **options)
        batch = BatchEncoding(data={}, removed=1)  # broken: removed
        batch.word_ids(batch_index=0, removed=1)  # broken: removed
        TrainerState.load_from_json(json_path="state.json", removed=1)  # broken: removed
        collator = DataCollatorWithPadding(tokenizer=tokenizer)
        collator(features=[], removed=1)  # broken: removed
        transformers.TensorType(value="np"), transformers.AddedToken("a", lstrip=True)
    """
    assert_expected_findings(tmp_path, source)


def test_keywords_hidden_by_kwargs_are_counted_and_not_reported(tmp_path):
    source = """
        from transformers import AutoTokenizer, BertConfig, BertTokenizerFast
        from transformers import VisionEncoderDecoderModel
        BertTokenizerFast(additional_special_tokens=[])
        VisionEncoderDecoderModel.from_pretrained("name", revision="main")
        BertConfig(hidden_size=8, custom_option=1)
        AutoTokenizer.from_pretrained("name", custom_option=1)
    """
    assert check_program(tmp_path, source) == []
    assert check_paths(tmp_path).hidden_keyword_count >= 2


def test_subclasses(tmp_path):
    source = """
        from other import Mixin, decorate
        from transformers import BatchEncoding
        class Inheriting(BatchEncoding): pass
        class Explicit(BatchEncoding):
            def __init__(self, own=None):
                super().__init__(data={}, removed=1)  # broken: removed
                super(Explicit, self).removed_method()  # broken: removed_method
                super(BatchEncoding, self).__init__(removed=1)
                BatchEncoding.__init__(self, removed=1)  # broken: removed
        class Forwarding(Inheriting):
            def __init__(self, *args, own=None, **kwargs):
                self.popped = kwargs.pop("popped", None)
                super().__init__(*args, **kwargs)
        class Filtering(BatchEncoding):
            def __init__(self, **kwargs):
                remove_unsupported(kwargs)
                super().__init__(**kwargs)
        class Mixed(Mixin, BatchEncoding): pass
        @decorate
        class Decorated(BatchEncoding): pass
        class LocalMixin:
            def __init__(self, mixed=None, **kwargs): super().__init__(**kwargs)
        class LocallyMixed(LocalMixin, BatchEncoding): pass
        Inheriting(data={}, removed=1)  # broken: removed
        Forwarding(own=1, popped=1, data={}, removed=1)  # broken: removed
        LocallyMixed(mixed=1, removed=1)  # broken: removed
        Explicit(own=1, unrelated_to_transformers=1)
        Filtering(removed=1), Mixed(removed=1), Decorated(removed=1)
    """
    assert_expected_findings(tmp_path, source)


def test_subclass_with_the_name_of_its_base(tmp_path):
    source = """
        from transformers import BatchEncoding
        class BatchEncoding(BatchEncoding):
            def __init__(self, own=None):
                super().__init__(removed=1)  # broken: removed
        BatchEncoding(own=1)
    """
    assert_expected_findings(tmp_path, source)


def test_dataclass_subclasses(tmp_path):
    source = """
        import dataclasses
        from other import OtherFields
        from transformers import BertConfig, TrainingArguments
        @dataclasses.dataclass
        class Arguments(TrainingArguments):
            first: int = 1
        @dataclasses.dataclass(repr=False)
        class SubArguments(Arguments):
            second: int = 2
        @dataclasses.dataclass
        class MixedArguments(TrainingArguments, OtherFields): pass
        SubArguments(output_dir="x", first=1, second=2, removed=1)  # broken: removed
        MixedArguments(other_field=1)
        class Config(BertConfig):
            extra: int = 1
        Config(extra=2, custom=3)
    """
    assert_expected_findings(tmp_path, source)


def test_replaced_callee_is_not_checked(tmp_path):
    source = """
        import transformers
        transformers.TrainerState(before=1)  # broken: before
        transformers.TrainerState.__init__ = accept_old_keywords
        transformers.set_seed = accept_old_keywords
        transformers.TrainerState(after=1), transformers.set_seed(after=1)
        class Base(transformers.BatchEncoding):
            def run(self): self.word_ids(for_subclass=1)
        class Subclass(Base):
            def word_ids(self, for_subclass): pass
    """
    assert_expected_findings(tmp_path, source)
