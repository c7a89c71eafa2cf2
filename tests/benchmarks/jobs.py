"""Times end-to-end tasks: a `DataLoader` epoch, `Dataset.map` and `from_pretrained`."""

from functools import partial

import datasets
import transformers
from huggingface_hub import snapshot_download
from torch.utils.data import DataLoader

from tests.support import download_tokenizer, load_tokenizer

from .inputs import make_collator_cases, make_texts
from .timing import run_benchmark

SMOLLM_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def benchmark_epochs(bert):
    for name, case in make_collator_cases(bert).items():
        dataset = datasets.Dataset.from_list(case.make_features(512, 512))
        loader = DataLoader(dataset, batch_size=64, collate_fn=case.collator)
        run_benchmark(f"epoch of 8 x 64 x 512, {name} collator", partial(list, loader))


def benchmark_map(bert):
    dataset = datasets.Dataset.from_dict({"text": make_texts(bert, text_count=5000, word_count=12)})

    def tokenize_dataset():
        # A fixed `new_fingerprint` keeps the hashing of the tokenizer out of the measurement.
        return dataset.map(lambda row: bert(row["text"], truncation=True), new_fingerprint="a")

    run_benchmark("map over 5,000 single texts", tokenize_dataset, lambda tokenized: tokenized[:])


def benchmark_loading():
    directories = {name: download_tokenizer(name) for name in ("bert", "gpt2", "t5", "xlmr")}
    directories["SmolLM2"] = snapshot_download(
        SMOLLM_REPOSITORY, allow_patterns=["tokenizer*", "config.json"]
    )
    for name, directory in directories.items():
        run_benchmark(
            f"from_pretrained, {name}",
            # Look up `from_pretrained` on each call, because disabling the patches replaces it.
            lambda directory=directory: transformers.AutoTokenizer.from_pretrained(directory),
            lambda tokenizer: tokenizer.encode("a b"),
        )


def run_benchmarks():
    datasets.disable_progress_bars()
    bert = load_tokenizer("bert")
    benchmark_epochs(bert)
    benchmark_map(bert)
    benchmark_loading()
