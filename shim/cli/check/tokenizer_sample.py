"""The sample texts and calls with which `check --tokenizer` exercises a tokenizer.

Run as a program, this module is the job of `check --tokenizer NAME --record` and `--verify`.
Existing records contain these texts, so changing one makes them fail to verify.
"""

from __future__ import annotations

import logging
import sys
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Callable, Mapping, Sequence, Tuple, TypeVar

from shim.core.introspection import MODEL_MODULES, is_upstream_class

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, BatchEncoding, TokenIds, Tokenizer

Texts = Tuple[str, ...]  # One text, or a pair of texts.
Result = TypeVar("Result")

_TEXTS = (
    "a b",
    "Hello, World! It's 9:30.",
    "x =  1",
    "1234567 + 89 = 1234656",
    "m² naïve ﬁn Ｗide",  # noqa: RUF001
    "def f(x):\n    return x  # 100\n\n",
    "日本語のテキスト",
    "Привет, мир!",
    "مرحبا",
    "🤗",
    "tab\tand\r\nbreak",
    " leading",
    "trailing ",
    "    indented",
    "",
    "long " * 600,
)
_TEXT_PAIRS = ("a cat", "a dog"), ("What is it? ", " It is 2.")
# Each special or added token is placed between spaces, inside a word, and at the start of a text.
_TOKEN_TEMPLATES = ("a {} b", "a{}b", "{}go on")
# Some models have thousands of added tokens, so only this many of the first and last are used.
_MAX_ADDED_TOKENS = 12
_BOUNDING_BOX = [1, 2, 3, 4]


def load_tokenizer(name: str, trust_remote_code: bool) -> Tokenizer:
    auto_tokenizer = import_module("transformers").AutoTokenizer
    return auto_tokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)


def is_slow_remote_code(tokenizer: Tokenizer) -> bool:
    """Exclude subclasses of a model's class, which can be slow on 4.x and fast on 5.x."""
    has_model_class = any(is_upstream_class(cls, MODEL_MODULES) for cls in type(tokenizer).__mro__)
    return not (tokenizer.is_fast or has_model_class or is_upstream_class(type(tokenizer)))


def build_sample_texts(tokenizer: Tokenizer) -> list[Texts]:
    added_vocabulary = tokenizer.get_added_vocab()
    added_tokens = sorted(added_vocabulary, key=added_vocabulary.get)
    tokens = {token for token in tokenizer.special_tokens_map.values() if isinstance(token, str)}
    tokens.update(added_tokens[:_MAX_ADDED_TOKENS], added_tokens[-_MAX_ADDED_TOKENS:])
    # CodeLlama treats `<FILL_ME>`, and before 5.0 also a pair of texts, as an infilling request.
    tokens.discard("<FILL_ME>")
    text_pairs = () if hasattr(tokenizer, "set_infilling_processor") else _TEXT_PAIRS
    texts_with_tokens = [
        template.format(token) for token in sorted(tokens) for template in _TOKEN_TEMPLATES
    ]
    return [*zip(_TEXTS), *text_pairs, *zip(texts_with_tokens)]


def collect_outputs(tokenizer: Tokenizer, texts: Texts) -> dict[str, object]:
    """Return the ids, type ids, offsets and decoded text. A failed step gives its error message."""
    encoding = get_result_or_error(lambda: _encode_with_token_type_ids(tokenizer, texts))
    if isinstance(encoding, str):
        return {"ids": encoding}
    input_ids = encoding["input_ids"]
    outputs = {"ids": input_ids, "type ids": encoding.get("token_type_ids")}
    if tokenizer.is_fast:
        outputs["offsets"] = get_result_or_error(lambda: _compute_offsets(tokenizer, texts))
    decoded_text = get_result_or_error(lambda: _decode_without_cleanup(tokenizer, input_ids))
    return {**outputs, "decoded text": decoded_text}


def _has_token_type_ids(tokenizer: Tokenizer) -> bool:
    """The method that slow remote code inherits on 4.x omits the special tokens, unlike on 5.x."""
    remote_classes = (cls for cls in type(tokenizer).__mro__ if not is_upstream_class(cls))
    has_override = any(
        "create_token_type_ids_from_sequences" in vars(cls) for cls in remote_classes
    )
    return has_override or not is_slow_remote_code(tokenizer)


# `shim.recording.format_1` identifies the next three calls by the names of their functions.
def _encode_with_token_type_ids(tokenizer: Tokenizer, texts: Texts) -> BatchEncoding:
    options = {"padding": False, "return_token_type_ids": _has_token_type_ids(tokenizer)}
    if hasattr(tokenizer, "pad_token_box"):  # The LayoutLM family requires words with boxes.
        words = texts[-1].split()
        boxes = [_BOUNDING_BOX] * len(words)
        return tokenizer(*texts[:-1], words, boxes=boxes, **options)
    return tokenizer(*texts, **options)


def _compute_offsets(tokenizer: Tokenizer, texts: Texts) -> object:
    return tokenizer(*texts, padding=False, return_offsets_mapping=True)["offset_mapping"]


def _decode_without_cleanup(tokenizer: Tokenizer, input_ids: TokenIds) -> object:
    # Both options have other defaults on 5.x. Only slow remote code accepts the second one there.
    options = {"spaces_between_special_tokens": True} if is_slow_remote_code(tokenizer) else {}
    return tokenizer.decode(input_ids, clean_up_tokenization_spaces=False, **options)


def collect_backend_outputs(backend: Backend, texts: Texts) -> dict[str, object]:
    backend.no_truncation()
    backend.no_padding()
    encoding = get_result_or_error(lambda: backend.encode(*texts))
    if isinstance(encoding, str):
        return {"ids": encoding}
    decoded_text = get_result_or_error(
        lambda: backend.decode(encoding.ids, skip_special_tokens=False)
    )
    return {
        "ids": encoding.ids,
        "type ids": encoding.type_ids,
        "offsets": encoding.offsets,
        "decoded text": decoded_text,
    }


def get_result_or_error(function: Callable[[], Result]) -> Result | str:
    """Return the result of `function`, or the type and message of the exception that it raises."""
    try:
        return function()
    except Exception as error:  # For example, a word is unknown and there is no `unk_token`.
        return f"{type(error).__name__}: {error}"


def find_common_error(outputs: Sequence[Mapping[str, object]]) -> str | None:
    """Return the first error if encoding raised for every text, so that nothing is comparable."""
    errors = [output["ids"] for output in outputs if isinstance(output["ids"], str)]
    return str(errors[0]) if len(errors) == len(outputs) else None


def main(name: str, *options: str) -> None:
    logging.disable()
    warnings.filterwarnings("ignore", module="(?!shim)")
    tokenizer = get_result_or_error(lambda: load_tokenizer(name, "--trust-remote-code" in options))
    if isinstance(tokenizer, str):
        sys.exit(f"cannot load {name}: {tokenizer}")
    outputs = [collect_outputs(tokenizer, texts) for texts in build_sample_texts(tokenizer)]
    error = find_common_error(outputs)
    if error:
        sys.exit(f"{name} cannot encode any sample text: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
