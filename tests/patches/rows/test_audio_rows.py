"""A feature extractor's `pad` accepts TensorDicts and bfloat16 tensors."""

import pytest
import torch
import transformers
from tensordict import TensorDict

from tests.support import describe_value, patches_disabled

WAVEFORMS = [0.5, -1.0, 3.0], [2.0]


@pytest.fixture
def extractor():
    return transformers.Wav2Vec2FeatureExtractor()


@pytest.mark.parametrize("return_tensors", [None, "pt", "np"])
def test_tensordicts_are_padded_as_dicts(extractor, return_tensors):
    dicts = [{"input_values": torch.tensor(waveform)} for waveform in WAVEFORMS]
    with patches_disabled():
        expected = describe_value(extractor.pad(dicts, return_tensors=return_tensors))
    tensordicts = [TensorDict(fields, batch_size=[]) for fields in dicts]
    assert describe_value(extractor.pad(tensordicts, return_tensors=return_tensors)) == expected


def test_bfloat16_is_padded_and_keeps_its_dtype(extractor):
    features = [{"input_values": torch.tensor(waveform).bfloat16()} for waveform in WAVEFORMS]
    padded = extractor.pad(features, return_tensors="pt")["input_values"]
    assert padded.tolist() == [[0.5, -1.0, 3.0], [2.0, 0.0, 0.0]]
    assert padded.dtype is torch.bfloat16
