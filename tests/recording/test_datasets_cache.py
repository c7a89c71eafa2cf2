"""A warm `datasets` cache neither hides calls nor is modified."""

import pytest

import shim
from tests.recording.support import format_counts

datasets = pytest.importorskip("datasets")

TEXTS = ["a b c d", "b"]


def encode_row(row, tokenizer):
    return tokenizer(row["text"], truncation=True, max_length=4)


def has_long_text(row, tokenizer):
    return len(encode_row(row, tokenizer)["input_ids"]) > 3


def generate_rows(tokenizer):
    for text in TEXTS:
        yield dict(encode_row({"text": text}, tokenizer))


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def dataset(cache_directory):
    datasets.Dataset.from_dict({"text": TEXTS}).save_to_disk(str(cache_directory))
    return datasets.load_from_disk(str(cache_directory))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "variant",
    [
        "map",
        "cache_file_name",
        "filter",
        "from_generator",
        pytest.param("num_proc", marks=pytest.mark.slow),
    ],
)
def test_warm_cache_is_bypassed_and_unchanged(
    variant, tiny_bert, dataset, cache_directory, verifier
):
    # The fixed fingerprint hits the cache even after the tokenizer has changed.
    options = {
        "fn_kwargs": {"tokenizer": tiny_bert},
        "new_fingerprint": "a",
        "load_from_cache_file": True,
    }
    cache_file = str(cache_directory / "encoded.arrow")
    transform_dataset = {
        "map": lambda: dataset.map(encode_row, **options),
        "cache_file_name": lambda: dataset.map(encode_row, cache_file_name=cache_file, **options),
        "num_proc": lambda: dataset.map(encode_row, num_proc=2, **options),
        "filter": lambda: dataset.filter(has_long_text, **options),
        "from_generator": lambda: datasets.Dataset.from_generator(
            generate_rows, cache_dir=str(cache_directory), gen_kwargs={"tokenizer": tiny_bert}
        ),
    }[variant]

    def transform_with_left_truncation():
        tiny_bert.truncation_side = "left"
        transform_dataset()

    transform_dataset()
    cached_files = read_files(cache_directory)
    summary = verifier.compare_jobs(transform_dataset, transform_with_left_truncation)
    assert format_counts(agreed=1, differed=1) in summary
    assert read_files(cache_directory) == cached_files


def test_dataset_and_cache_work_after_the_block(tiny_bert, dataset, cache_directory, record_path):
    options = {"fn_kwargs": {"tokenizer": tiny_bert}}
    with shim.record(record_path):
        on_disk = dataset.map(encode_row, **options)
        in_memory = dataset.map(encode_row, keep_in_memory=True, **options)
    assert not in_memory.cache_files
    assert on_disk.shuffle(seed=0).sort("text")[1]["input_ids"] == [2, 6, 3]
    assert (
        dataset.map(encode_row, **options)
        .cache_files[0]["filename"]
        .startswith(str(cache_directory))
    )
