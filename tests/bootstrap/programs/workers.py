"""Prints, for each kind of worker, whether `pad([])` is fixed there.

The shim is imported inside `main`, so a worker that imports this file again does not import it.
"""

import json
import multiprocessing
import os
import sys


def is_fix_active(_=None):
    from transformers import BertTokenizerFast

    tokenizer = BertTokenizerFast.from_pretrained(sys.argv[1])
    try:
        return tokenizer.pad([])["input_ids"] == []
    except (IndexError, AttributeError):
        return False


def build_result_columns(_):
    return {"is_fix_active": is_fix_active(), "pid": os.getpid()}


def query_pool(start_method):
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        return pool.apply(is_fix_active)


def query_data_loader(start_method):
    from torch.utils.data import DataLoader

    loader = DataLoader(
        [0], num_workers=1, collate_fn=is_fix_active, multiprocessing_context=start_method
    )
    return next(iter(loader))


def query_datasets(start_method):
    import datasets
    import multiprocess

    multiprocess.set_start_method(start_method, force=True)
    (result,) = datasets.Dataset.from_dict({"index": [0]}).map(build_result_columns, num_proc=1)
    assert result["pid"] != os.getpid()
    return result["is_fix_active"]


def query_all_workers():
    return {
        "Pool, spawn": query_pool("spawn"),
        "DataLoader, fork": query_data_loader("fork"),
        "DataLoader, spawn": query_data_loader("spawn"),
        "DataLoader, forkserver": query_data_loader("forkserver"),
        "datasets, fork": query_datasets("fork"),
        "datasets, spawn": query_datasets("spawn"),
    }


def main():
    original_environment = dict(os.environ)
    import shim

    assert dict(os.environ) == original_environment
    enabled_results = query_all_workers()
    shim.only("rows")
    print(json.dumps([enabled_results, query_all_workers()]))


if __name__ == "__main__":
    main()
