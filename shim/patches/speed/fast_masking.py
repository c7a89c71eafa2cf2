"""The masked-LM collator calls `get_special_tokens_mask` once for each row, on all versions.

This patch finds the special tokens of the whole batch at once. From 4.50.0, for torch, it also
selects and replaces the tokens itself. It draws the same random numbers as upstream, so the same
tokens are masked, and the generator is left in the same state.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Call, ReturnValue
from shim.core.counters import SLOWER
from shim.core.introspection import BASE_CLASS_MODULES, OverrideDetector
from shim.core.patch import Patch, Target
from shim.core.targets import BASE_MODULE, COLLATOR_MODULE, qualify_names
from shim.patches.common.features import get_collator_tensor_type

from ._tensor_builder import is_eager_cpu_mode

if TYPE_CHECKING:
    from transformers import DataCollatorForLanguageModeling

    from shim.patches.common.types import Tokenizer, ndarray

_TORCH_METHOD = "DataCollatorForLanguageModeling.torch_mask_tokens"
_NUMPY_METHOD = "DataCollatorForLanguageModeling.numpy_mask_tokens"
_MASK_OVERRIDES = OverrideDetector("get_special_tokens_mask", modules=BASE_CLASS_MODULES)

# Up to this many special tokens, one comparison for each token is faster than `numpy.isin`.
_MAX_COMPARISONS = 8

_IGNORED_LABEL = -100
# The quotient 0.2 / (1 - 0.8) exceeds 1, but this value still rounds to 1 as a float32.
_MAX_PROBABILITY = 1 + 2**-25
_CHECKED_SAMPLE_COUNT = 40_001  # This exceeds the size from which torch parallelizes an operation.


def _read_input_ids(call: Call) -> ndarray | None:
    """Return the ids as a NumPy array, or None if the fast path does not support this call."""
    collator, input_ids = call.args[0], call.first_argument
    torch = libraries.torch if get_collator_tensor_type(call) == "pt" else None
    if torch:
        is_supported = _is_cpu_tensor(input_ids) and input_ids.dtype is torch.int64
    else:
        is_supported = type(input_ids) is libraries.numpy.ndarray and input_ids.dtype == "i8"
    if not is_supported or input_ids.ndim != 2 or 0 in input_ids.shape:
        return None
    if not call.wraps_upstream or getattr(collator, "whole_word_mask", False):
        return None
    if not _MASK_OVERRIDES.has_no_overrides(collator.tokenizer):
        return None
    try:
        # A tensor cannot be resized once it shares its memory with NumPy, so use a clone.
        return input_ids.clone().numpy() if torch else input_ids
    except RuntimeError:  # This build of torch is incompatible with the installed NumPy.
        return None


def _add_special_tokens_mask(call: Call) -> Call | None:
    id_array = _read_input_ids(call) if call.get("special_tokens_mask") is None else None
    if id_array is None:
        return None
    mask = _find_special_tokens(call.args[0].tokenizer, id_array)
    is_numpy = id_array is call.first_argument
    return call.replace(special_tokens_mask=mask if is_numpy else libraries.torch.from_numpy(mask))


def _mask_tokens(call: Call) -> ReturnValue | None:
    """Mask the input ids in place, and return them with the labels, as `torch_mask_tokens` does."""
    collator, input_ids = call.args[0], call.first_argument
    torch, numpy = libraries.torch, libraries.numpy
    id_array = _read_input_ids(call)
    if id_array is None or not input_ids.is_contiguous() or not call.has_valid_arguments():
        return None
    if not is_eager_cpu_mode() or torch.get_default_dtype() is not torch.float32:
        return None
    thresholds, mask_token_id = _get_thresholds(collator), _get_mask_token_id(collator.tokenizer)
    if thresholds is None or mask_token_id is None or not _is_bernoulli_uniform():
        return None
    special_tokens_mask = call.get("special_tokens_mask")
    if special_tokens_mask is not None and not (
        _is_cpu_tensor(special_tokens_mask) and special_tokens_mask.shape == id_array.shape
    ):
        return None

    # `ids` is a flat view of `id_array`. Each row of `is_drawn` is one of upstream's random masks.
    # NumPy only indexes here: its comparisons use AVX-512, which slows some processors down.
    ids, generator = id_array.ravel(), collator.generator
    samples = torch.rand(len(thresholds), len(ids), generator=generator)
    is_drawn = (samples < torch.tensor([[threshold] for threshold in thresholds])).numpy()
    (drawn_indices,) = is_drawn[0].nonzero()
    if special_tokens_mask is None:
        special_ids = set(collator.tokenizer.all_special_ids)
        is_maskable = [token_id not in special_ids for token_id in ids[drawn_indices].tolist()]
    else:
        is_maskable = (special_tokens_mask == 0).numpy().take(drawn_indices)
    label_indices = drawn_indices.compress(is_maskable)

    labels = numpy.full(id_array.shape, _IGNORED_LABEL, "i8")
    labels.put(label_indices, ids[label_indices])
    if len(thresholds) == 3:
        random_ids = torch.randint(len(collator.tokenizer), ids.shape, generator=generator).numpy()
        random_indices = label_indices[is_drawn[2][label_indices]]
        ids[random_indices] = random_ids[random_indices]
    # This is last, because the mask token takes precedence over a random token.
    ids[label_indices[is_drawn[1][label_indices]]] = mask_token_id
    input_ids.copy_(torch.from_numpy(id_array))
    return ReturnValue((input_ids, torch.from_numpy(labels).clone()))


def _get_thresholds(collator: DataCollatorForLanguageModeling) -> list[float] | None:
    """Return the probabilities of selecting, masking and, if enabled, randomizing a token."""
    mask_probability, random_probability = collator.mask_replace_prob, collator.random_replace_prob
    thresholds = [collator.mlm_probability, mask_probability]
    if not all(type(value) is float for value in (*thresholds, random_probability)):
        return None
    if mask_probability != 1 and random_probability != 0:
        thresholds.append(random_probability / (1 - mask_probability))
    return thresholds if all(0 <= value <= _MAX_PROBABILITY for value in thresholds) else None


def _get_mask_token_id(tokenizer: Tokenizer) -> int | None:
    # Reading an unset `mask_token` logs an error, so check the underlying dict first.
    if not vars(tokenizer).get("_special_tokens_map", {}).get("mask_token"):
        return None
    mask_token_id = tokenizer.convert_tokens_to_ids(tokenizer.mask_token)
    return mask_token_id if type(mask_token_id) is int else None


def _is_cpu_tensor(value: Any) -> bool:
    return type(value) is libraries.torch.Tensor and value.is_cpu


@lru_cache(maxsize=None)
def _is_bernoulli_uniform() -> bool:
    """Return whether consecutive calls of `torch.bernoulli(p)` equal one `torch.rand(...) < p`.

    The latter is twice as fast, but torch does not guarantee the equality, so check it once.
    """
    torch = libraries.torch
    first, second = (torch.Generator().manual_seed(0) for _ in range(2))
    samples = torch.rand(2, _CHECKED_SAMPLE_COUNT, generator=first)
    at_samples = torch.bernoulli(samples[0], generator=second)
    above_samples = torch.bernoulli(samples[1].nextafter(torch.ones(())), generator=second)
    has_same_state = torch.equal(first.get_state(), second.get_state())
    return bool(has_same_state and above_samples.all() and not at_samples.any())


def _find_special_tokens(tokenizer: Tokenizer, input_ids: ndarray) -> ndarray:
    """Return a boolean array that is true where `input_ids` has the id of a special token."""
    special_ids = [token_id for token_id in tokenizer.all_special_ids if token_id is not None]
    if len(special_ids) > _MAX_COMPARISONS:
        return libraries.numpy.isin(input_ids, special_ids)
    mask = libraries.numpy.zeros(input_ids.shape, bool)
    for token_id in special_ids:
        mask |= input_ids == token_id
    return mask


PATCH = Patch(
    name="fast-masking",
    summary="the masked-LM collator finds and replaces tokens for the whole batch at once",
    targets=(
        Target(
            COLLATOR_MODULE,
            _TORCH_METHOD,
            _add_special_tokens_mask,
            "inputs",
            max_version_exclusive="4.50.0",
        ),
        Target(COLLATOR_MODULE, _TORCH_METHOD, _mask_tokens, "inputs", min_version="4.50.0"),
        Target(COLLATOR_MODULE, _NUMPY_METHOD, _add_special_tokens_mask, "inputs"),
    ),
    reproducer="collator = DataCollatorForLanguageModeling(tokenizer, mlm_probability=1.0); "
    "collator.numpy_mask_tokens(np.array([[2, 5, 3]]))[1].tolist()",
    expected=[[-100, 5, -100]],
    unpatched_outcome=SLOWER,
    reimplements=(
        *qualify_names(COLLATOR_MODULE, (_TORCH_METHOD, _NUMPY_METHOD)),
        *qualify_names(BASE_MODULE, ("get_special_tokens_mask",), "PreTrainedTokenizerBase"),
    ),
)
