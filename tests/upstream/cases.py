"""Applies upstream's common tokenizer tests to BERT and GPT-2.

The `upstream` nox session copies this module into upstream's test directory. It sets
`TESTS_VERSION` and `TOKENIZERS_DIRECTORY`.
"""

import os
import unittest

import transformers

from . import test_tokenization_common as common

USES_V4_TESTS = os.environ["TESTS_VERSION"].startswith("4.")


class TokenizerTests(common.TokenizerTesterMixin):
    __test__ = False

    def __init_subclass__(cls, class_prefix, directory_name):
        super().__init_subclass__()
        cls.__test__ = True
        cls.from_pretrained_id = os.path.join(os.environ["TOKENIZERS_DIRECTORY"], directory_name)
        cls.tokenizer_class = getattr(transformers, f"{class_prefix}Tokenizer")
        cls.rust_tokenizer_class = getattr(transformers, f"{class_prefix}TokenizerFast")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if USES_V4_TESTS:  # These expect each test class to save its tokenizer in `tmpdirname`.
            tokenizer = cls.tokenizer_class.from_pretrained(cls.from_pretrained_id[0])
            tokenizer.save_pretrained(cls.tmpdirname)


class TestBert(TokenizerTests, unittest.TestCase, class_prefix="Bert", directory_name="bert"):
    space_between_special_tokens = True


class TestGPT2(TokenizerTests, unittest.TestCase, class_prefix="GPT2", directory_name="gpt2"):
    from_pretrained_kwargs = {"add_prefix_space": True}  # noqa: RUF012
    test_seq2seq = False
