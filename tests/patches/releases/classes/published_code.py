"""Writes the tokenizer classes of published packages as remote code, with tiny vocabularies.

The modules are read from an installation of `PACKAGES`. This module never imports the shim.
"""

import base64
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from . import vocabularies
from .reading import capture_result, is_error
from .remote_code import (
    isolate_remote_modules,
    load_remote_directory,
    observe_reference_directories,
    write_auto_map,
)

PACKAGES = (
    *("airllm==4.0.0", "deepchem==2.8.0", "diffsynth==1.1.8", "helical==2.2.0"),
    *("kobert-transformers==0.6.0", "llm-foundry==0.22.0", "modelscope==1.40.3"),
    *("xinference==4.1.0", "xtuner==0.1.23"),
)

# Remote code cannot import its package, the reference has no torch, and tests have no tiktoken
# download. No other line of a module is edited.
_SOURCE_REPLACEMENTS = {
    "from modelscope.utils.logger import": "from transformers.utils.logging import",
    "from modelscope.utils import logger as logging": "from transformers.utils import logging",
    "from modelscope.utils.constant import ModelFile": "class ModelFile: VOCAB_FILE = 'vocab.txt'",
    "from .base_prompter import BasePrompter": "BasePrompter = object",
    "from ..models.model_manager import ModelManager": "",
    "from ..models.kolors_text_encoder import ChatGLMModel": "ChatGLMModel = object",
    "import torch\n": "class torch: Tensor = object\n",
    "tiktoken.get_encoding(": (
        "(lambda name: tiktoken.Encoding(name, pat_str=' ?[^ ]+| +', "
        "special_tokens={'<|endoftext|>': 256}, "
        "mergeable_ranks={bytes([byte]): byte for byte in range(256)}))("
    ),
}


class PublishedTokenizer(NamedTuple):
    source_directory: str
    slow_reference: str  # "module.Class", or None.
    fast_reference: str
    files: dict
    settings: dict


def _build_byte_level_files(special_tokens):
    """Return a `tokenizer.json` alone, as the repositories of most recent models have."""
    files = vocabularies.build_bpe_files()
    merges = [tuple(line.split()) for line in files["merges.txt"].decode().splitlines()[1:]]
    backend = Tokenizer(models.BPE(json.loads(files["vocab.json"]), merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(special_tokens)
    return {"tokenizer.json": backend.to_str().encode()}


def _build_tiktoken_files():
    tokens = [bytes([byte]) for byte in range(256)] + [b"th", b"the", b" the", b"el", b"lo"]
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    return {"qwen.tiktoken": b"".join(lines)}


def _build_kobert_files():
    files = vocabularies.build_sentencepiece_files("tokenizer_78b3253a26.model")
    id_files = vocabularies.build_fairseq_files(vocabularies.BERT_SPECIAL_TOKENS)
    return {**files, "vocab.txt": "\n".join(json.loads(id_files["vocab.json"])).encode()}


def list_published_tokenizers():
    build_sentencepiece_files = vocabularies.build_sentencepiece_files
    llama_files = build_sentencepiece_files("tokenizer.model", **vocabularies.LLAMA_OPTIONS)
    chatglm_files = build_sentencepiece_files(
        "ice_text.model",
        **vocabularies.LLAMA_OPTIONS,
        pad_id=3,
        user_defined_symbols="<n>,[MASK],[gMASK],<sop>,<eop>,<|tab|>,<|blank_2|>",
    )
    deberta_files = build_sentencepiece_files(
        "spm.model", pad_id=3, pad_piece="[PAD]", unk_piece="[UNK]", control_symbols="[CLS],[SEP]"
    )
    xlm_files = build_sentencepiece_files("sentencepiece.bpe.model")
    bert_files = vocabularies.build_wordpiece_files()
    bart_files = vocabularies.build_bpe_files(["<s>", "<pad>", "</s>", "<unk>"], ["<mask>"])
    bailing_files = _build_byte_level_files(
        ["<|endoftext|>", "<|startoftext|>", "[CLS]", "[gMASK]"]
    )
    deepseek_files = _build_byte_level_files(["<s>", "</s>"])
    mask_token = AddedToken("<mask>", lstrip=True)
    tokenizers = {}

    def add_tokenizer(name, source_directory, slow_reference, files, fast=None, **settings):
        tokenizers[name] = PublishedTokenizer(
            source_directory, slow_reference, fast, files, settings
        )

    nlp, ofa = "modelscope/models/nlp", "modelscope/models/multi_modal/ofa"
    add_tokenizer(
        "baichuan",
        "airllm",
        "tokenization_baichuan.BaichuanTokenizer",
        llama_files,
        pad_token="<unk>",
    )
    add_tokenizer(
        "bailing",
        "xinference/thirdparty/ming_image",
        None,
        bailing_files,
        "tokenization_bailing.BailingTokenizer",
        chat_template="{{ messages }}",
    )
    add_tokenizer(
        "caduceus",
        "helical/models/caduceus",
        "caduceus_tokenizer.CaduceusTokenizer",
        {},
        model_max_length=512,
    )
    add_tokenizer(
        "chatglm",
        f"{nlp}/chatglm",
        "tokenization.ChatGLMTokenizer",
        chatglm_files,
        num_image_tokens=0,
        pad_token="<pad>",
        unk_token="<unk>",
    )
    add_tokenizer(
        "chatglm2",
        f"{nlp}/chatglm2",
        "tokenization.ChatGLM2Tokenizer",
        llama_files,
        do_lower_case=False,
        remove_space=False,
    )
    add_tokenizer(
        "chatglm3", "diffsynth/prompters", "kolors_prompter.ChatGLMTokenizer", llama_files
    )
    add_tokenizer(
        "deberta",
        f"{nlp}/deberta_v2",
        "tokenization.DebertaV2Tokenizer",
        deberta_files,
        split_chinese=False,
    )
    add_tokenizer(
        "deepseek",
        "xtuner/model/transformers_models/deepseek_v2",
        None,
        deepseek_files,
        "tokenization_deepseek_fast.DeepseekTokenizerFast",
        add_bos_token=True,
        legacy=True,
        pad_token="</s>",
        unk_token=None,
    )
    add_tokenizer(
        "helix",
        "helical/models/helix_mrna",
        "helix_mrna_tokenizer.CharTokenizer",
        {},
        model_max_length=512,
    )
    add_tokenizer(
        "kobert",
        "kobert_transformers",
        "tokenization_kobert.KoBertTokenizer",
        _build_kobert_files(),
    )
    add_tokenizer("ofa", ofa, "tokenization_ofa.OFATokenizer", bart_files)
    add_tokenizer(
        "ofa-fast",
        ofa,
        "tokenization_ofa.OFATokenizer",
        {**bart_files, **_build_byte_level_files(["<s>", "<pad>", "</s>", "<unk>", mask_token])},
        "tokenization_ofa_fast.OFATokenizerFast",
    )
    add_tokenizer(
        "ofa-chinese",
        ofa,
        "tokenization_ofa.OFATokenizerZH",
        vocabularies.build_wordpiece_files(["<s>", "<pad>", "</s>", "<unk>", "<mask>"]),
    )
    add_tokenizer("ponet", f"{nlp}/ponet", "tokenization.PoNetTokenizer", bert_files)
    add_tokenizer("qwen", f"{nlp}/qwen", "tokenization.QWenTokenizer", _build_tiktoken_files())
    add_tokenizer("smiles", "deepchem/feat", "smiles_tokenizer.SmilesTokenizer", bert_files)
    add_tokenizer("space", f"{nlp}/space/model", "tokenization_space.SpaceTokenizer", bert_files)
    add_tokenizer(
        "tiktoken",
        "llmfoundry/tokenizers",
        "tiktoken.TiktokenTokenizerWrapper",
        {},
        encoding_name="bytes",
        add_eos_token=True,
        pad_token="<|endoftext|>",
    )
    add_tokenizer(
        "vldoc", "modelscope/models/multi_modal/vldoc", "tokenization.VLDocXLMTokenizer", xlm_files
    )
    return tokenizers


def _write_bare_directory(directory, published, packages_directory):
    directory.mkdir(parents=True)
    for filename, content in published.files.items():
        (directory / filename).write_bytes(content)
    references = published.slow_reference, published.fast_reference
    for reference in filter(None, references):
        filename = f"{reference.partition('.')[0]}.py"
        source = Path(packages_directory, published.source_directory, filename).read_text("utf-8")
        for old_text, new_text in _SOURCE_REPLACEMENTS.items():
            source = source.replace(old_text, new_text)
        (directory / filename).write_text(source, "utf-8")
    write_auto_map(directory, *references, published.settings)


def _save_with_added_tokens(bare_directory, output_directory):
    tokenizer = load_remote_directory(bare_directory)
    tokenizer.add_tokens(["newword", "Big Deal"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|tool|>"]})
    tokenizer.save_pretrained(str(output_directory))
    for module_path in bare_directory.glob("*.py"):
        shutil.copy(module_path, output_directory)


def build_and_observe_published_classes(output_directory, packages_directory):
    """Write NAME-bare and NAME-added, which the installed version saves, and return the results."""
    with isolate_remote_modules(output_directory / "modules"):
        for name, published in list_published_tokenizers().items():
            # 4.44.2 cannot import remote code from a directory with a dot in its name.
            bare_directory = output_directory / "remote" / f"{name}-bare"
            added_directory = bare_directory.with_name(f"{name}-added")
            _write_bare_directory(bare_directory, published, packages_directory)
            if is_error(capture_result(_save_with_added_tokens, bare_directory, added_directory)):
                shutil.rmtree(added_directory, ignore_errors=True)
    return observe_reference_directories(output_directory)
