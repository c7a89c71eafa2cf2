"""Builds directories for `fast_subclasses` and records results. It never imports the shim."""

import json
import shutil
from pathlib import Path

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from . import fast_subclasses
from .classes import vocabularies

TEXT = "Hello world, it's  <marker>2027 <tool>ꙮ"
_BYTE_LEVEL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>"}

# The name of the class, the name of the directory, and the keywords for `from_pretrained`.
LOADS = {
    "converter": ("PieceTokenizerFast", "pieces", {}),
    "converter-keyword": ("PieceTokenizerFast", "pieces", {"add_bos_token": False}),
    "file-precedence": ("PieceTokenizerFast", "pieces-and-file", {}),
    "from-slow": ("PieceTokenizerFast", "pieces-and-file", {"from_slow": True}),
    "from-slow-in-constructor": ("ReconvertedTokenizerFast", "pieces-and-file", {}),
    "inherited-constructor": ("InheritedTokenizerFast", "pieces", {}),
    "model-base-class": ("ConvertedLlamaTokenizerFast", "pieces", {}),
    "plain-flags": ("FlagTokenizerFast", "marker", {}),
    "prefix-space": ("FlagTokenizerFast", "bytes", {"add_prefix_space": True}),
    "token-arguments": ("MarkerTokenizerFast", "marker", {}),
    "token-keywords": ("MarkerTokenizerFast", "marker", {"additional_special_tokens": ["2027"]}),
    "token-arguments-of-model-class": ("MarkerGPT2TokenizerFast", "marker", {}),
    "inherited-id-offset": ("ExtendedXLMRobertaTokenizer", "fairseq", {}),
    "positional-path": ("PositionalBertTokenizer", "wordpiece", {}),
}
OVERRIDE_CLASS_NAMES = (
    "ReversingTokenizerFast",
    "SuffixTokenizerFast",
    "PublicOverrideTokenizerFast",
    "OwnCallTokenizerFast",
)
_TOKEN_ENTRY = {"content": "<tool>", "lstrip": True, "normalized": False, "special": False}
# The `tokenizer_config.json`, the `config.json` and the `special_tokens_map.json` of each case.
AUTO_LOADS = {
    "modernbert": ({"tokenizer_class": "BertJapaneseTokenizer"}, {"model_type": "modernbert"}, {}),
    "mistral": ({"tokenizer_class": "BertJapaneseTokenizer"}, {"model_type": "mistral"}, {}),
    "fast-class": ({"tokenizer_class": "BertTokenizer"}, {"model_type": "modernbert"}, {}),
    "model-config": ({}, {"model_type": "modernbert", "tokenizer_class": "BertTokenizer"}, {}),
    "slow-class-with-file": (
        {"tokenizer_class": "BertJapaneseTokenizer", "subword_tokenizer_type": "character"},
        {"model_type": "modernbert"},
        {},
    ),
    "dict-fast": (
        {"tokenizer_class": "BertTokenizer"},
        {},
        {"additional_special_tokens": [_TOKEN_ENTRY, "<marker>"]},
    ),
    "dict-slow": (
        {"tokenizer_class": "BertJapaneseTokenizer"},
        {},
        {"additional_special_tokens": [_TOKEN_ENTRY, "<marker>"]},
    ),
    "two-lists": (
        {"tokenizer_class": "BertTokenizer", "additional_special_tokens": ["<marker>"]},
        {},
        {"additional_special_tokens": ["<tool>"]},
    ),
    "bpe-camembert": ({"tokenizer_class": "CamembertTokenizer"}, {}, {}),
}


def _write_directory(directory, files, **json_files):
    directory.mkdir()
    for name, content in files.items():
        (directory / name).write_bytes(content)
    for name, content in json_files.items():
        (directory / f"{name}.json").write_text(json.dumps(content))


def _build_byte_level_file():
    files = vocabularies.build_bpe_files(("<s>", "</s>"))
    merges = [tuple(line.split()) for line in files["merges.txt"].decode().splitlines()[1:]]
    backend = Tokenizer(models.BPE(json.loads(files["vocab.json"]), merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 0))
    return {"tokenizer.json": backend.to_str().encode()}


def _build_directories(parent):
    piece_files = vocabularies.build_sentencepiece_files(
        "tokenizer.model", **vocabularies.LLAMA_OPTIONS
    )
    piece_files["remote_code.py"] = Path(fast_subclasses.__file__).read_bytes()
    piece_config = {
        "add_bos_token": True,
        "added_tokens_decoder": {"800": {"content": "<tool>", "special": True}},
        "additional_special_tokens": ["<tool>"],
        "auto_map": {
            "AutoTokenizer": ["remote_code.PieceTokenizer", "remote_code.PieceTokenizerFast"]
        },
        "tokenizer_class": "PieceTokenizer",
    }
    byte_level_file, wordpiece_files = (
        _build_byte_level_file(),
        vocabularies.build_wordpiece_files(),
    )
    _write_directory(parent / "pieces", piece_files, tokenizer_config=piece_config)
    both_config = {"add_bos_token": True, "pad_token": "</s>"}
    both_files = {**piece_files, **byte_level_file}
    _write_directory(parent / "pieces-and-file", both_files, tokenizer_config=both_config)
    byte_level_config = {
        **_BYTE_LEVEL_TOKENS,
        "additional_special_tokens": ["<tool>"],
        "extra_special_tokens": {},
        "marker_token": "<marker>",
    }
    _write_directory(parent / "marker", byte_level_file, tokenizer_config=byte_level_config)
    _write_directory(parent / "bytes", byte_level_file, tokenizer_config=_BYTE_LEVEL_TOKENS)
    fairseq_files = vocabularies.build_sentencepiece_files("sentencepiece.bpe.model")
    _write_directory(parent / "fairseq", fairseq_files, tokenizer_config={})
    _write_directory(parent / "wordpiece", wordpiece_files, tokenizer_config={})

    for name, (tokenizer_config, config, token_map) in AUTO_LOADS.items():
        _write_directory(
            parent / name,
            byte_level_file if name == "bpe-camembert" else wordpiece_files,
            tokenizer_config=tokenizer_config,
            config=config,
            special_tokens_map=token_map,
        )
    shutil.copy(parent / "bytes" / "tokenizer.json", parent / "slow-class-with-file")


def load_subclass(parent, class_name, directory_name, kwargs):
    tokenizer_class = getattr(fast_subclasses, class_name)
    return tokenizer_class.from_pretrained(str(parent / directory_name), **kwargs)


def load_remote_code(parent, **kwargs):
    directory = str(parent / "pieces")
    return transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=True, **kwargs)


def observe_ids(tokenizer, text=TEXT):
    return {
        "single": tokenizer(text)["input_ids"],
        "pair": tokenizer("A cat", "The dog")["input_ids"],
        "batch": tokenizer([text, "a"], padding=True, truncation=True, max_length=9)["input_ids"],
        "special_ids": sorted(tokenizer.all_special_ids),
        "size": len(tokenizer),
    }


def observe_load(tokenizer, class_name):
    """Omit the decoded text and repeated spaces for a subclass of a slow class of 4.x."""
    if not class_name.endswith("Fast"):
        return observe_ids(tokenizer, "Hello world, it is here")
    token_ids = tokenizer.encode(TEXT)
    texts = [tokenizer.decode(token_ids, skip_special_tokens=skips) for skips in (False, True)]
    return {**observe_ids(tokenizer), "decoded": texts}


def observe_calls(tokenizer):
    """Return the result of each public encoding method."""
    options = {"padding": "max_length", "max_length": 12, "return_special_tokens_mask": True}
    overflow_options = {"truncation": True, "max_length": 5, "return_overflowing_tokens": True}
    results = {
        **observe_ids(tokenizer),
        "pairs": tokenizer(["a", "b"], ["c", "d"])["input_ids"],
        "options": tokenizer("a b", **options).data,
        "overflow": tokenizer("Hello world again", **overflow_options).data,
        "array": tokenizer("a b", return_tensors="np")["input_ids"].tolist(),
        "target": tokenizer(text_target="a b")["input_ids"],
        "word_ids": tokenizer("a b").word_ids(),
        "encode": tokenizer.encode("a b", "c", False),
        "tokenize": tokenizer.tokenize("a b"),
        "encode_plus": tokenizer.encode_plus("a b")["input_ids"],
        "batch_encode_plus": tokenizer.batch_encode_plus(["a b", ("c", "d")])["input_ids"],
        "chat": tokenizer.apply_chat_template(
            [{"role": "user", "content": "hi"}],
            chat_template="{{ messages[0].content }}",
            return_dict=False,
        ),
    }
    for name in "options", "overflow":  # `token_type_ids` depend on the model's config.
        results[name].pop("token_type_ids", None)
    return results


def observe_token_lookups(tokenizer):
    tokens = "[MASK]", "[UNK]", "the", "##s", "not a token"
    return {
        "ids": list(map(tokenizer._convert_token_to_id, tokens)),
        "tokens": list(map(tokenizer._convert_id_to_token, range(0, 700, 50))),
    }


def collect_results(parent):
    """Build the directories in `parent`, and return the results of this version, by group."""
    _build_directories(parent)
    load_auto = transformers.AutoTokenizer.from_pretrained
    vocabulary_path = str(parent / "pieces" / "tokenizer.model")
    return {
        "loads": {
            name: observe_load(load_subclass(parent, *load), load[0])
            for name, load in LOADS.items()
        },
        "constructor": observe_ids(fast_subclasses.PieceTokenizerFast(vocabulary_path)),
        "remote": observe_ids(load_remote_code(parent)),
        "remote-slow": observe_ids(load_remote_code(parent, use_fast=False)),
        "overrides": {
            name: observe_calls(load_subclass(parent, name, "bytes", {}))
            for name in OVERRIDE_CLASS_NAMES
        },
        "auto": {name: observe_ids(load_auto(str(parent / name))) for name in AUTO_LOADS},
        "lookups": observe_token_lookups(
            transformers.BertTokenizer.from_pretrained(str(parent / "wordpiece"))
        ),
    }
