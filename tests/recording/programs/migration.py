"""A job written for transformers 4.x, and the same job after its migration to 5.x.

`migration.record` holds the first. It was created on 4.57.6, in the repository root, with:

    SHIM_DISABLE=all python -m shim run --record tests/recording/programs/migration.record \\
        tests/recording/programs/migration.py
"""

import torch
import transformers
from transformers import AutoTokenizer

CHAT = [{"role": "user", "content": "x =  1"}]
CHAT_TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}"
PUNCTUATION_IDS = [15496, 837, 995]  # "Hello", " ," and " world" for GPT-2.


def generate_reply(tokenizer):
    """The pipeline passes other keywords on 5.x, and decodes other slices of the output."""
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=2, n_layer=1, n_head=1))
    for parameter in model.parameters():
        torch.nn.init.zeros_(parameter)
    pipeline = transformers.pipeline("text-generation", model, tokenizer=tokenizer, device="cpu")
    pipeline(CHAT, max_new_tokens=2, do_sample=False)


def run_original_job():
    gpt2 = AutoTokenizer.from_pretrained(".tokenizers/gpt2", chat_template=CHAT_TEMPLATE)
    gpt2.encode_plus("a cat")
    gpt2.apply_chat_template(CHAT)
    gpt2.batch_decode(PUNCTUATION_IDS, clean_up_tokenization_spaces=False)
    gpt2.decode(PUNCTUATION_IDS, clean_up_tokenization_spaces=True)
    generate_reply(gpt2)
    t5 = AutoTokenizer.from_pretrained(".tokenizers/t5")
    t5("hi ")


def run_migrated_job():
    gpt2 = AutoTokenizer.from_pretrained(
        ".tokenizers/gpt2",
        chat_template=CHAT_TEMPLATE,
        clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output=True,
    )
    gpt2("a cat")
    gpt2.apply_chat_template(CHAT, return_dict=False)
    sequences = [[token_id] for token_id in PUNCTUATION_IDS]
    gpt2.batch_decode(sequences, clean_up_tokenization_spaces=False)
    gpt2.decode(PUNCTUATION_IDS, clean_up_tokenization_spaces=True)
    generate_reply(gpt2)
    t5 = transformers.PreTrainedTokenizerFast.from_pretrained(".tokenizers/t5")
    t5("hi ")


if __name__ == "__main__":
    run_original_job()
