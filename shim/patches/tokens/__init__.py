"""Fixes for assistant masks, special tokens and length limits."""
