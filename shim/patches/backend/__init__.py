"""Fixes for state that leaks between the calls, threads, copies and saves of a tokenizer."""
