"""Frequently reported errors that no patch fixes, because the program or its data causes them."""

from __future__ import annotations

from typing import NamedTuple

from shim.core.patch import ErrorPattern


class KnownError(NamedTuple):
    patterns: tuple[ErrorPattern, ...]
    cause: str
    remedies: tuple[str, ...]


KNOWN_ERRORS = (
    KnownError(
        patterns=(ErrorPattern("Couldn't instantiate the backend tokenizer"),),
        cause="the directory or repository has no tokenizer.json, and no convertible file.",
        remedies=(
            "Check that it has tokenizer.json, or the vocabulary files of its tokenizer class. "
            "If a checkpoint or an adapter has none, load the tokenizer from the base model.",
            "If it has only a SentencePiece model, run `pip install sentencepiece protobuf` and "
            "restart the interpreter.",
        ),
    ),
    KnownError(
        patterns=(ErrorPattern("Unable to create tensor"),),
        cause="a column of the batch has rows of different lengths, or non-numeric values.",
        remedies=(
            "For `input_ids`, pass `padding=True`, or use `DataCollatorWithPadding`.",
            "For `labels`, use `DataCollatorForSeq2Seq` or `DataCollatorForTokenClassification`, "
            "which pad them. Convert string labels to integers.",
            "For a column of text, remove it: `dataset.map(..., remove_columns=[...])`.",
        ),
    ),
    KnownError(
        patterns=(ErrorPattern("Asking to pad but the tokenizer does not have a padding token"),),
        cause="the tokenizer defines no `pad_token`, like those of GPT-2 and Llama.",
        remedies=(
            "Set `tokenizer.pad_token = tokenizer.eos_token`. `DataCollatorForLanguageModeling` "
            "then excludes the EOS token from the loss too.",
            'To avoid that, call `tokenizer.add_special_tokens({"pad_token": "<pad>"})` and '
            "`model.resize_token_embeddings(len(tokenizer))`.",
        ),
    ),
    KnownError(
        patterns=(
            ErrorPattern("TypeError: TextEncodeInput must be"),
            ErrorPattern("ValueError: text input must ... type `str` (single example)"),
        ),
        cause="a text is not a valid string. Empty cells of a CSV file become None or NaN.",
        remedies=(
            "List the invalid values: `[text for text in texts if not isinstance(text, str)]`. "
            "Remove or replace them.",
            'A lone surrogate also fails. Use `text.encode(errors="replace").decode()`.',
        ),
    ),
    KnownError(
        patterns=(
            # `BatchEncoding.__getattr__` raises an AttributeError with no message from this error.
            ErrorPattern("self.data[item]...KeyError: 'shape'"),
            ErrorPattern("self.data[item]...KeyError: 'size'"),
            ErrorPattern("inputs_tensor.shape...raise AttributeError"),
            ErrorPattern("RuntimeError: Could not infer dtype of tokenizers.Encoding"),
            ErrorPattern("TypeError: must be Tensor, not BatchEncoding"),
            ErrorPattern("TypeError: unsupported operand type(s) for +: 'BatchEncoding'"),
            ErrorPattern('TypeError: can only concatenate list (not "BatchEncoding") to list'),
        ),
        cause="a `BatchEncoding` was used in place of its `input_ids`. `tokenizer(...)` "
        "returns one, and from transformers 5.0 so does `apply_chat_template`.",
        remedies=(
            'Unpack it, as in `model.generate(**inputs)`, or use `inputs["input_ids"]`.',
            "To get only the ids, pass `return_dict=False` to `apply_chat_template`.",
        ),
    ),
    KnownError(
        patterns=(ErrorPattern("tokenizer.chat_template is not set"),),
        cause="the tokenizer has no chat template. Most base models have none.",
        remedies=("Load the model's instruction-tuned variant, or pass `chat_template=`.",),
    ),
    KnownError(
        patterns=(
            ErrorPattern(
                "You should supply an encoding...but you provided",
                exclude_regex=r"you provided \[\]",
            ),
        ),
        cause="the rows that reached the collator have no `input_ids`.",
        remedies=("Tokenize the dataset first, and use the dataset that `dataset.map` returns.",),
    ),
    KnownError(
        patterns=(
            ErrorPattern("Sequence to truncate too short to respect the provided max_length"),
        ),
        cause='with `truncation="only_first"` or `"only_second"`, the other text is too long.',
        remedies=(
            'Increase `max_length`, shorten that text, or use `truncation="longest_first"`.',
        ),
    ),
    KnownError(
        patterns=(ErrorPattern("tf is not a valid TensorType"),),
        cause="transformers 5.0 removed TensorFlow support.",
        remedies=('Pass `return_tensors="np"`, and convert the arrays to TensorFlow tensors.',),
    ),
    KnownError(
        patterns=(ErrorPattern("has no attribute 'all_tied_weights_keys'"),),
        cause="the model's constructor does not call `post_init`, which 5.x requires.",
        remedies=("Add `self.post_init()` at the end of the `__init__` of that model class.",),
    ),
    KnownError(
        patterns=(
            ErrorPattern(
                "AttributeError: 'list' object has no attribute 'keys'",
                raised_in=("get_expanded_tied_weights_keys", "_get_tied_weight_keys"),
            ),
        ),
        cause="the model's `_tied_weights_keys` is a list, and 5.x requires a dictionary.",
        remedies=('Map each tied weight to its source: `{"lm_head.weight": "embed.weight"}`.',),
    ),
    KnownError(
        patterns=tuple(
            ErrorPattern(message.format(task))
            for message in ("Unknown task {}...available tasks", "The task {}...has been removed")
            for task in ("summarization", "text2text-generation", "translation")
        ),
        cause="transformers 5.0 removed the pipelines for encoder-decoder models.",
        remedies=("Load the model with `AutoModelForSeq2SeqLM`, and call its `generate` method.",),
    ),
)
