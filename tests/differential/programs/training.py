"""Programs that use the collators and the `Trainer`, also with custom collators and losses."""

import tracemalloc

import numpy as np
import torch
import transformers
from packaging.version import Version
from transformers import BatchEncoding, DataCollatorWithPadding, default_data_collator

from ._common import BertTokenizerFast, load_bert, print_outcome, require_version

MODEL_SIZES = {"vocab_size": 20, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}

if Version(transformers.__version__) >= Version("4.56"):
    # Importing these before the runner forks saves each program the time.
    from transformers import BertModel, Trainer  # noqa: F401


def _train_model(create_model, dataset, collator=None, create_trainer=None):
    require_version("4.56")
    transformers.set_seed(0)
    arguments = transformers.TrainingArguments(
        "out", per_device_train_batch_size=2, max_steps=3, learning_rate=0.01, use_cpu=True
    )
    arguments.report_to, arguments.disable_tqdm, arguments.save_strategy = [], True, "no"
    trainer = (create_trainer or transformers.Trainer)(create_model(), arguments, collator, dataset)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.remove_callback(transformers.ProgressCallback)
    print_outcome(lambda: trainer.train().training_loss)


def _create_llama():
    config = transformers.LlamaConfig(num_attention_heads=2, **MODEL_SIZES)
    return transformers.LlamaForCausalLM(config)


def _create_bert_config():
    return transformers.BertConfig(num_attention_heads=1, **MODEL_SIZES)


def _create_classifier():
    return transformers.BertForSequenceClassification(_create_bert_config())


def _make_dataset(**columns):
    return [BatchEncoding({"input_ids": [5 + index, 6, 7], **columns}) for index in range(4)]


def train_with_column_in_model_kwargs():
    _train_model(_create_llama, _make_dataset(labels=[5, 6, 7], shift_labels=[9, 9, -100]))


def train_encoder_decoder_with_encoder_column():
    def create_model():
        configs = _create_bert_config(), _create_bert_config()
        config = transformers.EncoderDecoderConfig.from_encoder_decoder_configs(*configs)
        config.decoder_start_token_id, config.pad_token_id = 1, 0
        return transformers.EncoderDecoderModel(config)

    _train_model(create_model, _make_dataset(labels=[5, 6, 7], token_type_ids=[1, 1, 0]))


def train_with_collator_that_raises():
    def collate_features(features):
        print("collating")
        if any(feature.get("weight", 1) < 0 for feature in features):
            raise ValueError("negative weight")
        return default_data_collator(features)

    _train_model(_create_classifier, _make_dataset(labels=1, weight=-1), collate_features)


def train_with_loss_that_reads_extra_column():
    require_version("4.56")

    class WeightedTrainer(transformers.Trainer):
        def compute_loss(self, model, inputs, **_):
            return inputs.pop("weight").mean() * model(**inputs).loss

    dataset = _make_dataset(labels=1, weight=0.5)
    _train_model(_create_classifier, dataset, create_trainer=WeightedTrainer)


def train_with_forward_hook_that_reads_extra_column():
    def pop_weight(module, args, kwargs):
        print(kwargs.pop("weight"))
        return args, kwargs

    def create_model():
        model = _create_classifier()
        model.register_forward_pre_hook(pop_weight, with_kwargs=True)
        return model

    _train_model(create_model, _make_dataset(labels=1, weight=0.5))


def train_with_collator_that_adds_unexpected_key():
    class FixedSignatureModel(torch.nn.Linear):
        def forward(self, input_ids, labels):
            return (super().forward(input_ids.float()).sum(),)

    def collate_features(features):
        return {**default_data_collator(features), "unexpected": 1}

    _train_model(lambda: FixedSignatureModel(3, 1), _make_dataset(labels=1), collate_features)


def train_model_with_var_keyword_inputs():
    class VarKeywordModel(torch.nn.Linear):
        def forward(self, labels=None, **inputs):
            print(sorted(inputs))
            return (super().forward(inputs["input_ids"][:, :1].float()).sum(),)

    dataset = [BatchEncoding({"input_ids": [5] * length, "labels": 1}) for length in range(1, 5)]
    _train_model(lambda: VarKeywordModel(1, 1), dataset, DataCollatorWithPadding(load_bert()))


def train_with_loss_function_and_unlabeled_forward():
    class UnlabeledModel(torch.nn.Linear):
        def forward(self, input_ids, attention_mask):
            return (super().forward(input_ids.float()),)

    def compute_loss(outputs, labels, **_):
        return (outputs[0] * labels).sum()

    def create_trainer(*args):
        return transformers.Trainer(*args, compute_loss_func=compute_loss)

    collator = DataCollatorWithPadding(load_bert())
    _train_model(lambda: UnlabeledModel(3, 1), _make_dataset(labels=1), collator, create_trainer)


def log_dataset_reads_of_length_grouped_sampler():
    from transformers.trainer_pt_utils import LengthGroupedSampler

    class LoggingDataset(list):
        def __getitem__(self, index):
            print("read", index)
            return super().__getitem__(index)

    print(LengthGroupedSampler(2, LoggingDataset(_make_dataset())).lengths)


def collate_numpy_scalar_labels():
    for labels in (np.int64(1), np.int64(0)), (np.float64(2.5), np.int64(1)), (1, 2.0), (True, 0):
        for tensor_type in "pt", "np":
            features = [{"label": label} for label in labels]
            print_outcome(default_data_collator, features, tensor_type)
    print_outcome(default_data_collator, [{"label_ids": np.array([1, 0])}] * 2)


def collate_numpy_float_label_after_integer():
    require_version(max_version_exclusive="5.22")
    print_outcome(default_data_collator, [{"label": np.int64(1)}, {"label": np.float64(2.5)}])


def collate_empty_custom_columns():
    print_outcome(load_bert().pad, [{"input_ids": [5], "boxes": []}] * 2, return_tensors="pt")
    print_outcome(default_data_collator, [{"input_ids": [5], "boxes": [], "labels": []}] * 2)
    print_outcome(load_bert().pad, {"input_ids": []}, return_tensors="pt")


def flatten_features_with_batch_dimension():
    require_version("4.44")
    tokenizer = load_bert()
    features = [tokenizer(text, return_tensors="pt") for text in ("a", "b")]
    print_outcome(transformers.DataCollatorWithFlattening(), features)


def measure_memory_of_failing_collation():
    features = [
        {"input_ids": [5] * length, "pixels": torch.rand(3, 256, 256)} for length in range(1, 9)
    ]
    tracemalloc.start()
    print_outcome(default_data_collator, features)
    _, peak_bytes = tracemalloc.get_traced_memory()
    print(peak_bytes < 5e6)


def count_pad_calls_of_failing_collation():
    class LoggingTokenizer(BertTokenizerFast):
        def pad(self, *args, **kwargs):
            print("pad")
            return super().pad(*args, **kwargs)

    keys = "input_ids", "labels", "extra"
    features = [{key: torch.ones(length).long() for key in keys} for length in (2, 3)]
    print_outcome(transformers.DataCollatorForSeq2Seq(load_bert(LoggingTokenizer)), features)


def print_random_state_after_masking():
    transformers.set_seed(0)
    lengths = 30, 9
    for tensor_type in "pt", "np":
        collator = transformers.DataCollatorForLanguageModeling(
            load_bert(), return_tensors=tensor_type
        )
        features = [{"input_ids": [101, *range(2000, 2000 + length), 102]} for length in lengths]
        print_outcome(collator, features)
        print_outcome(collator, [list(range(100, 100 + length)) for length in lengths])
    print(torch.rand(1), np.random.rand())


def resize_and_mutate_batch_tensors():
    batch = load_bert().pad([{"input_ids": [5] * 600}, {"input_ids": [6]}], return_tensors="pt")
    print(batch["input_ids"].resize_(3000).zero_().sum(), batch["attention_mask"].is_contiguous())
    with torch.inference_mode():
        print(default_data_collator([{"input_ids": [5] * 99}])["input_ids"].is_inference())


def compile_functions_that_tokenize_and_collate():
    require_version("5.12")  # On earlier versions, unpatched `pad` does not compile for arrays.
    tokenizer = load_bert()
    array_features = [{"input_ids": np.array(ids)} for ids in ([5, 6], [7])]
    tensor_features = [{"input_ids": torch.ones(2)}] * 2
    for function, argument, fullgraph in [
        (DataCollatorWithPadding(tokenizer), array_features, False),
        (lambda text: tokenizer(text, return_tensors="pt"), "a b", False),
        (default_data_collator, tensor_features, True),
    ]:
        compiled_function = torch.compile(
            lambda argument, function=function: function(argument)["input_ids"] + 1,
            backend="eager",
            fullgraph=fullgraph,
        )
        print_outcome(compiled_function, argument)
