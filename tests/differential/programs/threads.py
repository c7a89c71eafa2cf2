"""Programs that use threads, process pools and `os.fork`."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import transformers
from tokenizers import decoders, pre_tokenizers
from torch.utils.data import DataLoader

from ._common import (
    TEXT,
    TRUNCATION_KWARGS,
    BertTokenizerFast,
    load_bert,
    make_features,
    print_outcome,
)


class _PlusSignDecoder:
    def decode_chain(self, tokens):
        return ["+".join(tokens)]

    def decode(self, tokens):
        return "+".join(tokens)


def decode_with_custom_decoder_while_encoding():
    tokenizer, ids = load_bert(), list(range(2000, 2500))
    tokenizer.backend_tokenizer.decoder = decoders.Decoder.custom(_PlusSignDecoder())
    tokenizer(TEXT, **TRUNCATION_KWARGS)
    jobs = lambda: str(tokenizer(TEXT, **TRUNCATION_KWARGS)), lambda: tokenizer.decode(ids)[:20]
    with ThreadPoolExecutor(2) as executor:
        print(*executor.map(lambda job: {job() for _ in range(200)}, jobs))


def use_backend_in_thread_pool():
    class ParallelTokenizer(BertTokenizerFast):
        def encode_texts(self, texts):
            with ThreadPoolExecutor(2) as executor:
                return [encoding.ids for encoding in executor.map(self._tokenizer.encode, texts)]

    tokenizer = load_bert(ParallelTokenizer)
    print_outcome(tokenizer, TEXT)
    print_outcome(tokenizer.encode_texts, [TEXT, "a"] * 4)


def encode_with_equal_settings_in_many_threads():
    tokenizer = load_bert()
    tokenizer(TEXT, **TRUNCATION_KWARGS)
    with ThreadPoolExecutor(256) as executor:
        print(set(executor.map(lambda _: str(tokenizer(TEXT, **TRUNCATION_KWARGS)), range(5000))))


def fork_while_thread_defines_subclasses():
    tokenizer, stop_event = load_bert(), threading.Event()

    def define_subclasses():
        while not stop_event.is_set():
            type("ThreadTokenizer", (BertTokenizerFast,), {})

    thread = threading.Thread(target=define_subclasses)
    thread.start()
    for _ in range(10):
        if (child_pid := os.fork()) == 0:
            type("ChildTokenizer", (BertTokenizerFast,), {})
            os._exit(len(tokenizer(TEXT, **TRUNCATION_KWARGS)["input_ids"]))
        print(os.WEXITSTATUS(os.waitpid(child_pid, 0)[1]))
    stop_event.set()


def wait_for_other_thread_in_override():
    class BlockingTokenizer(BertTokenizerFast):
        def _convert_encoding(self, *args, **kwargs):
            if threading.current_thread() is threading.main_thread():
                with ThreadPoolExecutor(1) as executor:
                    print(executor.submit(self.encode, "a b").result())
            return super()._convert_encoding(*args, **kwargs)

    print_outcome(load_bert(BlockingTokenizer), TEXT, **TRUNCATION_KWARGS)


def call_tokenizer_from_custom_component():
    class ReentrantPreTokenizer:
        is_nested = False

        def pre_tokenize(self, text):
            if not self.is_nested:
                self.is_nested = True
                print(tokenizer.tokenize("inner"))

    tokenizer = load_bert()
    pre_tokenizer = pre_tokenizers.PreTokenizer.custom(ReentrantPreTokenizer())
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizer
    print_outcome(tokenizer, "outer")


def collate_in_data_loader_workers():
    # With this, only the fork server imports torch, and not each worker.
    multiprocessing.set_forkserver_preload(["transformers.data.data_collator", "torch"])
    collator = transformers.DataCollatorForLanguageModeling(load_bert(), mlm_probability=0.5)
    transformers.set_seed(0)
    for batch in DataLoader(make_features() * 4, batch_size=4, num_workers=2, collate_fn=collator):
        print(dict(batch))


def send_bound_methods_to_process_pool():
    tokenizer = load_bert()
    tokenizer(TEXT, **TRUNCATION_KWARGS)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map(tokenizer.encode, [TEXT, "a"]), pool.apply(tokenizer.pad, [make_features()]))
