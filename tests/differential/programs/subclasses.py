"""Programs with their own subclasses, overrides, mocks and container types."""

import collections
import copy
import gc
import hashlib
import os
import pickle
import sys
import types
import warnings
import weakref
from unittest import mock

import cloudpickle
import dill
import numpy as np
import torch
import transformers
from tokenizers import normalizers, pre_tokenizers

from ._common import (
    TEXT,
    TOKENIZER_DIRECTORY,
    TRUNCATION_KWARGS,
    BertTokenizerFast,
    load_bert,
    load_gpt2,
    make_features,
    print_outcome,
    require_version,
)


class _CountingComponent:
    call_count = 0

    def pre_tokenize(self, text):
        self.call_count += 1

    def normalize(self, text):
        self.call_count += 1


def override_pad_with_unresolvable_annotation():
    # Python 3.14 evaluates annotations lazily. Earlier versions need a string annotation.
    annotation = "OnlyForTypeCheckers" if sys.version_info >= (3, 14) else "'OnlyForTypeCheckers'"
    namespace = {"BertTokenizerFast": BertTokenizerFast, "__name__": "program"}
    source = f"""class CustomTokenizer(BertTokenizerFast):
        def _pad(self, feature: {annotation}, *args, **kwargs):
            return super()._pad(feature, *args, **kwargs)"""
    exec(source, namespace)
    print_outcome(load_bert(namespace["CustomTokenizer"]).pad, make_features(), return_tensors="pt")


def replace_custom_component_while_saving():
    class CustomTokenizer(BertTokenizerFast):
        def _save_pretrained(self, *args, **kwargs):
            self._tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
            return super()._save_pretrained(*args, **kwargs)

    tokenizer = load_bert(CustomTokenizer)
    pre_tokenizer = pre_tokenizers.PreTokenizer.custom(_CountingComponent())
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.save_pretrained("saved")
    print(sorted(os.listdir("saved")))


def pickle_subclass_of_main_module_by_value():
    require_version("4.57")
    source = """class CustomTokenizer(transformers.BertTokenizerFast):
        def get_sample_ids(self):
            return self._tokenizer.encode("a b").ids"""
    namespace = {"transformers": transformers, "__name__": "__main__"}
    exec(source, namespace)
    tokenizer = load_bert(namespace["CustomTokenizer"])
    for library in dill, cloudpickle:
        pickled = library.dumps((tokenizer, tokenizer.pad, tokenizer.save_pretrained))
        print(b"shim." in pickled, library.loads(pickled)[0].get_sample_ids())


def hash_pickles():
    for tokenizer in load_gpt2(), load_bert():
        tokenizer("a b")
        methods = tokenizer.pad, tokenizer.__call__
        for value in (tokenizer, *methods, copy.deepcopy(tokenizer), tokenizer("a b c")):
            print(hashlib.sha1(pickle.dumps(value)).hexdigest())


def collate_features_with_attribute_access():
    class AttributeDict(dict):
        __getattr__ = dict.__getitem__

    tokenizer = load_bert()
    print_outcome(tokenizer.pad, list(map(AttributeDict, make_features())), return_tensors="pt")
    print_outcome(tokenizer.pad, AttributeDict(input_ids=[5]), padding="max_length", max_length=3)
    print_outcome(transformers.default_data_collator, [AttributeDict(input_ids=[5], label=1)])


def collate_features_with_computed_values():
    accessed_keys = []

    class LazyMapping(collections.abc.Mapping):
        def __getitem__(self, key):
            accessed_keys.append(key)
            return {"input_ids": [5, len(accessed_keys)], "labels": [1, 2]}[key]

        def __iter__(self):
            return iter(["input_ids", "labels"])

        def __len__(self):
            return 2

    class AugmentingDict(dict):
        def __getitem__(self, key):
            accessed_keys.append(key)
            return [*super().__getitem__(key), len(accessed_keys)]

    tokenizer = load_bert()
    lazy_features = [LazyMapping(), LazyMapping()]
    augmenting_features = [AugmentingDict(input_ids=[5], labels=[1]) for _ in range(2)]
    for features in lazy_features, augmenting_features:
        print_outcome(tokenizer.pad, features, return_tensors="pt")
        print_outcome(transformers.default_data_collator, features)
        print_outcome(transformers.DataCollatorForTokenClassification(tokenizer), features)
        print(accessed_keys)


def collate_with_namespaces_and_mock_tokenizer():
    features = [types.SimpleNamespace(input_ids=[5], label=1)] * 2
    print_outcome(transformers.default_data_collator, features)
    tokenizer = mock.MagicMock(padding_side="right", pad_token_id=0)
    tokenizer.pad.return_value = {"input_ids": torch.tensor([[5, 6]])}
    for suffix in "WithPadding", "ForSeq2Seq", "ForTokenClassification":
        collator = getattr(transformers, f"DataCollator{suffix}")(tokenizer)
        print_outcome(collator, [{"input_ids": [5, 6], "labels": [1, 2]}])
    print(tokenizer.pad.call_args_list)


def count_calls_of_mocked_methods():
    def encode_and_pad():
        tokenizer(TEXT)
        tokenizer(TEXT, **TRUNCATION_KWARGS)
        tokenizer.pad(make_features(), return_tensors="pt")

    tokenizer = load_bert()
    method_names = "_encode_plus", "_pad", "set_truncation_and_padding", "_convert_encoding"
    methods = [(tokenizer.backend_tokenizer, "encode_batch")]
    methods += [(tokenizer, name) for name in method_names]
    for owner, name in methods:
        with mock.patch.object(owner, name, wraps=getattr(owner, name)) as spy:
            encode_and_pad()
        print(name, spy.call_count)
        tokenizer(TEXT)
    for name in method_names:
        original = getattr(BertTokenizerFast, name)
        with mock.patch.object(BertTokenizerFast, name, autospec=True, side_effect=original) as spy:
            encode_and_pad()
        print(name, spy.call_count, all(args[0] is tokenizer for args, _ in spy.call_args_list))


def define_and_import_classes_while_pad_is_mocked():
    warnings.filterwarnings("error", ".*shim")
    with mock.patch.object(
        transformers.PreTrainedTokenizerBase, "pad", lambda self, features: None
    ):
        type("CustomTokenizer", (BertTokenizerFast,), {})
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always")
            __import__("transformers.models.luke.tokenization_luke")
    print([warning.message for warning in caught_warnings if "shim" in str(warning.message)])
    print_outcome(load_bert().pad, make_features())


def count_subclasses_after_garbage_collection():
    def create_subclass(**attributes):
        return type("CustomTokenizer", (BertTokenizerFast,), attributes)

    references = [weakref.ref(create_subclass(get_self=lambda self: self)) for _ in range(300)]
    instantiated_class = create_subclass()
    load_bert(instantiated_class)(TEXT, **TRUNCATION_KWARGS)
    load_bert(instantiated_class).pad(make_features())
    references.append(weakref.ref(instantiated_class))
    del instantiated_class
    gc.collect()
    print(sum(reference() is not None for reference in references))


def assign_attributes_in_overrides():
    class LoggingTokenizer(BertTokenizerFast):
        events = ()

        def _convert_encoding(self, *args, **kwargs):
            self.events += (("convert", self is tokenizer),)
            return super()._convert_encoding(*args, **kwargs)

        def _pad(self, feature, *args, **kwargs):
            self.events += (("pad", self is tokenizer, type(feature["input_ids"]).__name__),)
            feature["input_ids"] = list(feature["input_ids"])
            return super()._pad(feature, *args, **kwargs)

    tokenizer = load_bert(LoggingTokenizer)
    print_outcome(tokenizer, TEXT, **TRUNCATION_KWARGS)
    print_outcome(tokenizer.pad, [{"input_ids": (5, 6)}, {"input_ids": (7,)}], return_tensors="np")
    print(tokenizer.events)


def configure_backend_in_subclass():
    class CustomTokenizer(BertTokenizerFast):
        def set_truncation_and_padding(self, *args, **kwargs):
            super().set_truncation_and_padding(*args, **kwargs)
            self._tokenizer.enable_truncation(5, direction="left")

        def encode_prefix(self, max_length):
            self._tokenizer.enable_truncation(max_length)
            return self._tokenizer.encode(TEXT).ids

    tokenizer = load_bert(CustomTokenizer)
    print(tokenizer(TEXT), tokenizer.encode_prefix(4), tokenizer.backend_tokenizer.truncation)


def subclass_translation_tokenizer():
    require_version("4.22")

    class CountingTokenizer(transformers.MBartTokenizerFast):
        def _switch_to_target_mode(self):
            self.switch_count = getattr(self, "switch_count", 0) + 1
            super()._switch_to_target_mode()

    directory = str(TOKENIZER_DIRECTORY / "xlmr")
    for cls in CountingTokenizer, transformers.MBartTokenizerFast:
        tokenizer = cls.from_pretrained(directory, src_lang="en_XX", tgt_lang="ro_RO")
        print(tokenizer("a", text_target="b"), getattr(tokenizer, "switch_count", None))
        tokenizer.set_tgt_lang_special_tokens("de_DE")
        print(tokenizer.encode("a"), tokenizer("a"), tokenizer.encode("a"), tokenizer.suffix_tokens)


def count_calls_of_custom_components():
    base_classes = {
        "normalizer": normalizers.Normalizer,
        "pre_tokenizer": pre_tokenizers.PreTokenizer,
    }
    for name, base_class in base_classes.items():
        for new_tokens in [], ["Added"]:
            tokenizer, component = load_bert(), _CountingComponent()
            setattr(tokenizer.backend_tokenizer, name, base_class.custom(component))
            tokenizer.add_tokens(new_tokens)
            print(tokenizer("a Added", **TRUNCATION_KWARGS), tokenizer("b"), component.call_count)


def replace_normalizer_after_adding_tokens():
    tokenizer = load_bert()
    tokenizer.add_tokens(["MiXed"])
    for normalizer in None, normalizers.NFC():
        if normalizer:
            tokenizer.backend_tokenizer.normalizer = normalizer
        print(tokenizer("MiXed mixed"), tokenizer("MiXed mixed", **TRUNCATION_KWARGS))


def override_copy_protocol():
    class SingletonMixin:
        def __copy__(self):
            return self

        def __deepcopy__(self, memo):
            return self

    class StatefulTokenizer(BertTokenizerFast):
        def __getstate__(self):
            print("getstate")
            return {**vars(self), "extra": np.arange(2)}

    singleton = load_bert(type("SingletonTokenizer", (BertTokenizerFast, SingletonMixin), {}))
    stateful = load_bert(StatefulTokenizer)
    for copy_function in copy.deepcopy, copy.copy:
        print(copy_function(singleton) is singleton, copy_function(stateful).extra)
    tokenizer = load_bert()
    tokenizer_copy, backend_copy = copy.deepcopy([tokenizer, tokenizer.backend_tokenizer])
    print(tokenizer_copy.backend_tokenizer is backend_copy)


def encode_after_failed_calls():
    tokenizer = load_bert()
    print_outcome(tokenizer, "a", "b c d e f g", truncation="only_first", max_length=4)
    print_outcome(tokenizer, "\ud800", **TRUNCATION_KWARGS)
    print_outcome(tokenizer, TEXT)
