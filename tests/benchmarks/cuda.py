"""Times collators, `BatchEncoding.to` and `Trainer` steps on a CUDA device."""

import statistics
import tempfile
from functools import partial

import torch
import transformers

from tests.support import capture_outcome, is_version_in_range, load_tokenizer, patches_disabled

from .inputs import SHORT_TEXT, make_collator_cases, make_features
from .timing import CONFIGURATIONS, is_row_selected, print_columns, print_timings, run_benchmark

# Each shape is a feature count and a maximum length.
SHAPES = (8, 32), (64, 512)
TRAINING_RUN_COUNT = 3
TRAINING_STEP_COUNT = 40


def benchmark_on_device(label, function, *args, **kwargs):
    """Time `function` until the device has finished, unless unpatched transformers raises."""

    def call_and_synchronize():
        result = function(*args, **kwargs)
        torch.cuda.synchronize()
        return result

    with patches_disabled():
        result, _, _ = capture_outcome(call_and_synchronize)
    if result[0] == "returned":
        run_benchmark(label, call_and_synchronize)
    elif is_row_selected(label):
        print_columns(label, unpatched="raises")


def benchmark_collators(bert):
    create_cuda_tensor = partial(torch.tensor, device="cuda")
    for name, case in make_collator_cases(bert).items():
        for feature_count, max_length in SHAPES:
            shape = f"{feature_count} x {max_length}"
            # Before 5.0, upstream's flattening collator mishandles tensors.
            if name != "flattening" or is_version_in_range("5"):
                features = case.make_features(feature_count, max_length, create_cuda_tensor)
                label = f"{name} collator, CUDA tensors, {shape}"
                benchmark_on_device(label, case.collator, features)
            features = case.make_features(feature_count, max_length)
            with torch.device("cuda"):
                label = f"{name} collator, CUDA by default, {shape}"
                benchmark_on_device(label, case.collator, features)


def benchmark_transfers(bert):
    with torch.device("cuda"):
        benchmark_on_device("five words, CUDA by default", bert, SHORT_TEXT, return_tensors="pt")
    for feature_count, max_length in SHAPES:
        columns = bert.pad(make_features(feature_count, max_length), return_tensors="pt").data
        benchmark_on_device(
            f"BatchEncoding.to, {feature_count} x {max_length}",
            lambda columns=columns: transformers.BatchEncoding(dict(columns)).to("cuda"),
        )


def train_model(bert, dataset, batch_size):
    """Train a BERT of four layers, and return the loss and the seconds for one step."""
    transformers.set_seed(0)
    config = transformers.BertConfig(
        num_hidden_layers=4, hidden_size=256, intermediate_size=1024, num_attention_heads=4
    )
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = transformers.TrainingArguments(
            output_directory,
            per_device_train_batch_size=batch_size,
            max_steps=TRAINING_STEP_COUNT,
            full_determinism=True,
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        model = transformers.BertForSequenceClassification(config)
        collator = transformers.DataCollatorWithPadding(bert)
        trainer = transformers.Trainer(model, arguments, collator, dataset)
        trainer.remove_callback(transformers.PrinterCallback)
        output = trainer.train()
    return output.training_loss, output.metrics["train_runtime"] / TRAINING_STEP_COUNT


def benchmark_training(bert):
    for batch_size, max_length in SHAPES:
        label = f"Trainer step, {batch_size} x {max_length}"
        if not is_row_selected(label):
            continue
        features = make_features(batch_size * 10, max_length)
        dataset = [{**feature, "label": index % 2} for index, feature in enumerate(features)]
        losses, durations = set(), ([], [])
        for _ in range(TRAINING_RUN_COUNT):
            for configuration, samples in zip(CONFIGURATIONS, durations):
                with configuration():
                    loss, step_seconds = train_model(bert, dataset, batch_size)
                losses.add(loss)
                samples.append(step_seconds)
        assert len(losses) == 1, f"the patched and unpatched losses differ: {label}"
        print_timings(label, *map(statistics.median, durations))


def run_benchmarks():
    if not torch.cuda.is_available():
        print("The cuda group is skipped, because no CUDA device is available.")
        return
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    bert = load_tokenizer("bert")
    benchmark_collators(bert)
    benchmark_transfers(bert)
    benchmark_training(bert)  # This is last, because `full_determinism` slows later CUDA calls.
