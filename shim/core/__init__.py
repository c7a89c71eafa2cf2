"""The hook framework with which patches are written. It contains no tokenizer logic."""
