"""Records the behaviour of tokenizers as JSON data, on any version. It never imports the shim.

`collect_v4_results` and `collect_v5_results` run on the reference versions.
"""

import json
from pathlib import Path

import transformers

HUB_MODELS = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "dslim/bert-base-NER",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "intfloat/e5-small-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "facebook/bart-large-cnn",
    "openai/whisper-tiny",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
_TOKENIZER_FILE_PATTERNS = [
    "tokenizer*",
    "config.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "*_tokens*.json",
    "*proc*.json",
]

TEXTS = [
    "a b",
    "Hello World, don't stop .",
    "In 2027, 1234567 + 89 = m²",
    "naïve Café ﬁn",
    "x=1;y=22",
    "日本語のテキスト",
    "Привет, мир!",
    "emoji 🤗 ok",
]
# SentencePiece models keep the whitespace handling of 5.x, so they are not compared on these.
WHITESPACE_TEXTS = [
    "x =  1",
    "def f(x):\n    return x  # 100\n\n",
    " lead",
    "trail ",
    "a\tb",
    "",
    "   ",
]
CHAT_TEMPLATE = "{% for m in messages %}<{{ m['role'] }}>{{ m['content'] }}{% endfor %}"

# The classes, besides `AutoTokenizer`, and the keyword arguments with which a model is loaded.
_CLASS_NAMES = {
    "FacebookAI/roberta-base": "RobertaTokenizerFast",
    "facebook/bart-large-cnn": "BartTokenizerFast",
    "google-bert/bert-base-cased": "BertTokenizerFast",
}
_LOAD_KWARGS = {
    "openai-community/gpt2": [{"add_prefix_space": True}, {"pad_token": "<new>"}],
    "HuggingFaceTB/SmolLM2-135M-Instruct": [{"add_prefix_space": False}],
    "answerdotai/ModernBERT-base": [{"add_prefix_space": True}],
    "FacebookAI/roberta-base": [{"add_prefix_space": True}, {"trim_offsets": False}],
    "google-bert/bert-base-uncased": [{"do_lower_case": False}, {"add_bos_token": False}],
    "google-bert/bert-base-cased": [
        {"do_lower_case": True, "strip_accents": False, "tokenize_chinese_chars": False},
        {"additional_special_tokens": ["Hello World"]},
    ],
    "llama": [{"add_eos_token": True}, {"add_bos_token": False}],
    "byte-level-llama": [{"add_eos_token": True}, {"legacy": True}],
    "digits": [{"additional_special_tokens": ["234"]}],
    "lowercase": [{"add_prefix_space": True}],
}
_CUSTOM_TOKENIZERS_SAVED_BY_V5 = "generic", "regex", "llama", "llama-without-bos"

_SPECIAL_TOKENS = {
    "unk_token": "<unk>",
    "bos_token": "<s>",
    "eos_token": "</s>",
    "pad_token": "<pad>",
    "mask_token": "<mask>",
}


def _define_custom_tokenizers():
    """Return the class prefix, model type, components and config entries of each tokenizer."""
    from tokenizers import Regex, decoders, normalizers, pre_tokenizers, processors

    add_bos = {
        "post_processor": processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    }
    byte_level = {
        "pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=False),
        "decoder": decoders.ByteLevel(),
    }
    split_digits = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(True), byte_level["pre_tokenizer"]]
    )
    split_by_regex = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r"\d{1,3}|\s+|\w+"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    lowercase = {**byte_level, "normalizer": normalizers.Lowercase()}
    metaspace = {
        "normalizer": normalizers.BertNormalizer(),
        "pre_tokenizer": pre_tokenizers.Metaspace(),
        "decoder": decoders.Metaspace(),
    }
    legacy_llama = {
        "normalizer": normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        ),
        "decoder": decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", 1)]
        ),
        **add_bos,
    }
    word_level = {"pre_tokenizer": pre_tokenizers.Whitespace(), "normalizer": normalizers.NFKC()}
    cls_and_sep = {"cls_token": "<s>", "sep_token": "</s>"}
    return {
        "digits": ("GPT2", "BPE", {**byte_level, "pre_tokenizer": split_digits}, {}),
        "regex": ("Qwen2", "BPE", {**byte_level, "pre_tokenizer": split_by_regex}, {}),
        "lowercase": ("Roberta", "BPE", lowercase, cls_and_sep),
        "byte-level-llama": ("Llama", "BPE", byte_level, {"add_bos_token": True}),
        "llama": ("Llama", "BPE", legacy_llama, {}),
        "llama-without-bos": ("Llama", "BPE", legacy_llama, {"add_bos_token": False}),
        "unigram-bert": ("Bert", "Unigram", metaspace, cls_and_sep),
        "bpe-xlmr": ("XLMRoberta", "BPE", {**byte_level, **add_bos}, cls_and_sep),
        "words-gpt2": ("GPT2", "WordLevel", word_level, {}),
        "other-template": ("DistilBert", "WordPiece", {**word_level, **add_bos}, cls_and_sep),
        "generic": ("PreTrained", "BPE", {**byte_level, **add_bos}, cls_and_sep),
        "stale": ("Bert", "WordPiece", word_level, {**cls_and_sep, "tokenizer_file": None}),
    }


def _train_backend(model_type, components):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    model_options, trainer_options = {"unk_token": "<unk>"}, {}
    if model_type == "Unigram":  # Its trainer, not its constructor, takes the unknown token.
        model_options, trainer_options = trainer_options, model_options
    if isinstance(components.get("decoder"), decoders.ByteLevel):
        trainer_options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    backend = Tokenizer(getattr(models, model_type)(**model_options))
    for name, component in components.items():
        setattr(backend, name, component)
    trainer_class = getattr(trainers, f"{model_type}Trainer".replace("BPE", "Bpe"))
    special_tokens = list(_SPECIAL_TOKENS.values())
    trainer = trainer_class(
        vocab_size=400, special_tokens=special_tokens, show_progress=False, **trainer_options
    )
    backend.train_from_iterator((TEXTS + WHITESPACE_TEXTS) * 3, trainer)
    return backend


def build_custom_tokenizers(parent_directory):
    """Save tokenizers that differ from their classes. Yield each name, directory and class name."""
    for name, definition in _define_custom_tokenizers().items():
        class_prefix, model_type, components, config_entries = definition
        backend, class_name = _train_backend(model_type, components), f"{class_prefix}TokenizerFast"
        if not name.startswith("llama"):
            backend.add_tokens(["stop", "only in the file"])
        directory = Path(parent_directory, name)
        directory.mkdir()
        backend.save(str(directory / "tokenizer.json"))
        config = {**_SPECIAL_TOKENS, **config_entries, "tokenizer_class": class_name}
        config.update(
            added_tokens_decoder={}, clean_up_tokenization_spaces=False, padding_side="left"
        )
        (directory / "tokenizer_config.json").write_text(json.dumps(config))
        (directory / "config.json").write_text("{}")
        if name == "stale":
            tokens = [*_SPECIAL_TOKENS.values(), "b", "a", "hello"]
            (directory / "vocab.txt").write_text("\n".join(tokens))
        yield name, directory, class_name


def download_hub_models():
    from huggingface_hub import snapshot_download

    return {
        name: snapshot_download(name, allow_patterns=_TOKENIZER_FILE_PATTERNS)
        for name in HUB_MODELS
    }


def observe_encodings(tokenizer, includes_whitespace=None):
    """Return the ids, token type ids, offsets and decoded text of each input."""
    if includes_whitespace is None:
        includes_whitespace = "▁" not in "".join(tokenizer.tokenize("a b"))
    special_token = str(tokenizer.unk_token or tokenizer.eos_token)
    if includes_whitespace:
        texts = [*TEXTS, *WHITESPACE_TEXTS, f"a{special_token} b", "only in the file stop"]
    else:
        texts = [*TEXTS, special_token]
    results = {}
    for inputs in [*zip(texts), ("a cat", "a dog")]:
        encoding = tokenizer(*inputs, return_offsets_mapping=True, return_token_type_ids=True)
        token_ids, type_ids = encoding["input_ids"], encoding["token_type_ids"]
        offsets = list(map(list, encoding["offset_mapping"])) if includes_whitespace else None
        decoded_text = tokenizer.decode(token_ids, clean_up_tokenization_spaces=False)
        results[" | ".join(inputs)] = [token_ids, type_ids, offsets, decoded_text]
    return results


def observe_saved_state(tokenizer):
    """Return the behaviour that a save must preserve."""
    messages = [{"role": "user", "content": "hi"}]
    return {
        "encodings": observe_encodings(tokenizer, includes_whitespace=True),
        "special_tokens": sorted(tokenizer.all_special_tokens),
        "chat": tokenizer.apply_chat_template(messages, tokenize=False),
        "decoded": tokenizer.decode(tokenizer.encode("a . b", add_special_tokens=False)),
    }


def collect_v4_results(output_directory):
    """Return the directory, class name, keyword arguments and encodings of each load, by label."""
    hub_directories = download_hub_models()
    loads = [(name, directory, "AutoTokenizer") for name, directory in hub_directories.items()]
    loads += [
        (name, hub_directories[name], class_name) for name, class_name in _CLASS_NAMES.items()
    ]
    for name, directory, class_name in build_custom_tokenizers(output_directory):
        loads += [(name, directory.name, "AutoTokenizer"), (name, directory.name, class_name)]
    results = {}
    for name, directory, class_name in loads:
        for kwargs in [{}, *_LOAD_KWARGS.get(name, ())]:
            tokenizer_class = getattr(transformers, class_name)
            tokenizer = tokenizer_class.from_pretrained(str(output_directory / directory), **kwargs)
            label = " ".join(
                [name, class_name, *(f"{key}={value}" for key, value in kwargs.items())]
            )
            results[label] = [str(directory), class_name, kwargs, observe_encodings(tokenizer)]
    return results


def collect_v5_results(output_directory):
    """Save each tokenizer with a chat template and a new special token, and return its state."""
    (output_directory / "sources").mkdir()
    sources = download_hub_models()
    for name, directory, _ in build_custom_tokenizers(output_directory / "sources"):
        if name in _CUSTOM_TOKENIZERS_SAVED_BY_V5:
            sources[name] = directory
    results = {}
    for name, source_directory in sources.items():
        tokenizer = transformers.AutoTokenizer.from_pretrained(source_directory)
        tokenizer.add_special_tokens({"extra_special_tokens": ["<tool>"]}, False)
        tokenizer.chat_template = CHAT_TEMPLATE
        directory = output_directory / name.rpartition("/")[2]
        tokenizer.save_pretrained(directory)
        (directory / "config.json").write_text("{}")
        results[directory.name] = observe_saved_state(tokenizer)
    return results
