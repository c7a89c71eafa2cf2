"""Lists the recorded functions, and splits a call's arguments into inputs and options.

Calls of one operation are compared with each other, so that a migration can replace
`encode_plus(text)` with `tokenizer(text)`.
"""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

# A call's name is that of its method, except for these. A collator's call has its class name.
TOKENIZER_CALL = "tokenizer"
LOAD = "from_pretrained"
DEFAULT_COLLATOR = "default_data_collator"
TEXT_GENERATION = "TextGenerationPipeline"


class Operation(NamedTuple):
    name: str
    # The leading parameters, which hold the data. All other parameters are options.
    input_parameters: tuple[str, ...]


_TEXT_PARAMETERS = ("text", "text_pair")
_ID_PARAMETERS = ("token_ids_0", "token_ids_1")
_COLLATION = Operation("pad", ("features",))
_TOKENIZER_OPERATIONS = {
    TOKENIZER_CALL: Operation(
        "encode_plus", (*_TEXT_PARAMETERS, "text_target", "text_pair_target")
    ),
    "encode_plus": Operation("encode_plus", _TEXT_PARAMETERS),
    "batch_encode_plus": Operation("encode_plus", ("batch_text_or_text_pairs",)),
    "prepare_seq2seq_batch": Operation("encode_plus", ("src_texts", "tgt_texts")),
    "encode": Operation("encode", _TEXT_PARAMETERS),
    "tokenize": Operation("tokenize", ("text",)),
    "apply_chat_template": Operation("apply_chat_template", ("conversation",)),
    "pad": Operation("pad", ("encoded_inputs",)),
    "decode": Operation("decode", ("token_ids",)),
    "batch_decode": Operation("decode", ("sequences",)),
    "convert_tokens_to_ids": Operation("convert_tokens_to_ids", ("tokens",)),
    "convert_ids_to_tokens": Operation("convert_ids_to_tokens", ("ids",)),
    "convert_tokens_to_string": Operation("convert_tokens_to_string", ("tokens",)),
    "prepare_for_model": Operation("encode_plus", ("ids", "pair_ids")),
    "truncate_sequences": Operation("truncate_sequences", ("ids", "pair_ids")),
    "build_inputs_with_special_tokens": Operation("encode", _ID_PARAMETERS),
    "create_token_type_ids_from_sequences": Operation("token_type_ids", _ID_PARAMETERS),
    "get_special_tokens_mask": Operation("special_tokens_mask", _ID_PARAMETERS),
    LOAD: Operation(LOAD, ()),
}
_OPERATIONS = {**_TOKENIZER_OPERATIONS, TEXT_GENERATION: Operation(TEXT_GENERATION, ())}

TOKENIZER_CALL_NAMES = tuple(_TOKENIZER_OPERATIONS)


def get_operation(call_name: str) -> Operation:
    return _OPERATIONS.get(call_name, _COLLATION)


def split_arguments(
    call_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[dict[str, object], dict[str, object]]:
    """Return the inputs, in parameter order, and the options. `args` excludes `self`.

    An argument whose value is None is omitted, because None is the default of all these methods.
    """
    if call_name == LOAD:  # The keyword arguments can include an access token.
        return {}, {"name": str(args[0] if args else kwargs.get("pretrained_model_name_or_path"))}
    if call_name == TEXT_GENERATION:
        model_outputs = args[0] if args else kwargs["model_outputs"]
        return {"generated_sequence": model_outputs["generated_sequence"]}, {}

    input_parameters = get_operation(call_name).input_parameters
    arguments = {**dict(zip(input_parameters, args)), **kwargs}
    for index in range(len(input_parameters), len(args)):
        arguments[f"argument {index + 1}"] = args[index]
    options = {name: value for name, value in arguments.items() if value is not None}
    inputs = {name: options.pop(name) for name in input_parameters if name in options}
    return inputs, options
