"""Calls that switch the language or the infilling mode are thread-safe."""

import copy
import json
from functools import partial
from pathlib import Path

import sentencepiece
import transformers

from tests.support import download_tokenizer, patches_disabled, requires_version

from .helpers import TEXT, TRUNCATION_KWARGS, run_concurrently


@requires_version("4.22")
def test_fast_tokenizer_encodes_source_and_target_concurrently():
    mbart = transformers.MBartTokenizerFast.from_pretrained(
        download_tokenizer("xlmr"), src_lang="en_XX", tgt_lang="ro_RO"
    )
    encode_source, encode_target = partial(mbart, TEXT), partial(mbart, text_target=TEXT)
    assert encode_source() != encode_target()
    jobs = [encode_source, encode_target, partial(mbart.encode, TEXT, **TRUNCATION_KWARGS)]
    assert run_concurrently(jobs, 1000) == []


@requires_version("4.22")
def test_slow_tokenizer_encodes_source_and_target_concurrently(tmp_path):
    text = "tokenization internationally"
    model_paths = (
        str(Path(download_tokenizer("t5"), "spiece.model")),
        str(Path(download_tokenizer("xlmr"), "sentencepiece.bpe.model")),
    )
    tokens = ["</s>", "<unk>", "<pad>"]
    for path in model_paths:
        tokens += sentencepiece.SentencePieceProcessor(path).encode(text, out_type=str)
    vocabulary = {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    marian = transformers.MarianTokenizer(*model_paths, str(tmp_path / "vocab.json"))

    jobs = [partial(marian, text), partial(marian, text_target=text)]
    with patches_disabled():
        expected = [job() for job in jobs]
    assert [job() for job in jobs] == expected
    assert expected[0] != expected[1]
    assert run_concurrently(jobs, 3000) == []


@requires_version("4.34")
def test_infilling_is_thread_safe_and_restores_backend():
    def load_code_llama():
        directory = download_tokenizer("gpt2")
        return transformers.CodeLlamaTokenizerFast.from_pretrained(directory, unk_token="!")

    texts = "def f(<FILL_ME>): pass", "a b"
    tokenizer = load_code_llama()
    with patches_disabled():
        expected = [copy.deepcopy(tokenizer)(text) for text in texts]
    json_before = tokenizer.backend_tokenizer.to_str()

    jobs = [partial(tokenizer, text) for text in texts]
    assert [job() for job in jobs] == expected
    assert run_concurrently(jobs, 2000) == []
    # Old versions of tokenizers cannot assign None to the normalizer, and get an empty `Sequence`.
    json_after = tokenizer.backend_tokenizer.to_str()
    assert json_after.replace('{"type":"Sequence","normalizers":[]}', "null") == json_before
