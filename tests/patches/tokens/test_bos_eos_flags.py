"""On 5.x, `add_bos_token` and `add_eos_token` each add or remove only their own token."""

import copy

import pytest
import transformers

from tests.patches.releases.reference_version import get_reference_results
from tests.support import describe_value, load_tokenizer, patches_disabled, requires_version

pytestmark = requires_version("5")


@pytest.fixture
def llama_with_eos():
    v4_directory, _ = get_reference_results("4")
    return transformers.AutoTokenizer.from_pretrained(v4_directory / "llama", add_eos_token=True)


def detect_bos_and_eos(tokenizer):
    """Return whether an encoded text starts with BOS, and whether it ends with EOS."""
    ids = tokenizer.encode("a")
    return ids[0] == tokenizer.bos_token_id, ids[-1] == tokenizer.eos_token_id


@pytest.mark.parametrize("flag_name", ["add_bos_token", "add_eos_token"])
@pytest.mark.parametrize("value", [False, True])
def test_flag_keeps_cls_and_sep(flag_name, value):
    tokenizer = load_tokenizer("bert")
    expected_pair = describe_value(tokenizer("red", "fox"))
    setattr(tokenizer, flag_name, value)
    assert tokenizer.encode("red") == [101, 2417, 102]
    assert describe_value(tokenizer("red", "fox")) == expected_pair


def test_flag_keeps_token_of_other_flag(llama_with_eos):
    tokenizer = llama_with_eos
    assert (tokenizer.add_bos_token, detect_bos_and_eos(tokenizer)) == (True, (True, True))
    for flag_name, value, expected in [
        ("add_bos_token", False, (False, True)),
        ("add_eos_token", False, (False, False)),
        ("add_bos_token", True, (True, False)),
    ]:
        setattr(tokenizer, flag_name, value)
        assert detect_bos_and_eos(tokenizer) == expected
        assert detect_bos_and_eos(copy.deepcopy(tokenizer)) == expected


def test_saved_flags_load_on_unpatched_transformers(llama_with_eos, tmp_path):
    llama_with_eos.save_pretrained(tmp_path)
    with patches_disabled():
        loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
        assert detect_bos_and_eos(loaded) == (True, True)


def test_flags_edit_template_from_tokenizer_file():
    t5 = load_tokenizer("t5")
    t5.add_bos_token = False
    assert detect_bos_and_eos(t5) == (False, True)
    t5.add_eos_token = False
    assert detect_bos_and_eos(t5) == (False, False)
