"""On every version, truncation raises if `tokenizer_object` is from `tokenizers.implementations`.

transformers passes `direction` to `enable_truncation`, and wrapper classes such as
`BertWordPieceTokenizer` lack that parameter. The patch forwards such a call to the wrapped
`tokenizers.Tokenizer`, which accepts it.
"""

from __future__ import annotations

from shim.core.call import Call, ReturnValue
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url

_MODULE = "tokenizers.implementations.base_tokenizer"


def _forward_truncation(call: Call) -> ReturnValue | None:
    if "direction" not in call.kwargs or "direction" in call.positions:
        return None
    wrapper, *args = call.args
    return ReturnValue(wrapper._tokenizer.enable_truncation(*args, **call.kwargs))


PATCH = Patch(
    name="wrapped-backends",
    summary="truncation works if tokenizer_object is a wrapper such as BertWordPieceTokenizer",
    targets=(Target(_MODULE, "BaseTokenizer.enable_truncation", _forward_truncation),),
    reproducer='wrapper = BertWordPieceTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3}); '
    "PreTrainedTokenizerFast(tokenizer_object=wrapper)"
    '.encode("a a", truncation=True, max_length=3)',
    expected=[1, 3, 2],
    error_patterns=(
        ErrorPattern("enable_truncation() got an unexpected keyword argument 'direction'"),
    ),
    upstream_issue=get_issue_url(1105, "tokenizers"),
    uses_backend=True,
    fastokens_limit="it is not needed, because that backend accepts the direction of truncation",
)
