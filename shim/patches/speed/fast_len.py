"""`len(tokenizer)` copies the whole vocabulary to count it, once for each masked-LM batch.

The copy happens in tokenizers 0.14 to 0.22, which transformers accepts from 4.34.0 until 5.16.0.
This patch adds the size of the model to the number of added tokens that the model lacks.
"""

from __future__ import annotations

from shim.core.call import Args, Call, Kwargs, ReturnValue
from shim.core.counters import SLOWER
from shim.core.patch import Patch
from shim.core.targets import add_predicate, target_fast_tokenizer
from shim.core.weak_map import WeakIdentityMap

# For each tokenizer with a Unigram model: the model size at which it had no duplicate pieces.
_verified_model_sizes: WeakIdentityMap[int] = WeakIdentityMap()


def _has_other_backend(argument: object, args: Args, kwargs: Kwargs) -> bool:
    return type(args[0].__dict__.get("_tokenizer")).__module__ != "tokenizers"


def _count_tokens(call: Call) -> ReturnValue | None:
    tokenizer = call.args[0]
    backend = tokenizer.__dict__.get("_tokenizer")
    is_supported = (
        call.wraps_upstream
        and type(backend).__module__ == "tokenizers"
        and "get_vocab_size" not in vars(backend)
        and hasattr(backend, "get_added_tokens_decoder")
    )
    if not is_supported:
        return None
    model, model_size = backend.model, backend.get_vocab_size(with_added_tokens=False)
    # If the added tokens exceed an eighth of the model, looking them up is slower than the copy.
    if backend.id_to_token(model_size + model_size // 8) is not None:
        return None
    added_tokens = {token.content for token in backend.get_added_tokens_decoder().values()}
    token_count = model_size + sum(model.token_to_id(token) is None for token in added_tokens)

    # The size of a Unigram model includes duplicate pieces, which only upstream's count reveals.
    if type(model).__name__ == "Unigram" and _verified_model_sizes.get(id(tokenizer)) != model_size:
        upstream_count = call.wrapped(tokenizer)
        if upstream_count != token_count:
            return ReturnValue(upstream_count)
        _verified_model_sizes.put(tokenizer, model_size)
    return ReturnValue(token_count)


PATCH = Patch(
    name="fast-len",
    summary="len(tokenizer) counts tokens without copying the vocabulary",
    targets=add_predicate(_has_other_backend, *target_fast_tokenizer("__len__", _count_tokens)),
    reproducer='tokenizer.add_tokens(["a", "new"]); len(tokenizer)',
    expected=11,
    min_version="4.34.0",
    fixed_in="5.16.0",
    unpatched_outcome=SLOWER,
    on_toggle=_verified_model_sizes.reset,
    uses_backend=True,
    fastokens_limit="it is not needed, because that backend stores its token count",
)
