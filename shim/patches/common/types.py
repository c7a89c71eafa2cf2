"""Type aliases for annotations. Import this module only under `if TYPE_CHECKING:`.

It imports transformers, torch and NumPy, which importing a patch must never do.
"""

from typing import Any, Dict, List, Sequence, Union

from numpy import ndarray
from tokenizers import AddedToken, Encoding
from tokenizers import Tokenizer as Backend
from tokenizers.decoders import Decoder
from tokenizers.models import Model
from tokenizers.normalizers import Normalizer
from tokenizers.pre_tokenizers import PreTokenizer
from tokenizers.processors import PostProcessor
from torch import Tensor
from transformers import BatchEncoding, BatchFeature
from transformers import PreTrainedTokenizerBase as Tokenizer
from transformers import PreTrainedTokenizerFast as FastTokenizer

__all__ = [
    "AddedToken",
    "Array",
    "Backend",
    "BatchEncoding",
    "BatchFeature",
    "Column",
    "Component",
    "Encoding",
    "FastTokenizer",
    "Feature",
    "Features",
    "JsonObject",
    "Model",
    "Normalizer",
    "PostProcessor",
    "Tensor",
    "TokenIds",
    "Tokenizer",
    "ndarray",
]

Component = Union[Normalizer, PreTokenizer, Model, PostProcessor, Decoder]  # Of a `Backend`.
Array = Union[ndarray, Tensor]
TokenIds = List[int]
Feature = Dict[str, Any]  # One example, such as {"input_ids": [5, 6], "label": 1}.
Features = Sequence[Feature]  # The examples of one batch.
Column = List[Any]  # The value of one key in each feature of a batch.
JsonObject = Dict[str, Any]  # A parsed config, or a part of `tokenizer.json`.
