"""Code written for 4.x: pickles, subclasses and constructors. It never imports the shim."""

import json
import pickle
import shutil
from pathlib import Path

import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from .random_calls import REAL_CLASS_PREFIXES, REAL_TOKENIZERS_DIRECTORY, load_tokenizer

LAST_WITH_OLD_KEYWORDS = "4.44.2"  # The newest tested version that has `pad_to_max_length`.

_VOCABULARY_FILES = {
    "bert": {"vocab_file": "vocab.txt"},
    "roberta": {"vocab_file": "vocab.json", "merges_file": "merges.txt"},
    "t5": {"vocab_file": "spiece.model"},
    "xlmr": {"vocab_file": "sentencepiece.bpe.model"},
}
_REMOTE_CODE = """
import transformers

class RemoteTokenizer(transformers.PreTrainedTokenizerFast):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
"""


def observe_tokenizer(tokenizer):
    ids = tokenizer(["Hello world", "a"], padding=tokenizer.pad_token is not None)["input_ids"]
    return {
        "ids": ids,
        "target": tokenizer(text_target="a b")["input_ids"],
        "special": sorted(tokenizer.all_special_ids),
        "named": [tokenizer.pad_token_id, tokenizer.eos_token_id, tokenizer.mask_token],
        "additional": sorted(map(str, tokenizer.additional_special_tokens)),
        "decoded": tokenizer.batch_decode(ids, skip_special_tokens=True),
    }


def _build_llama_tokenizer(has_prepend_normalizer, **kwargs):
    """Build a tokenizer that marks spaces as the files of Llama 2, or of later Mistral, do."""
    tokens = "<unk>", "<s>", "</s>", "▁", "a", "b", "H", "▁a", "▁H"
    vocabulary = {token: token_id for token_id, token in enumerate(tokens)}
    backend = Tokenizer(models.BPE(vocabulary, [("▁", "a"), ("▁", "H")], unk_token="<unk>"))
    if has_prepend_normalizer:
        backend.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Metaspace()
    return transformers.LlamaTokenizerFast(tokenizer_object=backend, **kwargs)


def write_pickles(output_directory):
    """Pickle several fast tokenizers and a slow one, and return what each fast one gives."""
    directory = REAL_TOKENIZERS_DIRECTORY
    tokenizers = {
        name: load_tokenizer(directory / name, f"{REAL_CLASS_PREFIXES[name]}TokenizerFast")
        for name in ("bert", "roberta", "gpt2", "t5")
    }
    tokenizers["generic"] = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(directory / "bert" / "tokenizer.json"), pad_token="[PAD]"
    )
    tokenizers["mbart"] = load_tokenizer(directory / "t5", "MBartTokenizerFast", tgt_lang="ro_RO")
    tokenizers["llama"] = _build_llama_tokenizer(has_prepend_normalizer=True, legacy=True)
    tokenizers["mistral"] = _build_llama_tokenizer(has_prepend_normalizer=False, legacy=False)
    tokenizers["bert"].add_special_tokens({"additional_special_tokens": ["<a>"]})
    results = {name: observe_tokenizer(tokenizer) for name, tokenizer in tokenizers.items()}
    tokenizers["slow"] = load_tokenizer(directory / "bert", "BertTokenizer")
    for name, tokenizer in tokenizers.items():
        (output_directory / name).write_bytes(pickle.dumps(tokenizer))
    return results


def define_subclasses():
    """Return each style of subclass, with the name of the directory that it loads."""

    class ForwardsArguments(transformers.PreTrainedTokenizerFast):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)

    class DeclaresFiles(transformers.PreTrainedTokenizerFast):
        def __init__(self, vocab_file=None, merges_file=None, tokenizer_file=None, **kwargs):
            super().__init__(vocab_file, merges_file, tokenizer_file=tokenizer_file, **kwargs)

    class BuildsBackend(transformers.PreTrainedTokenizerFast):
        def __init__(self, tokenizer_file=None, **kwargs):
            backend = Tokenizer.from_file(tokenizer_file)
            backend.normalizer = normalizers.Lowercase()
            super().__init__(tokenizer_object=backend, **kwargs)

    class ReplacesNormalizer(transformers.GPT2TokenizerFast):
        def __init__(self, vocab_file=None, merges_file=None, tokenizer_file=None, **kwargs):
            super().__init__(vocab_file, merges_file, tokenizer_file=tokenizer_file, **kwargs)
            self._tokenizer.normalizer = normalizers.Lowercase()

    class ForcesPrefixSpace(transformers.RobertaTokenizerFast):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **{**kwargs, "add_prefix_space": True})

    class InheritsConstructor(transformers.LlamaTokenizerFast):
        pass

    class DeclaresFlags(transformers.LlamaTokenizerFast):
        def __init__(self, vocab_file=None, add_bos_token=True, add_eos_token=True, **kwargs):
            super().__init__(
                vocab_file, add_bos_token=add_bos_token, add_eos_token=add_eos_token, **kwargs
            )

    return (
        (ForwardsArguments, "digits"),
        (DeclaresFiles, "digits"),
        (BuildsBackend, "digits"),
        (ReplacesNormalizer, "digits"),
        (ForcesPrefixSpace, "lowercase"),
        (InheritsConstructor, "byte-level-llama"),
        (InheritsConstructor, "llama-without-bos"),
        (DeclaresFlags, "llama-without-bos"),
    )


def encode_with_subclasses(output_directory, source_parent):
    """Return the ids from each subclass, and from one that is loaded as remote code."""
    results = {}
    for subclass, name in define_subclasses():
        tokenizer = subclass.from_pretrained(str(Path(source_parent, name)))
        results[f"{subclass.__name__} {name}"] = tokenizer.encode("Hello World in 2027", "x")
    directory = Path(shutil.copytree(Path(source_parent, "digits"), output_directory / "remote"))
    (directory / "remote_code.py").write_text(_REMOTE_CODE)
    auto_map = {"AutoTokenizer": [None, "remote_code.RemoteTokenizer"]}
    config = {"tokenizer_class": "RemoteTokenizer", "auto_map": auto_map}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer = transformers.AutoTokenizer.from_pretrained(str(directory), trust_remote_code=True)
    return {**results, "remote": tokenizer.encode("Hello World in 2027")}


def encode_with_constructors(output_directory):
    """Return the ids from tokenizers that receive their files by keyword, and by position."""
    results = {}
    for name, file_names in _VOCABULARY_FILES.items():
        tokenizer_class = getattr(transformers, f"{REAL_CLASS_PREFIXES[name]}Tokenizer")
        paths = {
            parameter: str(REAL_TOKENIZERS_DIRECTORY / name / file_name)
            for parameter, file_name in file_names.items()
        }
        tokenizers = tokenizer_class(**paths), tokenizer_class(*paths.values())
        results[name] = [tokenizer.encode("Paris is here", "Or not") for tokenizer in tokenizers]
    return results
