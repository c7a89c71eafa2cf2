"""On 5.x, a tokenizer subclass that was written for 4.x loads as it does on 4.57.6."""

import transformers

from shim.cli.check import samples
from tests.support import requires_version

from . import old_code
from .reference_version import LAST_V4, get_reference_results, run_on_version

pytestmark = requires_version("5")


def test_subclasses_give_the_ids_of_v4(tmp_path, remote_code_cache):
    source_parent = str(get_reference_results("4")[0])
    _, expected = run_on_version(LAST_V4, "old_code.encode_with_subclasses", source_parent)
    assert old_code.encode_with_subclasses(tmp_path, source_parent) == expected


def test_slow_subclass_saves_add_eos_token(tmp_path):
    class FlagTokenizer(transformers.ByT5Tokenizer):
        def __init__(self, add_eos_token=False, **kwargs):
            self.add_eos_token = add_eos_token
            super().__init__(add_eos_token=add_eos_token, **kwargs)

    FlagTokenizer(add_eos_token=True).save_pretrained(tmp_path)
    assert FlagTokenizer.from_pretrained(tmp_path).add_eos_token
    samples.make_word_level_backend().save(str(tmp_path / "tokenizer.json"))
    assert FlagTokenizer.from_pretrained(tmp_path).add_eos_token
