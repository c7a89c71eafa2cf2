"""The behaviour of each model's tokenizer classes in 4.57.6, as one table row for each family.

A family is the model's part of a class name, such as "Bert". Most families had a slow class, which
was written in Python, and a fast class. 5.x replaces both with one class, which has none of the
methods that this table describes.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Slot(Enum):
    """An element of a `Template`: one of the two texts, or special tokens."""

    FIRST_TEXT = auto()
    SECOND_TEXT = auto()
    BOS = auto()
    EOS = auto()
    CLS = auto()
    SEP = auto()
    CLS_IF_SET = auto()
    SEP_IF_SET = auto()
    BOS_IF_ENABLED = auto()  # Present if `add_bos_token` is true.
    EOS_IF_ENABLED = auto()  # Present if `add_eos_token` is true.
    PREFIX_TOKENS = auto()  # The tokenizer's `prefix_tokens`, such as a language code.
    SUFFIX_TOKENS = auto()


class Template(NamedTuple):
    """The layout of a sequence: `first`, then `second` if there is a second text, then `suffix`."""

    first: tuple[Slot, ...]
    second: tuple[Slot, ...]
    suffix: tuple[Slot, ...] = ()


class TypeIdRule(NamedTuple):
    """The result of `create_token_type_ids_from_sequences`.

    It has its own template, because in 4.x its length can differ from that of the input ids.
    """

    template: Template
    second_type_id: int = 0
    cls_type_id: int = 0


class Algorithm(Enum):
    """The algorithm with which a slow class split text into tokens."""

    WORDPIECE = auto()
    BYTE_LEVEL = auto()
    QWEN2 = auto()  # Byte-level BPE with a regular expression that isolates each digit.
    SENTENCEPIECE = auto()
    GEMMA = auto()  # SentencePiece without a leading space.
    ALBERT = auto()  # SentencePiece with extra rules for accents, quotes and numbers.
    UNSUPPORTED = auto()  # The backend cannot reproduce the result, even for plain text.


class PrefixSpace(Enum):
    """The texts to which a slow class prepended a space if `add_prefix_space` was true."""

    ALWAYS = auto()
    IF_MISSING = auto()


_A, _B = Slot.FIRST_TEXT, Slot.SECOND_TEXT
_BOS, _EOS, _CLS, _SEP = Slot.BOS, Slot.EOS, Slot.CLS, Slot.SEP

_TEXTS_ONLY = Template((_A,), (_B,))
_BERT = Template((_CLS, _A, _SEP), (_B, _SEP))
_ROBERTA = Template((_CLS, _A, _SEP), (_SEP, _B, _SEP))
_BOS_EOS = Template((_BOS, _A, _EOS), (_EOS, _B, _EOS))
_XLNET = Template((_A, _SEP), (_B, _SEP), (_CLS,))
_XGLM = Template((_SEP, _A), (_SEP, _SEP, _B))
_T5 = Template((_A, _EOS), (_B, _EOS))
_GPT2 = Template((Slot.BOS_IF_ENABLED, _A), (Slot.BOS_IF_ENABLED, _B))
_LLAMA = Template((*_GPT2.first, Slot.EOS_IF_ENABLED), (*_GPT2.second, Slot.EOS_IF_ENABLED))
_MBART = Template((Slot.PREFIX_TOKENS, _A), (_B,), (Slot.SUFFIX_TOKENS,))

_DEFAULT_TYPE_IDS = TypeIdRule(
    Template((Slot.CLS_IF_SET, _A, Slot.SEP_IF_SET), (_B, Slot.SEP_IF_SET)), second_type_id=1
)
_ROBERTA_TYPE_IDS = TypeIdRule(_ROBERTA)
_XLNET_TYPE_IDS = TypeIdRule(_XLNET, second_type_id=1, cls_type_id=2)


class Family(NamedTuple):
    """The slow class of a family, and the differences of its fast class."""

    algorithm: Algorithm | None  # None if the family had no slow class.
    template: Template | None  # For `build_inputs_with_special_tokens`. None if unsupported.
    type_ids: TypeIdRule = _DEFAULT_TYPE_IDS
    fast_template: Template | None = None  # Defaults to `template`.
    fast_type_ids: TypeIdRule | None = None  # Defaults to `type_ids`.
    has_fast_class: bool = True
    # If this is set, the fast class also rejected `is_split_into_words` without a prefix space.
    prefix_space: PrefixSpace | None = None
    has_template_mask: bool = True  # Whether `get_special_tokens_mask` followed `template`.
    deduplicates_eos: bool = (
        False  # Whether the slow class kept a text's final EOS as the only one.
    )


GENERIC_FAMILY = Family(None, _TEXTS_ONLY)  # `PreTrainedTokenizerFast`
UNSUPPORTED_FAMILY = Family(Algorithm.UNSUPPORTED, None)

_BERT_FAMILY = Family(Algorithm.WORDPIECE, _BERT)
_ROBERTA_FAMILY = Family(
    Algorithm.BYTE_LEVEL,
    _ROBERTA,
    _ROBERTA_TYPE_IDS,
    fast_template=_BOS_EOS,
    prefix_space=PrefixSpace.IF_MISSING,
)
_GPT2_FAMILY = Family(
    Algorithm.BYTE_LEVEL, _GPT2, fast_template=_TEXTS_ONLY, prefix_space=PrefixSpace.ALWAYS
)
_LLAMA_FAMILY = Family(
    Algorithm.SENTENCEPIECE,
    _LLAMA,
    TypeIdRule(_LLAMA, second_type_id=1),
    fast_type_ids=_DEFAULT_TYPE_IDS,
)
_XLM_ROBERTA_FAMILY = Family(Algorithm.SENTENCEPIECE, _ROBERTA, _ROBERTA_TYPE_IDS)
_MBART_FAMILY = Family(Algorithm.SENTENCEPIECE, _MBART, _ROBERTA_TYPE_IDS)
_T5_FAMILY = Family(Algorithm.SENTENCEPIECE, _T5, TypeIdRule(_T5), deduplicates_eos=True)
_SLOW_ROBERTA_FAMILY = Family(Algorithm.UNSUPPORTED, None, _ROBERTA_TYPE_IDS, has_fast_class=False)
_SLOW_T5_FAMILY = _SLOW_ROBERTA_FAMILY._replace(type_ids=TypeIdRule(_T5))

FAMILIES = {
    "Albert": Family(Algorithm.ALBERT, _BERT),
    "Bart": _ROBERTA_FAMILY,
    "Barthez": _XLM_ROBERTA_FAMILY,
    "Bert": _BERT_FAMILY,
    "BigBird": Family(Algorithm.SENTENCEPIECE, _BERT),
    "Blenderbot": Family(
        Algorithm.BYTE_LEVEL,
        Template((_A, _EOS), ()),
        _ROBERTA_TYPE_IDS,
        prefix_space=PrefixSpace.IF_MISSING,
        has_template_mask=False,
    ),
    "Bloom": Family(None, _TEXTS_ONLY, prefix_space=PrefixSpace.ALWAYS),
    "CLIP": Family(Algorithm.UNSUPPORTED, _BOS_EOS, TypeIdRule(_BOS_EOS)),
    "Camembert": _XLM_ROBERTA_FAMILY,
    "CodeGen": _GPT2_FAMILY._replace(has_template_mask=False),
    "CodeLlama": Family(Algorithm.UNSUPPORTED, None),
    # 5.x gives Cohere default CLS and SEP tokens, which its type ids of 4.x did not count.
    "Cohere": Family(
        None, _LLAMA, TypeIdRule(_TEXTS_ONLY, second_type_id=1), prefix_space=PrefixSpace.ALWAYS
    ),
    "ConvBert": _BERT_FAMILY,
    "Cpm": UNSUPPORTED_FAMILY._replace(type_ids=_XLNET_TYPE_IDS),
    "DPRContextEncoder": _BERT_FAMILY,
    "DPRQuestionEncoder": _BERT_FAMILY,
    "DPRReader": _BERT_FAMILY,
    "Deberta": Family(Algorithm.BYTE_LEVEL, _BERT, prefix_space=PrefixSpace.IF_MISSING),
    "DebertaV2": Family(Algorithm.SENTENCEPIECE, _BERT),
    "DistilBert": _BERT_FAMILY,
    "Electra": _BERT_FAMILY,
    "FNet": Family(Algorithm.ALBERT, _BERT),
    "Funnel": Family(
        Algorithm.WORDPIECE, _BERT, TypeIdRule(_BERT, second_type_id=1, cls_type_id=2)
    ),
    "GPT2": _GPT2_FAMILY,
    "GPTNeoX": Family(None, _LLAMA),
    "Gemma": _LLAMA_FAMILY._replace(algorithm=Algorithm.GEMMA),
    "Herbert": Family(
        Algorithm.UNSUPPORTED, Template((_BOS, _A, _SEP), (_B, _SEP)), fast_template=_BERT
    ),
    "LED": _ROBERTA_FAMILY,
    "LayoutLM": _BERT_FAMILY,
    "LayoutLMv2": UNSUPPORTED_FAMILY,
    "LayoutLMv3": UNSUPPORTED_FAMILY,
    "LayoutXLM": UNSUPPORTED_FAMILY,
    "Llama": _LLAMA_FAMILY,
    "Longformer": _ROBERTA_FAMILY,
    "Luke": _ROBERTA_FAMILY._replace(has_fast_class=False),
    "Lxmert": _BERT_FAMILY,
    "MBart": _MBART_FAMILY,
    "MBart50": Family(Algorithm.SENTENCEPIECE, _MBART),
    "MLuke": _XLM_ROBERTA_FAMILY._replace(has_fast_class=False),
    "MPNet": Family(Algorithm.WORDPIECE, _ROBERTA, _ROBERTA_TYPE_IDS, fast_template=_BOS_EOS),
    "MT5": _T5_FAMILY,
    "MarkupLM": UNSUPPORTED_FAMILY,
    "MobileBert": _BERT_FAMILY,
    "Mvp": _ROBERTA_FAMILY,
    "Nllb": _MBART_FAMILY,
    "Nougat": GENERIC_FAMILY,
    "OpenAIGPT": Family(Algorithm.UNSUPPORTED, _TEXTS_ONLY),
    "Pegasus": Family(
        Algorithm.SENTENCEPIECE, Template((_A,), (_B,), (_EOS,)), has_template_mask=False
    ),
    "PreTrained": GENERIC_FAMILY,
    "Qwen2": Family(Algorithm.QWEN2, _TEXTS_ONLY),
    "Reformer": Family(Algorithm.SENTENCEPIECE, _TEXTS_ONLY),
    "RemBert": Family(Algorithm.UNSUPPORTED, _BERT),
    "RoFormer": Family(Algorithm.UNSUPPORTED, _BERT),
    "Roberta": _ROBERTA_FAMILY,
    "SeamlessM4T": _MBART_FAMILY._replace(algorithm=Algorithm.UNSUPPORTED),
    "Splinter": UNSUPPORTED_FAMILY,
    "SqueezeBert": _BERT_FAMILY,
    "T5": _T5_FAMILY,
    "Udop": UNSUPPORTED_FAMILY,
    "Whisper": Family(
        Algorithm.BYTE_LEVEL,
        Template((Slot.PREFIX_TOKENS, _A), (_B,), (_EOS,)),
        prefix_space=PrefixSpace.ALWAYS,
    ),
    "XGLM": Family(Algorithm.SENTENCEPIECE, _XGLM, TypeIdRule(_XGLM)),
    "XLMRoberta": _XLM_ROBERTA_FAMILY,
    "XLNet": Family(Algorithm.ALBERT, _XLNET, _XLNET_TYPE_IDS),
    # 5.x still implements these in Python, so only their type ids come from this table.
    **dict.fromkeys(("Bartpho", "Bertweet", "PLBart", "Phobert"), _SLOW_ROBERTA_FAMILY),
    **dict.fromkeys(("ByT5", "MyT5", "Siglip"), _SLOW_T5_FAMILY),
}
