"""A job with shuffled batches, workers, threads and random masking. It never imports the shim.

`recorded_format_1.record` identifies the two tokenizer calls by this file's name and by the text
of their lines, so those must not change.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import transformers
from torch.utils.data import DataLoader

TEXTS = [f"the cat sat on mat {index} " * (index % 4 + 1) for index in range(12)]


class TextDataset:
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def __len__(self):
        return len(TEXTS)

    def __getitem__(self, index):
        return self.tokenizer(TEXTS[index], truncation=True, max_length=16)


def run_job(tokenizer, start_method=None):
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)
    options = {"num_workers": 1, "multiprocessing_context": start_method} if start_method else {}
    batches = list(DataLoader(TextDataset(tokenizer), shuffle=True, collate_fn=collator, **options))
    with ThreadPoolExecutor(4) as pool:
        print(len(batches), sum(pool.map(lambda text: len(tokenizer.encode(text)), TEXTS)))


if __name__ == "__main__":
    run_job(transformers.AutoTokenizer.from_pretrained(sys.argv[1]))
