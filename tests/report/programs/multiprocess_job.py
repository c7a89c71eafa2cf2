"""Needs empty-batch 14 times: in this process, in each kind of worker, and in a subprocess."""

import multiprocessing
import subprocess
import sys

from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])


def pad_empty_batch(_=None):
    tokenizer.pad([])  # The report names this line.
    return {}


if __name__ == "__main__":
    pad_empty_batch()
    if sys.argv[2:] != ["child"]:
        import datasets
        from torch.utils.data import DataLoader

        tokenizer("a secret text", truncation=True, max_length=4)
        loader_options = {"num_workers": 2, "multiprocessing_context": "fork"}
        list(DataLoader(range(4), collate_fn=pad_empty_batch, **loader_options))
        datasets.Dataset.from_dict({"index": range(5)}).map(pad_empty_batch, num_proc=2)
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # `__exit__` kills the worker.
            pool.map(pad_empty_batch, range(3))
        subprocess.run([sys.executable, *sys.argv, "child"], check=True)
        raise RuntimeError("raised by the job")
