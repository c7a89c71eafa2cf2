"""Subclasses of `PreTrainedTokenizer` that were written for 4.x. It never imports the shim.

Each class depends on one part of the base class's behaviour, as published remote code does.
"""

import json
import re
import string

from transformers import AddedToken, PreTrainedTokenizer

SPECIAL_TOKENS = "<pad>", "<unk>", "<s>", "</s>", "<mask>", "<eod>"
BYTE_TOKENS = tuple(map(chr, range(256)))
TEXTS = (
    "Hello World",
    "a NewWord, a newword and a Big Deal",
    "the <mask> is<mask> </s> <TOOL> <tool> <eod> <lang>",
    "ΟΔΟΣ İ café 日本",
    " ",
    "",
)
WORD_ROWS = ["Hello"], ["a", "b"], ["it", "NewWord", "."]
CHAT_TEMPLATE = "{% for message in messages %}{{ message.content }}{{ eos_token }}{% endfor %}"


class CharacterTokenizer(PreTrainedTokenizer):
    """It defines nothing that 5.x ignores."""

    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    tokens = (*SPECIAL_TOKENS, *string.printable, *"σςοδ")

    def __init__(self, pad_token="<pad>", unk_token="<unk>", eos_token="</s>", **kwargs):
        super().__init__(pad_token=pad_token, unk_token=unk_token, eos_token=eos_token, **kwargs)

    @property
    def vocab_size(self):
        return len(self.tokens)

    def get_vocab(self):
        vocabulary = {token: index for index, token in enumerate(self.tokens)}
        return {**vocabulary, **self.added_tokens_encoder}

    def _tokenize(self, text):
        return list(text)

    def _convert_token_to_id(self, token):
        return self.tokens.index(token) if token in self.tokens else 1

    def _convert_id_to_token(self, index):
        return self.tokens[index]

    def convert_tokens_to_string(self, tokens):
        return "".join(tokens)

    def save_vocabulary(self, save_directory, filename_prefix=None):
        return ()


class LowerCaseTokenizer(CharacterTokenizer):
    def __init__(self, do_lower_case=True, **kwargs):
        super().__init__(do_lower_case=do_lower_case, **kwargs)
        self.do_lower_case = do_lower_case


class PreparedLowerCaseTokenizer(LowerCaseTokenizer):
    """Its replacement finds nothing if the base class converts the text to lower case first."""

    def prepare_for_tokenization(self, text, is_split_into_words=False, **kwargs):
        return text.replace("Hello", "BYE"), kwargs


class LateLowerCaseTokenizer(CharacterTokenizer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.do_lower_case = True


class UnsetPropertyTokenizer(CharacterTokenizer):
    """Its property raises `AttributeError`, as BERT's did with `do_basic_tokenize=False`."""

    def __init__(self, do_lower_case=True, **kwargs):
        super().__init__(do_lower_case=do_lower_case, **kwargs)

    @property
    def do_lower_case(self):
        return self.basic_tokenizer.do_lower_case


class ByteTokenizer(CharacterTokenizer):
    tokens = (*SPECIAL_TOKENS, *BYTE_TOKENS)

    def _tokenize(self, text):
        return list(text.encode().decode("latin-1"))

    def convert_tokens_to_string(self, tokens):
        return "".join(tokens).encode("latin-1").decode(errors="replace")


class PrefixSpaceTokenizer(ByteTokenizer):
    def prepare_for_tokenization(self, text, is_split_into_words=False):
        return " " * is_split_into_words + text, {}


class MaskOptionsTokenizer(CharacterTokenizer):
    def __init__(self, mask_token="<mask>", **kwargs):
        mask_token = AddedToken(str(mask_token), lstrip=True, special=True)
        super().__init__(mask_token=mask_token, **kwargs)


class KeywordTokenizer(LowerCaseTokenizer):
    """It reads the keywords that 5.x renames."""

    def __init__(self, additional_special_tokens=None, boundary_token="_", **kwargs):
        self.boundary_token = boundary_token
        tokens = additional_special_tokens or ["<lang>"]
        self.language_count = len(tokens)
        super().__init__(additional_special_tokens=tokens, **kwargs)
        self.init_kwargs["boundary_token"] = boundary_token

    def _tokenize(self, text):
        return [*text.replace(" ", self.boundary_token), str(self.language_count)]


class ExtendedListTokenizer(LowerCaseTokenizer):
    def __init__(self, **kwargs):
        kwargs.setdefault("additional_special_tokens", [])
        if "<lang>" not in kwargs["additional_special_tokens"]:
            kwargs["additional_special_tokens"].append("<lang>")
        super().__init__(**kwargs)


class EarlyTokensTokenizer(CharacterTokenizer):
    def __init__(self, unk_token="<unk>", **kwargs):
        self.unk_token, self.bos_token, self.bos_token_id = str(unk_token), "<s>", 2
        super().__init__(unk_token=unk_token, **kwargs)

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return [self.bos_token_id, *token_ids_0, *(token_ids_1 or ())]


class TokenPropertyTokenizer(CharacterTokenizer):
    def __init__(self, eos_token=None, **kwargs):
        PreTrainedTokenizer.__init__(self, **{"pad_token": "<pad>", **kwargs})

    @property
    def eos_token(self):
        return "<eod>"


class MutatingTokenizer(CharacterTokenizer):
    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        token_ids_0 += [*(token_ids_1 or ()), self.eos_token_id]
        return token_ids_0


class PublicOverridesTokenizer(CharacterTokenizer):
    def encode_plus(self, text, text_pair=None, padding=False, **kwargs):
        text = text if kwargs.get("is_split_into_words") else f"{padding}:{text}"
        return super().encode_plus(text, text_pair, padding=padding, **kwargs)

    def batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
        batch = super().batch_encode_plus(batch_text_or_text_pairs, **kwargs)
        batch["suffix_ids"] = self.encode("!")
        return batch


class PrivateOverridesTokenizer(CharacterTokenizer):
    def _encode_plus(self, text, text_pair, stride, **kwargs):
        return super()._encode_plus(text[::-1], text_pair, stride=stride, **kwargs)

    def _batch_encode_plus(self, batch_text_or_text_pairs, stride, **kwargs):
        return super()._batch_encode_plus(batch_text_or_text_pairs[::-1], stride=stride, **kwargs)

    def _batch_prepare_for_model(self, batch_ids_pairs, **kwargs):
        pairs = [([2, *ids], pair_ids) for ids, pair_ids in batch_ids_pairs]
        return super()._batch_prepare_for_model(pairs, **kwargs)


class ModeTokenizer(LowerCaseTokenizer):
    def __call__(self, *args, **kwargs):
        self._switch_to_input_mode()
        return super().__call__(*args, **kwargs)


class FirstTokenTokenizer(CharacterTokenizer):
    """It reads the first token in `convert_tokens_to_string`, as copies of Llama's class do."""

    def convert_tokens_to_string(self, tokens):
        return "".join([tokens[0].lstrip("_"), *tokens[1:]])


class DecodeOverridesTokenizer(LowerCaseTokenizer):
    def decode(self, ids, skip_special_tokens=False, clean_up_tokenization_spaces=None, **kwargs):
        text = super().decode(ids, skip_special_tokens, clean_up_tokenization_spaces, **kwargs)
        return re.sub("[aeiou]", "*", text)

    def _decode(self, token_ids, clean_up_tokenization_spaces=True, **kwargs):
        return f"{clean_up_tokenization_spaces}:{super()._decode(token_ids, **kwargs)}"

    def convert_tokens_to_string(self, tokens):
        return ("|" if self._decode_use_source_tokenizer else "").join(tokens)


class PositionTokenizer(CharacterTokenizer):
    """Its `_pad` adds a column."""

    def _pad(self, encoded_inputs, max_length=None, **kwargs):
        padded = super()._pad(encoded_inputs, max_length, **kwargs)
        padded["position_ids"] = list(range(len(padded["input_ids"])))
        return padded


class BytesTokensTokenizer(CharacterTokenizer):
    """Its tokens are `bytes`, and it manages its special tokens, as classes for tiktoken do."""

    def __init__(self, **kwargs):
        self.special_tokens = {token: 256 + index for index, token in enumerate(SPECIAL_TOKENS)}
        super().__init__(**kwargs)

    def __len__(self):
        return 256 + len(self.special_tokens)

    def _add_tokens(self, new_tokens, special_tokens=False):
        return 0

    def tokenize(self, text, allowed_special="all", **kwargs):
        return [bytes([byte]) for byte in text.encode()]

    def convert_tokens_to_ids(self, tokens):
        if isinstance(tokens, (str, bytes)):
            return tokens[0] if isinstance(tokens, bytes) else self.special_tokens.get(tokens, 257)
        return [self.convert_tokens_to_ids(token) for token in tokens]

    def _decode(self, token_ids, skip_special_tokens=False, errors="replace", **kwargs):
        return bytes(token_id for token_id in token_ids if token_id < 256).decode(errors=errors)


CLASSES = {
    tokenizer_class.__name__: tokenizer_class
    for tokenizer_class in (
        CharacterTokenizer,
        LowerCaseTokenizer,
        PreparedLowerCaseTokenizer,
        LateLowerCaseTokenizer,
        UnsetPropertyTokenizer,
        ByteTokenizer,
        PrefixSpaceTokenizer,
        MaskOptionsTokenizer,
        KeywordTokenizer,
        ExtendedListTokenizer,
        EarlyTokensTokenizer,
        TokenPropertyTokenizer,
        MutatingTokenizer,
        PublicOverridesTokenizer,
        PrivateOverridesTokenizer,
        ModeTokenizer,
        FirstTokenTokenizer,
        DecodeOverridesTokenizer,
        PositionTokenizer,
        BytesTokensTokenizer,
    )
}


def create_tokenizer(class_name):
    kwargs = {"boundary_token": "~"} if class_name == "KeywordTokenizer" else {}
    tokenizer = CLASSES[class_name](chat_template=CHAT_TEMPLATE, **kwargs)
    tokenizer.add_tokens(["NewWord", AddedToken("Big Deal", normalized=False), "café", "日本"])
    special_tokens = [*tokenizer.additional_special_tokens, "<TOOL>"]
    tokenizer.add_special_tokens({"additional_special_tokens": special_tokens})
    return tokenizer


def observe_tokenizer(tokenizer):
    """Return the results of the calls that a training job makes, as JSON data."""
    rows = [tokenizer.encode(text) for text in TEXTS]
    padded_batch = tokenizer(list(TEXTS), padding=True, truncation=True, max_length=8)
    messages = [{"role": "user", "content": TEXTS[1]}]
    results = {
        "encode": rows,
        "call": [dict(tokenizer(text)) for text in TEXTS],
        "pair": dict(tokenizer(*TEXTS[:2], padding="max_length", max_length=60)),
        "batch": dict(padded_batch),
        "batch of pairs": dict(tokenizer(list(TEXTS[:2]), list(TEXTS[2:4]), padding=True)),
        "encode_plus": dict(tokenizer.encode_plus(TEXTS[1])),
        "batch_encode_plus": dict(tokenizer.batch_encode_plus(list(TEXTS), padding=True)),
        "target": dict(tokenizer(TEXTS[0], text_target=TEXTS[1])),
        "words": dict(tokenizer(WORD_ROWS[2], is_split_into_words=True)),
        "split special tokens": tokenizer.encode(TEXTS[2], split_special_tokens=True),
        "pad": dict(tokenizer.pad([{"input_ids": row} for row in rows])),
        "chat": tokenizer.apply_chat_template(messages, return_dict=False),
        "batch_decode": tokenizer.batch_decode([rows[0], rows[0][:2]], skip_special_tokens=True),
        "source": tokenizer.decode(rows[0], use_source_tokenizer=False),
        "empty": [tokenizer.decode([]), tokenizer.decode([0, 0], skip_special_tokens=True)],
        "eos id": tokenizer.eos_token_id,
        "special ids": sorted(tokenizer.all_special_ids),
        "length": len(tokenizer),
    }
    return json.loads(json.dumps(results))


def observe_loaded_tokenizer(tokenizer):
    """Add the calls that follow 4.x for every class, if the tokenizer is loaded from its files."""
    rows = [tokenizer.encode(text) for text in TEXTS]
    decoded_texts = [
        tokenizer.batch_decode(rows, skips_tokens, spaces_between_special_tokens=has_spaces)
        for skips_tokens in (False, True)
        for has_spaces in (False, True)
    ]
    return {
        **observe_tokenizer(tokenizer),
        "word rows": dict(tokenizer(list(WORD_ROWS), is_split_into_words=True)),
        "word pairs": dict(tokenizer(WORD_ROWS, WORD_ROWS[::-1], is_split_into_words=True)),
        "spaces": decoded_texts,
        "source": tokenizer.decode(rows[0], use_source_tokenizer=True),
    }


def collect_results(output_directory):
    """Save a tokenizer of each class, and return its results before and after loading it."""
    results = {}
    for class_name, tokenizer_class in CLASSES.items():
        tokenizer = create_tokenizer(class_name)
        tokenizer.save_pretrained(output_directory / class_name)
        loaded_tokenizer = tokenizer_class.from_pretrained(output_directory / class_name)
        results[class_name] = {
            "constructed": observe_tokenizer(tokenizer),
            "loaded": observe_loaded_tokenizer(loaded_tokenizer),
            "added token": tokenizer.decode(tokenizer.encode("a café 日本 b")),
        }
    return results


def observe_saved_files(output_directory, serialized_files):
    """Return the results of the tokenizers whose files are in a JSON object, by class name."""
    results = {}
    for class_name, files in json.loads(serialized_files).items():
        directory = output_directory / class_name
        directory.mkdir()
        for filename, text in files.items():
            (directory / filename).write_text(text, encoding="utf-8")
        tokenizer = CLASSES[class_name].from_pretrained(directory)
        results[class_name] = observe_loaded_tokenizer(tokenizer)
    return results
