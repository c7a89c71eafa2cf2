"""A small slow tokenizer, and subclasses of it that record the calls of their overrides."""

import inspect
import re

from transformers import PreTrainedTokenizer

VOCABULARY = ("<pad>", "<unk>", "<s>", "</s>", "a", "b", "c", "ab", "A", "<")
TOKEN_IDS = {token: token_id for token_id, token in enumerate(VOCABULARY)}
SPECIAL_TOKENS = {
    "pad_token": "<pad>",
    "unk_token": "<unk>",
    "bos_token": "<s>",
    "eos_token": "</s>",
}

METHOD_NAMES = (
    *("__call__", "_call_one", "encode", "encode_plus", "_encode_plus", "tokenize", "_tokenize"),
    *("prepare_for_tokenization", "convert_tokens_to_ids", "_convert_token_to_id_with_added_voc"),
    *("_convert_token_to_id", "_get_padding_truncation_strategies", "prepare_for_model"),
    *("num_special_tokens_to_add", "truncate_sequences", "build_inputs_with_special_tokens"),
    *("create_token_type_ids_from_sequences", "get_special_tokens_mask", "pad", "_pad"),
    *("_eventual_warn_about_too_long_sequence", "_switch_to_input_mode", "__getattr__"),
    *("decode", "_decode", "convert_ids_to_tokens", "_convert_id_to_token"),
    *("convert_tokens_to_string", "clean_up_tokenization"),
)
PROPERTY_NAMES = (
    *("all_special_tokens", "all_special_ids", "all_special_tokens_extended", "vocab_size"),
    *("special_tokens_map_extended", "pad_token_id", "eos_token_id"),
)


class WordTokenizer(PreTrainedTokenizer):
    """Splits at whitespace and at `<`. Like most remote code, it decodes special tokens itself."""

    def __init__(self, **kwargs):
        self.call_log = []
        super().__init__(**SPECIAL_TOKENS, **kwargs)
        self.sanitize_tokens()

    def sanitize_tokens(self):
        """Add the special tokens to the trie, which the constructor omits before 4.34."""
        self.add_tokens(list(SPECIAL_TOKENS.values()), special_tokens=True)

    @property
    def vocab_size(self):
        return len(VOCABULARY)

    def get_vocab(self):
        return {**TOKEN_IDS, **self.added_tokens_encoder}

    def _tokenize(self, text, **kwargs):
        return re.findall(r"<|[^\s<]+", text)

    def _convert_token_to_id(self, token):
        return TOKEN_IDS.get(token, 1)

    def _convert_id_to_token(self, index):
        return VOCABULARY[index] if index in range(len(VOCABULARY)) else "<unk>"

    def convert_tokens_to_string(self, tokens):
        return " ".join(
            f"[{token}]" if token in self.all_special_tokens else token for token in tokens
        )

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return [self.bos_token_id, *token_ids_0, self.eos_token_id, *(token_ids_1 or ())]


def _create_recording_method(name):
    def record_call(self, *args, **kwargs):
        self.__dict__["call_log"].append(repr((name, args, sorted(kwargs.items()))))
        return getattr(WordTokenizer, name)(self, *args, **kwargs)

    return record_call


def _create_recording_property(name):
    def record_read(self):
        self.call_log.append(name)
        descriptor = inspect.getattr_static(WordTokenizer, name, None)
        if descriptor is None:
            return WordTokenizer.__getattr__(self, name)
        return descriptor.__get__(self, type(self))

    return property(record_read)


def make_recording_class(overridden_names, class_name="RecordingTokenizer"):
    """Return a subclass whose overrides append their arguments to `call_log`."""
    members = {}
    for name in overridden_names:
        if name in PROPERTY_NAMES:
            members[name] = _create_recording_property(name)
        elif hasattr(WordTokenizer, name):
            members[name] = _create_recording_method(name)
    return type(class_name, (WordTokenizer,), members)
