"""Times slow (Python) tokenizers, which most tokenizers that ship as remote code are."""

import os

import sentencepiece
import transformers

from tests.support import download_tokenizer, is_version_in_range, load_slow_bert

from .inputs import SHORT_TEXT, make_texts
from .timing import run_benchmark

BATCH_OPTIONS = {"padding": True, "truncation": True, "max_length": 24, "return_tensors": "pt"}


class RemoteStyleTokenizer(transformers.PreTrainedTokenizer):
    """A SentencePiece class that overrides the methods which remote code usually overrides."""

    def __init__(self, vocab_file):
        self.sp_model = sentencepiece.SentencePieceProcessor(model_file=vocab_file)
        super().__init__(unk_token="<unk>", bos_token="<s>", eos_token="</s>", pad_token="</s>")
        self.add_special_tokens({"additional_special_tokens": ["<|im_start|>", "<|im_end|>"]})

    @property
    def vocab_size(self):
        return self.sp_model.get_piece_size()

    def get_vocab(self):
        vocabulary = {self.sp_model.id_to_piece(index): index for index in range(self.vocab_size)}
        return {**vocabulary, **self.added_tokens_encoder}

    def _tokenize(self, text):
        return self.sp_model.encode(text, out_type=str)

    def _convert_token_to_id(self, token):
        return self.sp_model.piece_to_id(token)

    def _convert_id_to_token(self, index):
        return self.sp_model.id_to_piece(index)

    def convert_tokens_to_string(self, tokens):
        pieces = (f" {token} " if token in self.all_special_tokens else token for token in tokens)
        return "".join(pieces).replace("▁", " ").strip()

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return [self.bos_token_id, *token_ids_0, *(token_ids_1 or ())]


def load_tokenizers():
    """Return each slow tokenizer by its label. 5.0 removed those of T5, XLM-R and GPT-2."""
    model_file = os.path.join(download_tokenizer("xlmr"), "sentencepiece.bpe.model")
    tokenizers = {"BERT": load_slow_bert(), "remote code": RemoteStyleTokenizer(model_file)}
    if is_version_in_range("5"):
        from transformers.tokenization_utils_sentencepiece import SentencePieceBackend

        special_tokens = {"unk_token": "<unk>", "eos_token": "</s>", "pad_token": "</s>"}
        tokenizers["SentencePiece"] = SentencePieceBackend(vocab_file=model_file, **special_tokens)
        return tokenizers
    tokenizers["XLM-R"] = transformers.XLMRobertaTokenizer(model_file)
    tokenizers["T5"] = transformers.T5Tokenizer(
        os.path.join(download_tokenizer("t5"), "spiece.model")
    )
    gpt2_files = (
        os.path.join(download_tokenizer("gpt2"), name) for name in ("vocab.json", "merges.txt")
    )
    tokenizers["GPT-2"] = transformers.GPT2Tokenizer(*gpt2_files, pad_token="<|endoftext|>")
    return tokenizers


def make_encoding_calls(tokenizer, page, sentences):
    chat = str(tokenizer.pad_token).join(sentences)
    words, input_ids = SHORT_TEXT.split(), tokenizer.encode(SHORT_TEXT, add_special_tokens=False)
    return {
        "5 words": lambda: tokenizer(SHORT_TEXT),
        "encode, 5 words": lambda: tokenizer.encode(SHORT_TEXT),
        "tokenize, 5 words": lambda: tokenizer.tokenize(SHORT_TEXT),
        "a pair": lambda: tokenizer(SHORT_TEXT, sentences[0]),
        "split into words": lambda: tokenizer(words, is_split_into_words=True),
        "5 words, to tensors": lambda: tokenizer(SHORT_TEXT, **BATCH_OPTIONS),
        "a page": lambda: tokenizer(page),
        "a page with special tokens": lambda: tokenizer(chat),
        "2 texts": lambda: tokenizer([SHORT_TEXT, SHORT_TEXT]),
        "20 texts, to tensors": lambda: tokenizer(sentences, **BATCH_OPTIONS),
        "prepare_for_model": lambda: tokenizer.prepare_for_model(input_ids),
    }


def make_decoding_calls(tokenizer, page, sentences):
    short_ids, page_ids = tokenizer.encode(SHORT_TEXT), tokenizer.encode(page)
    rows, tokens = (
        tokenizer(sentences, **BATCH_OPTIONS)["input_ids"],
        tokenizer.tokenize(SHORT_TEXT),
    )
    return {
        "decode, 1 id": lambda: tokenizer.decode(short_ids[1:2], skip_special_tokens=True),
        "decode, 5 words": lambda: tokenizer.decode(short_ids),
        "decode, 5 words, skipping": lambda: tokenizer.decode(short_ids, skip_special_tokens=True),
        "decode, a page": lambda: tokenizer.decode(page_ids),
        "decode, a page, skipping": lambda: tokenizer.decode(page_ids, skip_special_tokens=True),
        "batch_decode, 20 rows": lambda: tokenizer.batch_decode(rows, skip_special_tokens=True),
        "convert_tokens_to_ids": lambda: tokenizer.convert_tokens_to_ids(tokens),
        "convert_ids_to_tokens": lambda: tokenizer.convert_ids_to_tokens(short_ids, True),
        "pad_token_id": lambda: tokenizer.pad_token_id,
        "all_special_tokens": lambda: tokenizer.all_special_tokens,
    }


def run_benchmarks():
    tokenizers = load_tokenizers()
    (page,) = make_texts(tokenizers["BERT"], text_count=1, word_count=350)
    sentences = make_texts(tokenizers["BERT"], text_count=20, word_count=14)
    for name, tokenizer in tokenizers.items():
        for make_calls in make_encoding_calls, make_decoding_calls:
            for label, function in make_calls(tokenizer, page, sentences).items():
                run_benchmark(f"{name}: {label}", function)
