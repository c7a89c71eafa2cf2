"""A tiny tokenizer of every class, in every form in which tokenizers are published."""
