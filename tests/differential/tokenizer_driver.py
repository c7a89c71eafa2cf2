"""Executes named operations on one tokenizer. This module never imports the shim.

Run as a script, it is the unpatched side of a comparison: it reads pickled operations from stdin,
and writes their pickled results to stdout.
"""

import copy
import logging
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import transformers
from tokenizers import AddedToken

TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c", "d", "e", "[", "]", "1")
TEXTS = ["a b c d e a b c d e [E1] [e1] xy a[SEP]", "A Xy"]
SIDE_ATTRIBUTES = ("padding_side", "truncation_side")


class TokenizerDriver:
    def execute(self, operation, *args):
        """Return the result of the method `operation`, or the type and message of its error."""
        try:
            return getattr(self, operation)(*args)
        except Exception as error:
            return type(error).__name__, str(error)

    def load_tokenizer(self):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "vocab.txt").write_text("\n".join(TOKENS))
            Path(directory, "config.json").write_text('{"model_type": "bert"}')
            tokenizer_class = transformers.BertTokenizerFast
            self.tokenizer = tokenizer_class.from_pretrained(directory, do_lower_case=True)

    def call_method(self, method, kwargs):
        if method == "__call__":
            return dict(self.tokenizer(TEXTS, **kwargs))
        return getattr(self.tokenizer, method)(TEXTS[0], **kwargs)

    def add_token(self, content, is_special, is_normalized):
        token = AddedToken(content, normalized=is_normalized)
        return self.tokenizer.add_tokens([token], special_tokens=is_special)

    def set_attribute(self, name, value):
        setattr(self.tokenizer, name, value)

    def configure_backend(self, setting_name, value):
        backend = self.tokenizer.backend_tokenizer
        if value:
            getattr(backend, f"enable_{setting_name}")(**value)
        else:
            getattr(backend, f"no_{setting_name}")()

    def encode_with_backend(self):
        return [encoding.ids for encoding in self.tokenizer.backend_tokenizer.encode_batch(TEXTS)]

    def replace_with_copy(self, copy_method):
        """Continue with the result of "save", "pickle", "deepcopy" or "copy"."""
        if copy_method == "save":
            with tempfile.TemporaryDirectory() as directory:
                self.tokenizer.save_pretrained(directory)
                self.tokenizer = type(self.tokenizer).from_pretrained(directory)
        elif copy_method == "pickle":
            self.tokenizer = pickle.loads(pickle.dumps(self.tokenizer))
        else:
            self.tokenizer = getattr(copy, copy_method)(self.tokenizer)

    def get_backend_settings(self):
        backend = self.tokenizer.backend_tokenizer
        return {"truncation": backend.truncation, "padding": backend.padding}

    def get_state(self):
        sides = [getattr(self.tokenizer, name) for name in SIDE_ATTRIBUTES]
        return sides, self.tokenizer.get_vocab(), self.tokenizer.pad_token

    def get_saved_sides(self):
        """Return the names of the side attributes that `save_pretrained` writes to the config."""
        return self.tokenizer.init_kwargs.keys() & set(SIDE_ATTRIBUTES)

    def set_saved_sides(self, names):
        for name in SIDE_ATTRIBUTES:
            if name in names:
                self.tokenizer.init_kwargs.setdefault(name, "right")
            else:
                self.tokenizer.init_kwargs.pop(name, None)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    driver = TokenizerDriver()
    while sys.stdin.buffer.peek(1):
        pickle.dump(driver.execute(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    assert "shim" not in sys.modules
