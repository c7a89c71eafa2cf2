"""The `check` command: checks the installed version, a tokenizer or source code."""
