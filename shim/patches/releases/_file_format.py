"""Explains a load that fails because tokenizers 1.0 or later wrote the `tokenizer.json`.

Such a file has format 2.0, which tokenizers 0.x rejects with a JSON parser error.
"""

from __future__ import annotations

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.errors import InvalidArgumentError
from shim.core.introspection import parse_major_minor
from shim.core.targets import target_tokenizer

from ._load_context import read_json


def _intercept_load(call: Call) -> HookWrapper | None:
    is_fast = hasattr(call.args[0], "backend_tokenizer")
    return HookWrapper(_explain_unsupported_format) if is_fast else None


def _explain_unsupported_format(call_next: CallNext, call: Call) -> object:
    path = call.kwargs.get("tokenizer_file") or call.first_argument.get("tokenizer_file")
    try:
        return call_next(call)
    except Exception as error:
        format_version = str((read_json(path) or {}).get("version"))
        if parse_major_minor(format_version) < (2,):
            raise
        import tokenizers

        raise InvalidArgumentError(
            f"{path} has format {format_version}, which tokenizers 1.0 and later write. The "
            f"installed tokenizers {tokenizers.__version__} reads only format 1.0. Use a revision "
            "of the file that tokenizers 0.x saved."
        ) from error


FILE_FORMAT_TARGET = target_tokenizer("_from_pretrained", _intercept_load, "resolved_vocab_files")
