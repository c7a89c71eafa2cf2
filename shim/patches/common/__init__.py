"""Tokenizer logic that several patch groups share."""
