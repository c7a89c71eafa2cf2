"""Saves the config of a marked tokenizer in the format of 4.x."""

from __future__ import annotations

from shim.core.call import Call, HookWrapper

from .._legacy_subclass import ADDITIONAL_TOKENS, EXTRA_TOKENS, NAMED_TOKENS
from .keywords import is_token_keyword

_TOKEN_ENTRIES = ADDITIONAL_TOKENS, EXTRA_TOKENS, NAMED_TOKENS


def intercept_config(call: Call) -> HookWrapper:
    return HookWrapper(lambda call_next, _: call_next(_convert_config(call)))


def _convert_config(call: Call) -> Call:
    """Convert the config that `save_pretrained` passes to `save_chat_templates` before writing it.

    Without a `backend` entry, the next load is marked too. 4.x cannot load a list in
    `extra_special_tokens`, and every version accepts `additional_special_tokens`.
    """
    tokenizer, config = call.args[0], call.get("tokenizer_config")
    config = {name: config[name] for name in config if name not in ("backend", *_TOKEN_ENTRIES)}
    if tokenizer.extra_special_tokens:
        config[ADDITIONAL_TOKENS] = tokenizer.extra_special_tokens
    custom_tokens = {}
    for name in tokenizer.SPECIAL_TOKENS_ATTRIBUTES:
        token = tokenizer._special_tokens_map.get(name)
        if token is None and name not in tokenizer.init_kwargs and name not in _TOKEN_ENTRIES:
            config.pop(name, None)  # Loading would turn a property's value into an added token.
        elif token is not None and name not in type(tokenizer).SPECIAL_TOKENS_ATTRIBUTES:
            custom_tokens[name] = str(token)
    # A dict, even an empty one, keeps the other `*_token` entries ordinary on the next load.
    other_names = config.keys() - tokenizer.SPECIAL_TOKENS_ATTRIBUTES
    if custom_tokens or any(is_token_keyword(name, config[name]) for name in other_names):
        config[EXTRA_TOKENS] = custom_tokens
    return call.replace(tokenizer_config=config)
