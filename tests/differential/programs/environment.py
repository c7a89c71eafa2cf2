"""Programs that mock or inspect modules, function signatures, devices and the file system."""

import inspect
import sys
import tempfile
from unittest import mock

import numpy as np
import torch
import transformers

from ._common import TEXT, load_bert, make_features, print_outcome


def mock_and_clear_sys_modules():
    tokenizer = load_bert()
    collator = transformers.DataCollatorWithPadding(tokenizer)
    operations = {
        "encode": lambda: tokenizer(TEXT),
        "collate": lambda: collator(make_features()),
        "pad": lambda: tokenizer.pad(make_features()),
    }
    for operation in operations.values():
        operation()
    module_names = [name for name in sys.modules if name.split(".")[0] == "transformers"]
    with mock.patch.dict(sys.modules, dict.fromkeys(module_names, mock.MagicMock())):
        print_outcome(operations["encode"])
        print_outcome(operations["pad"])
    for name in module_names:
        del sys.modules[name]
    for operation in operations.values():
        print_outcome(operation)


def inspect_parameter_names():
    tokenizer = load_bert()
    for function in tokenizer.pad, tokenizer.__call__, type(tokenizer).__init__, tokenizer.encode:
        print(inspect.getfullargspec(function)[:5])


def collate_without_torch_numpy_support():
    def raise_error(*_):
        raise RuntimeError("Numpy is not available")

    transformers.set_seed(0)
    collator = transformers.DataCollatorForLanguageModeling(load_bert(), mlm_probability=0.5)
    with mock.patch("torch.Tensor.numpy", raise_error), mock.patch("torch.from_numpy", raise_error):
        print_outcome(collator, make_features())


def collate_arrays_on_meta_device():
    features = [{"input_ids": np.arange(3)}] * 2
    print_outcome(
        lambda: transformers.default_data_collator(features)["input_ids"].resize_(99).shape
    )
    with torch.device("meta"):
        print(transformers.default_data_collator(features)["input_ids"].device)


def load_without_temporary_directory():
    tempfile.tempdir = "/no/such/directory"
    print_outcome(load_bert(), TEXT)


def load_with_full_disk():
    original_open = open

    def open_read_only(path, mode="r", *args, **kwargs):
        if "w" in mode:
            raise OSError(28, "No space left on device")
        return original_open(path, mode, *args, **kwargs)

    with mock.patch("builtins.open", open_read_only):
        print_outcome(load_bert(), TEXT)
