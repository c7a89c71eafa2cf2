"""Records what a training job does with a tokenizer. This module never imports the shim."""

import copy
import pickle
from collections.abc import Mapping

import transformers

from .reading import capture_result, encode_text
from .texts import PAIR

COPY_OPERATIONS = "copy", "deepcopy", "pickle", "save and load"
DECODING_OPERATIONS = "decode", "batch_decode", "batch_decode without special tokens"
SPACED_DECODING = "batch_decode with spaces_between_special_tokens"

_TEXTS = "Hello, World! It's 9:30.", "a newword <|tool|> café b"
_MESSAGES = [{"role": "user", "content": PAIR[0]}, {"role": "assistant", "content": PAIR[1]}]
_CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "<|tool|>{{ message.role }}: {{ message.content }}{{ eos_token }}{% endfor %}"
)


def convert_to_json(value):
    """Convert arrays to lists. `token_type_ids` is omitted, because 5.x has another default."""
    if isinstance(value, Mapping):
        keys = sorted(set(value) - {"token_type_ids"})
        return {key: convert_to_json(value[key]) for key in keys}
    if isinstance(value, (list, tuple)):
        return [convert_to_json(element) for element in value]
    return value.tolist() if hasattr(value, "tolist") else value


def encode_sample(tokenizer):
    """Return the ids of a text, of a text with added tokens and of a pair."""
    inputs = [_TEXTS[:1], _TEXTS[1:], PAIR]
    return [encode_text(tokenizer, *texts)["input_ids"] for texts in inputs]


def _list_padding_operations(tokenizer):
    def make_features():
        return [dict(encode_text(tokenizer, text)) for text in (_TEXTS[0], "a")]

    def collate(collator_name, has_labels=False, **options):
        features = make_features()
        if has_labels:
            features = [{**feature, "labels": list(feature["input_ids"])} for feature in features]
        return getattr(transformers, collator_name)(tokenizer, return_tensors="np", **options)(
            features
        )

    return {
        "pad": lambda: tokenizer.pad(make_features(), pad_to_multiple_of=8),
        "pad to max_length": lambda: encode_text(
            tokenizer, "a", padding="max_length", max_length=9
        ),
        "pad a batch": lambda: tokenizer(list(PAIR), padding=True, return_tensors="np"),
        "padding collator": lambda: collate("DataCollatorWithPadding"),
        "seq2seq collator": lambda: collate("DataCollatorForSeq2Seq", has_labels=True),
        "causal collator": lambda: collate("DataCollatorForLanguageModeling", mlm=False),
    }


def _list_encoding_operations(tokenizer):
    def get_special_tokens_mask():
        return encode_text(tokenizer, *PAIR, return_special_tokens_mask=True)["special_tokens_mask"]

    def get_token_type_ids():
        encoding = encode_text(tokenizer, *PAIR, return_token_type_ids=True)
        # The default method of 4.x omits the special tokens, so its result is no reference.
        assert len(encoding["token_type_ids"]) == len(encoding["input_ids"])
        return encoding["token_type_ids"]

    def apply_template(**options):
        return tokenizer.apply_chat_template(_MESSAGES, chat_template=_CHAT_TEMPLATE, **options)

    def add_tokens_to_copy():
        other = copy.deepcopy(tokenizer)
        other.add_tokens(["World", "café"])
        other.add_special_tokens({"pad_token": "<new_pad>"})
        return encode_sample(other), other.pad_token_id, len(other)

    return {
        "pair token_type_ids": get_token_type_ids,
        "pair special_tokens_mask": get_special_tokens_mask,
        "truncate a pair": lambda: encode_text(tokenizer, *PAIR, truncation=True, max_length=10),
        "encode": lambda: tokenizer.encode(_TEXTS[1]),
        "tokenize": lambda: tokenizer.convert_tokens_to_ids(tokenizer.tokenize(_TEXTS[1])),
        "chat text": lambda: apply_template(tokenize=False),
        "chat ids": lambda: apply_template(return_dict=False),
        "length": lambda: len(tokenizer),
        "special ids": lambda: sorted(set(tokenizer.all_special_ids)),
        "add tokens": add_tokens_to_copy,
    }


def _list_decoding_operations(tokenizer):
    def decode_rows(**options):
        rows = encode_sample(tokenizer)
        return tokenizer.batch_decode(rows, clean_up_tokenization_spaces=False, **options)

    return {
        "decode": lambda: tokenizer.decode(
            encode_sample(tokenizer)[1], clean_up_tokenization_spaces=False
        ),
        "batch_decode": decode_rows,
        SPACED_DECODING: lambda: decode_rows(spaces_between_special_tokens=True),
        "batch_decode without special tokens": lambda: decode_rows(skip_special_tokens=True),
    }


def observe_lifecycle(tokenizer, save_and_load):
    """Return the result of each operation. `save_and_load` returns `tokenizer`, loaded again."""
    operations = {
        "original": lambda: encode_sample(tokenizer),
        **_list_padding_operations(tokenizer),
        **_list_encoding_operations(tokenizer),
        **_list_decoding_operations(tokenizer),
        "copy": lambda: encode_sample(copy.copy(tokenizer)),
        "deepcopy": lambda: encode_sample(copy.deepcopy(tokenizer)),
        "pickle": lambda: encode_sample(pickle.loads(pickle.dumps(tokenizer))),
        "save and load": lambda: encode_sample(save_and_load()),
    }
    return {
        label: capture_result(lambda operation=operation: convert_to_json(operation()))
        for label, operation in operations.items()
    }
