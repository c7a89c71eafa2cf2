"""Tokenizer classes in the styles of 4.x. The tests also load this file as remote code."""

import os
import shutil

import sentencepiece
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, processors
from transformers import (
    BertTokenizer,
    GPT2TokenizerFast,
    PreTrainedTokenizer,
    PreTrainedTokenizerFast,
    XLMRobertaTokenizer,
)
from transformers.convert_slow_tokenizer import (
    SLOW_TO_FAST_CONVERTERS,
    SentencePieceExtractor,
    SpmConverter,
)

# Versions before 4.28 lack this class. They import this module, and skip its tests.
LlamaTokenizerFast = getattr(transformers, "LlamaTokenizerFast", PreTrainedTokenizerFast)
PIECE_FILES = {"vocab_file": "tokenizer.model"}


def copy_piece_model(tokenizer, save_directory, filename_prefix=None):
    path = os.path.join(save_directory, PIECE_FILES["vocab_file"])
    return (shutil.copyfile(tokenizer.vocab_file, path),)


class PieceTokenizer(PreTrainedTokenizer):
    vocab_files_names = PIECE_FILES
    save_vocabulary = copy_piece_model

    def __init__(self, vocab_file, unk_token="<unk>", bos_token="<s>", pad_token="</s>", **kwargs):
        self.vocab_file = vocab_file
        self.processor = sentencepiece.SentencePieceProcessor(model_file=vocab_file)
        super().__init__(unk_token=unk_token, bos_token=bos_token, pad_token=pad_token, **kwargs)

    @property
    def vocab_size(self):
        return len(self.processor)

    def get_vocab(self):
        pieces = {self.processor.id_to_piece(index): index for index in range(self.vocab_size)}
        return {**pieces, **self.added_tokens_encoder}

    def _tokenize(self, text):
        return self.processor.encode(text, out_type=str)

    def _convert_token_to_id(self, token):
        return self.processor.piece_to_id(token)

    def _convert_id_to_token(self, index):
        return self.processor.id_to_piece(index)


class PieceConverter(SpmConverter):
    """Lower-cases the text, so that its backend differs from every default of 5.x."""

    handle_byte_fallback = True

    def tokenizer(self, proto):
        extractor = SentencePieceExtractor(self.original_tokenizer.vocab_file)
        vocabulary, merges = extractor.extract(self.vocab(proto))
        unknown_token = extractor.sp.id_to_piece(extractor.sp.unk_id())
        return Tokenizer(
            models.BPE(vocabulary, merges, unk_token=unknown_token, byte_fallback=True)
        )

    def normalizer(self, proto):
        return normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace(" ", "▁")])

    def pre_tokenizer(self, replacement, add_prefix_space):
        return None

    def decoder(self, replacement, add_prefix_space):
        members = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        return decoders.Sequence(members)


SLOW_TO_FAST_CONVERTERS["PieceTokenizer"] = PieceConverter


class PieceTokenizerFast(PreTrainedTokenizerFast):
    """Builds its post-processor from a flag and from an attribute that the base class lacks."""

    vocab_files_names = PIECE_FILES
    slow_tokenizer_class = PieceTokenizer
    save_vocabulary = copy_piece_model

    def __init__(self, vocab_file, bos_token="<s>", add_bos_token=False, **kwargs):
        super().__init__(vocab_file, bos_token=bos_token, add_bos_token=add_bos_token, **kwargs)
        self.vocab_file = vocab_file
        self.add_bos_token = add_bos_token
        self.prefix = [self.bos_token] * 2 if add_bos_token else []
        self.update_post_processor()

    def update_post_processor(self):
        self._tokenizer.post_processor = processors.TemplateProcessing(
            [*self.prefix, "$A"],
            [*self.prefix, "$A", "$B:1"],
            [(self.bos_token, self.bos_token_id)],
        )


class ReconvertedTokenizerFast(PieceTokenizerFast):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **{**kwargs, "from_slow": True})


class InheritedTokenizerFast(PreTrainedTokenizerFast):
    vocab_files_names = PIECE_FILES
    slow_tokenizer_class = PieceTokenizer


class ConvertedLlamaTokenizerFast(LlamaTokenizerFast):
    slow_tokenizer_class = PieceTokenizer


class FlagTokenizerFast(PreTrainedTokenizerFast):
    """Has the flags as plain attributes, and assigns one before the base class's constructor."""

    def __init__(self, vocab_file=None, tokenizer_file=None, add_eos_token=True, **kwargs):
        self.add_eos_token = add_eos_token
        super().__init__(vocab_file, tokenizer_file=tokenizer_file, **kwargs)
        self.add_bos_token = kwargs.get("add_bos_token", False)


class MarkerTokenizerFast(PreTrainedTokenizerFast):
    """Derives a special token from one named argument, and keeps the other as ordinary text."""

    def __init__(
        self,
        vocab_file=None,
        tokenizer_file=None,
        additional_special_tokens=None,
        marker_token="<default>",
        plain_token="world",
        **kwargs,
    ):
        super().__init__(
            tokenizer_file=tokenizer_file,
            additional_special_tokens=[*(additional_special_tokens or ()), marker_token],
            marker_token=marker_token,
            plain_token=plain_token,
            **kwargs,
        )


class MarkerGPT2TokenizerFast(GPT2TokenizerFast):
    def __init__(
        self,
        vocab_file=None,
        tokenizer_file=None,
        additional_special_tokens=None,
        marker_token="<tool>",
        **kwargs,
    ):
        special_tokens = [*(additional_special_tokens or ()), marker_token]
        super().__init__(
            tokenizer_file=tokenizer_file, additional_special_tokens=special_tokens, **kwargs
        )


class ReversingTokenizerFast(PreTrainedTokenizerFast):
    """Overrides only `_batch_encode_plus`, through which single texts also pass on 4.x."""

    def _batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
        reversed_items = [item[::-1] for item in batch_text_or_text_pairs]
        return super()._batch_encode_plus(reversed_items, **kwargs)


class SuffixTokenizerFast(FlagTokenizerFast):
    """Appends another suffix in each method, so the ids show which methods ran in which order."""

    def encode_plus(self, text, text_pair=None, suffix="1", **kwargs):
        return super().encode_plus(text + suffix, text_pair, **kwargs)

    def _encode_plus(self, text, *args, **kwargs):
        return super()._encode_plus(text + "2", *args, **kwargs)

    def batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
        return super().batch_encode_plus([*batch_text_or_text_pairs, "3"], **kwargs)

    def _batch_encode_plus(self, batch_text_or_text_pairs, **kwargs):
        items = [item + "4" if isinstance(item, str) else item for item in batch_text_or_text_pairs]
        return super()._batch_encode_plus(items, **kwargs)


class PublicOverrideTokenizerFast(FlagTokenizerFast):
    def encode_plus(self, text, *args, **kwargs):
        return super().encode_plus(text.upper(), *args, **kwargs)


class OwnCallTokenizerFast(FlagTokenizerFast):
    def __call__(self, text=None, text_pair=None, text_target=None, **kwargs):
        self._switch_to_target_mode()
        encoding = self._call_one(text_target or text, text_pair, **kwargs)
        self._switch_to_input_mode()
        return encoding


class ExtendedXLMRobertaTokenizer(XLMRobertaTokenizer):
    pass


class PositionalBertTokenizer(BertTokenizer):
    def __init__(self, vocab_file, **kwargs):
        super().__init__(vocab_file, **kwargs)


class CharacterBertTokenizer(PositionalBertTokenizer):
    def _tokenize(self, text, **kwargs):
        return list(text)
