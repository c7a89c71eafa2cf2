"""A job that does not import the shim, and fails on unpatched transformers 4.55 to 4.57."""

import os
import sys

import torch
from tensordict import TensorDict
from transformers import AutoTokenizer, DataCollatorWithPadding

features = [
    TensorDict({"input_ids": torch.tensor(token_ids)}, batch_size=[])
    for token_ids in ([9, 8, 7], [6, 5])
]
batch = DataCollatorWithPadding(AutoTokenizer.from_pretrained(sys.argv[1]))(features)
sys.stdout.write(f"{os.environ.get('RANK', '')}{batch['input_ids'].tolist()}\n")
